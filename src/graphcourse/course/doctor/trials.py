"""Tries the libraries, drawing and a kernel for real."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module

from graphcourse.course.doctor.finding import Finding, describe, how_to_reinstall, sentence

SECONDS = 180  # a first start with no bytecode, under a virus scanner
LIBRARIES = ("langchain.agents", "langchain_openai", "langgraph.checkpoint.sqlite")
DRAW = """
import pathlib, tempfile
from langgraph.graph import MessagesState, StateGraph
from graphcourse import draw
graph = StateGraph(MessagesState).add_node("doctor", lambda state: None).set_entry_point("doctor")
with tempfile.TemporaryDirectory() as folder:
    picture = pathlib.Path(folder, "graph.png")
    draw(graph.compile(), save=picture)
    assert picture.read_bytes()[1:4] == b"PNG", "the file is not a PNG"
"""


def check_libraries() -> Iterator[Finding]:
    for name in LIBRARIES:
        try:
            import_module(name)
        except Exception as error:
            message = f"{name} does not load. {describe(error)}"
            yield Finding("problem", "Libraries", message, how_to_reinstall())
            return
    yield Finding("ok", "Libraries", "LangGraph and LangChain load.")


def check_drawing() -> Iterator[Finding]:
    if fault := run_python(DRAW):
        fix = f"{how_to_reinstall()} Until then, the run command shows each lesson as text."
        yield Finding("problem", "Drawing", f"No picture was made. {fault}", fix)
    else:
        yield Finding("ok", "Drawing", "A graph was drawn.")


def run_python(code: str) -> str | None:
    """What went wrong, if anything did. In a process of its own, native code may crash."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code],  # -P: no file here may shadow a library
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"It was still running after {SECONDS} seconds."
    if done.returncode == 0:
        return None
    lines = done.stderr.strip().splitlines()
    return sentence(lines[-1]) if lines else f"Python stopped with status {done.returncode}."


def check_kernel() -> Iterator[Finding]:
    from jupyter_client.manager import KernelManager

    from graphcourse.course.lab_server import ThisPythonOnly

    manager = KernelManager(kernel_name="python3", kernel_spec_manager=ThisPythonOnly())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        manager.start_kernel(cwd=empty, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=SECONDS)
            asked = {"prefix": "ascii(__import__('sys').prefix)"}
            reply = client.execute("", user_expressions=asked, reply=True, timeout=SECONDS)
        except (RuntimeError, TimeoutError) as error:
            fix = f"Check that no firewall blocks 127.0.0.1. If none does: {how_to_reinstall()}"
            yield Finding("problem", "Kernel", f"It did not start. {describe(error)}", fix)
            return
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
    answer = reply["content"]["user_expressions"]["prefix"]["data"]["text/plain"]
    if answer == repr(ascii(sys.prefix)):
        yield Finding("ok", "Kernel", "It starts, and runs this Python.")
    else:
        message = f"It runs the Python in {answer}, not the one in {sys.prefix}."
        yield Finding("problem", "Kernel", message, how_to_reinstall())
