"""A throw-away `langgraph dev` on loopback, for the lesson, the tests and the benchmark.

Its libraries clash with the course's, so it has an environment of its own.
"""

import hashlib
import json
import os
import runpy
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from graphcourse.course.manifest import PACKAGE, CourseError, course_root
from graphcourse.course.ports import free_port
from graphcourse.course.sealing import GUARD_FOLDER, SCRUBBED

PINS = "requirements-server.txt"
PROJECT = Path(__file__).with_name("langgraph_project")
HOW_TO_GET = (
    "It needs the network once. Connect, then run the lesson again: "
    "`python start.py run Server_LangGraph`."
)
START_SECONDS = 180
INSTALL_SECONDS = 1800
_SETTINGS = {
    "GRAPHCOURSE_MODEL": "offline",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "LOG_COLOR": "false",
    "LOG_LEVEL": "WARNING",
    "NO_PROXY": "*",
    "PYTHONUTF8": "1",
}


def _home() -> Path:
    """Inside this environment, so that deleting one deletes both."""
    inside = Path(sys.prefix, "langgraph-server")
    if os.access(sys.prefix, os.W_OK) or _is_current(inside):
        return inside
    named = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    which = hashlib.sha256(sys.prefix.encode()).hexdigest()[:12]
    return Path(named or Path.home() / ".cache", "graphcourse", f"langgraph-server-{which}")


def _python(home: Path) -> Path:
    return home / "venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _wanted() -> str:
    return hashlib.sha256((course_root() / PINS).read_bytes() + sys.version.encode()).hexdigest()


def _holds(stamp: Path) -> bool:
    return stamp.is_file() and stamp.read_text() == _wanted()


def _is_current(home: Path) -> bool:
    return _holds(home / "finished") and _python(home).exists()


def has_environment() -> bool:
    return _is_current(_home())


def _without_our_paths(environ: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}


def make_environment(environ: Mapping[str, str] | None = None) -> None:
    """Install the server, unless that is done. `environ` is what the installer runs in."""
    try:
        if has_environment():
            return
        (home := _home()).mkdir(parents=True, exist_ok=True)
        # SQLite's lock works on every system, and goes when its process dies.
        with closing(sqlite3.connect(home / "lock", timeout=INSTALL_SECONDS)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            if not _is_current(home):
                _install(home, os.environ if environ is None else environ)
    except (OSError, sqlite3.Error, subprocess.SubprocessError) as error:
        why = getattr(error, "output", None) or str(error)
        message = f"LangGraph Server could not be installed. {HOW_TO_GET}\n{why[-1500:]}"
        raise CourseError(message) from None


def _from_bundle(environ: Mapping[str, str]) -> dict[str, str] | None:
    """The variables that hold pip to a bundle's wheels, if it has the server's for this Python."""
    root = course_root()
    if not (root / "wheels/bundle.json").exists():
        return None
    bundled = runpy.run_path(str(root / "bootstrap/bundled.py"))  # start.py's own rules
    if reason := bundled["why_unfit"](root, Path(sys.executable), ["server"]):
        print(f"{reason}\nTrying the network instead.", file=sys.stderr)
        return None
    return dict(bundled["offline_variables"](root, environ))


def _install(home: Path, environ: Mapping[str, str]) -> None:
    offline = _from_bundle(environ)

    def run(*command: str | Path) -> str:
        return subprocess.run(
            command,
            env=_without_our_paths(offline or environ),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=True,
        ).stdout

    uv = shutil.which("uv", path=environ.get("PATH"))
    venv, python, pins = home / "venv", _python(home), course_root() / PINS
    (home / "finished").unlink(missing_ok=True)
    # An install of the same pins that was cut short carries on. Any other starts afresh.
    if not (_holds(home / "begun") and python.exists()):
        (home / "begun").unlink(missing_ok=True)
        run(sys.executable, "-m", "venv", "--clear", "--without-pip", venv)
        (home / "begun").write_text(_wanted())
    run(python, "-m", "ensurepip")
    for settings in Path(sys.prefix).glob("pip.[ci]*"):  # pip.conf or pip.ini, with a mirror
        shutil.copy(settings, venv)
    # uv is far quicker, but would pass over an index that only pip has been told about.
    if uv and not offline and "index" not in run(python, "-m", "pip", "config", "list"):
        run(uv, "pip", "install", "--python", python, "--compile-bytecode", "-r", pins)
    else:
        run(python, "-m", "pip", "install", "--compile", "-r", pins)
    (home / "finished").write_text(_wanted())


@dataclass(frozen=True)
class LangGraphServer:
    url: str
    project: Path  # the temporary copy that it runs in

    def key(self, user: str, *, tenant: str = "teahouse", allow: Iterable[str] = ()) -> str:
        from graphcourse.course.langgraph_project.keys import add_key

        return add_key(self.project, user, tenant, allow)

    @property
    def output(self) -> str:
        return (self.project / "server.log").read_text(encoding="utf-8", errors="replace")


@contextmanager
def langgraph_server(
    *, graphs: Mapping[str, str] | None = None, auth: str | None = None, jobs: int = 16
) -> Iterator[LangGraphServer]:
    """Serves the support agent on the stand-in model. Its files are deleted afterwards.

    `graphs` adds assistants by name, and `auth` replaces the handlers. Each is "file.py:variable".
    """
    if not has_environment():
        raise CourseError(f"LangGraph Server is not installed. {HOW_TO_GET}")
    with tempfile.TemporaryDirectory(prefix="graphcourse-langgraph-") as folder:
        project, library = Path(folder, "project"), Path(folder, "library")
        _copy_project(project, graphs or {}, auth)
        # A copy, because the folder round an installed package holds all our other libraries.
        shutil.copytree(PACKAGE, library / "graphcourse", ignore=shutil.ignore_patterns("content"))
        port = free_port()
        command = [str(_python(_home())), "-m", "langgraph_cli", "dev", "--host", "127.0.0.1"]
        command += ["--port", str(port), "--n-jobs-per-worker", str(jobs), "--no-browser"]
        command += ["--no-reload", "--allow-blocking", "--server-log-level", "WARNING"]
        server = LangGraphServer(f"http://127.0.0.1:{port}", project)
        with (project / "server.log").open("wb") as log:
            process = subprocess.Popen(
                command,
                cwd=project,
                env=_server_environment(library),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            _wait_until_ready(server, process)
            yield server
        finally:
            _end_tree(process)


def _copy_project(project: Path, graphs: Mapping[str, str], auth: str | None) -> None:
    def absolute(target: str) -> str:
        file, _, variable = target.rpartition(":")
        return f"{Path(file).resolve().as_posix()}:{variable}"

    shutil.copytree(PROJECT, project, ignore=shutil.ignore_patterns("__*"))
    config = json.loads((project / "langgraph.json").read_bytes())
    config["graphs"] |= {name: absolute(target) for name, target in graphs.items()}
    if auth:
        config["auth"]["path"] = absolute(auth)
    (project / "langgraph.json").write_text(json.dumps(config))


def _server_environment(library: Path) -> dict[str, str]:
    """Without the machine's keys, which would turn the server's own reporting on."""
    kept = {k: v for k, v in _without_our_paths(os.environ).items() if not SCRUBBED.fullmatch(k)}
    sealed = str(GUARD_FOLDER) in os.environ.get("PYTHONPATH", "").split(os.pathsep)
    search_path = [GUARD_FOLDER, library] if sealed else [library]
    return kept | _SETTINGS | {"PYTHONPATH": os.pathsep.join(map(str, search_path))}


def _wait_until_ready(server: LangGraphServer, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{server.url}/ok").is_success:
                    return
            time.sleep(0.1)
    raise CourseError(f"LangGraph Server did not start:\n{server.output[-3000:]}")


def _end_tree(process: subprocess.Popen[bytes]) -> None:
    """Killed outright: it has nothing worth saving."""
    children = []
    if process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    process.wait()
    psutil.wait_procs(children, timeout=10)
