"""Runs a tool's function in a new process, which can really be killed.

This contains crashes and hangs. It is no security boundary: the process has the same user, files,
network and environment as this one. It works on copies, so what it changes in memory is lost.

`multiprocessing` will not do: without fork it imports the main script again, and it cannot send a
function that was defined in a notebook.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import psutil
from langchain.agents.middleware import ToolCallRequest
from langchain.tools import ToolRuntime
from langchain_core.tools import ToolException

from ..core.events import trace_id
from .keys import KEY_VARIABLE, idempotency_key

CHILD = Path(__file__).with_name("child.py")
START_SECONDS = 120  # for starting Python and importing, which the tool's timeout does not count


class Killed(Exception):
    """Time ran out, and the process is gone."""


class Crashed(Exception):
    def __init__(self, kind: str) -> None:
        super().__init__(kind)
        self.kind = kind


def in_own_process(request: ToolCallRequest, seconds: float) -> ToolCallRequest:
    """The same call, with the tool's function swapped for one that runs it elsewhere."""
    tool = request.tool
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    if tool is None or function is None:
        raise Crashed("a tool that was not made from a function, and cannot be isolated")

    def elsewhere(*args: Any, **kwargs: Any) -> Any:
        return _run(function, args, {name: _portable(v) for name, v in kwargs.items()}, seconds)

    return request.override(tool=tool.model_copy(update={"func": elsewhere, "coroutine": None}))


def _portable(value: Any) -> Any:
    """A store, a config and a stream cannot cross to another process."""
    if isinstance(value, ToolRuntime):
        ids = {"tool_call_id": value.tool_call_id, "trace_id": trace_id()}
        return SimpleNamespace(context=value.context, execution_info=value.execution_info, **ids)
    return value


def _run(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], seconds: float) -> Any:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "call").write_bytes(
            pickle.dumps(sys.path) + cloudpickle.dumps((function, args, kwargs))
        )
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-P", str(CHILD), name]
        env = os.environ | {KEY_VARIABLE: idempotency_key() or ""}
        process = subprocess.Popen(
            command, stdin=quiet, stdout=quiet, stderr=quiet, env=env, start_new_session=True
        )
        try:
            _wait_for(folder / "started", process, START_SECONDS)
            _wait_for(folder / "result", process, seconds)
        finally:
            _kill(process)
        if not (folder / "result").exists():
            raise Crashed(f"exit code {process.returncode}")
        succeeded, value = pickle.loads((folder / "result").read_bytes())
    if succeeded:
        return value
    kinds, message = value
    raise ToolException(message) if "ToolException" in kinds else Crashed(kinds[0])


def _wait_for(path: Path, process: subprocess.Popen[bytes], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not path.exists() and process.poll() is None:
        if time.monotonic() > deadline:
            raise Killed
        time.sleep(0.005)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
    if sys.platform != "win32":  # once the process has died, only its group shows its children
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
