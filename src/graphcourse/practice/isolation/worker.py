"""The process that imports the libraries once, and then runs one job for each line of input.

With --fork, each job gets a throwaway copy of this process. Without it, jobs run here, and the
process retires as soon as one leaves a mark on it.
"""

import ast
import faulthandler
import gc
import io
import json
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from os import _exit, write  # by name, since the learner's code may patch `os`
from pathlib import Path
from typing import Any, NoReturn

from graphcourse.language import tr
from graphcourse.practice.isolation.job import PASSED, Job
from graphcourse.practice.isolation.snapshot import Snapshot
from graphcourse.practice.wording import contrast, place

MAX_OUTPUT = 1_000_000
SHOWN_LINES, SHOWN_WIDTH = 10, 200
LIBRARIES = {"graphcourse", "langchain", "langchain_core", "langchain_openai", "langgraph"}
LIBRARIES |= {"fastapi", "openai", "pydantic", *sys.stdlib_module_names}
LIBRARIES -= {"antigravity", "idlelib", "test", "this"}  # importing these does something


class Console(io.RawIOBase):
    """Stands in for the keyboard and the screen."""

    def __init__(self, stop: Callable[[str, str], NoReturn]) -> None:
        self.stop, self.printed = stop, bytearray()

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1  # leads nowhere, but lets a subprocess be given sys.stdout

    def readinto(self, buffer: Any) -> NoReturn:
        self.stop(
            tr("Your code takes all that it needs from its arguments and the state."),
            tr("It waited for the keyboard, as input() does. Nobody can type during a check."),
        )

    def write(self, data: Any) -> int:
        self.printed += data
        if len(self.printed) > MAX_OUTPUT:
            self.stop(
                tr(f"Your code prints less than {MAX_OUTPUT:,} characters."),
                tr("It printed more, and was stopped. Is there a print() in an endless loop?"),
            )
        return len(data)

    def last_lines(self) -> str:
        from graphcourse.views.values import shorten

        lines = self.printed.decode(errors="replace").splitlines()[-SHOWN_LINES:]
        shown = "".join(f"\n  {shorten(line, SHOWN_WIDTH)}" for line in lines)
        return shown and tr("\n\nThe last lines that your code printed:") + shown


def main(fork: bool) -> None:
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.dup(1)
    nowhere, home, worker = os.open(os.devnull, os.O_RDWR), Path.cwd(), os.getpid()
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    for line in jobs:
        check, folder, seconds = json.loads(line)
        job = Job(Path(check), Path(folder), seconds)
        import_libraries(job)
        os.dup2(nowhere, 2)
        if fork and sys.platform != "win32":
            if not (child := os.fork()):
                try:
                    os.setpgid(0, 0)
                    write(replies, f"{worker} {os.getpid()}\n".encode())
                    jobs.close()
                    os.close(replies)
                    run(job)
                finally:
                    _exit(0)
            os.waitpid(child, 0)
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
        else:
            before = Snapshot()
            write(replies, f"{worker} {worker}\n".encode())
            run(job)
            os.chdir(home)
            if any(before.changes()):
                _exit(0)
        write(replies, b"done\n")


def import_libraries(job: Job) -> None:
    """Done before the clock starts, and kept for later jobs."""
    gc.disable()  # imports make many objects and little garbage
    import graphcourse.practice.judging  # noqa: F401

    for path in (job.check, job.file):
        with suppress(Exception):  # the job itself will meet the same error, and report it
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8-sig"))):
                if is_library_import(node):
                    exec(ast.unparse(node), {})
    if "graphcourse.models.chat" in sys.modules:
        warm_up_model()
    tempfile.gettempdir()  # it notes the answer in its module, which would count as a mark
    gc.freeze()
    gc.enable()


def is_library_import(node: ast.AST) -> bool:
    if not isinstance(node, ast.Import | ast.ImportFrom) or "__main__" in ast.unparse(node):
        return False
    names = [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
    return all(str(name).partition(".")[0] in LIBRARIES for name in names)


@cache
def warm_up_model() -> None:
    """The client imports much of itself at its first request."""
    from graphcourse.models import chat_model

    chat_model(script=["Hello."]).invoke("Hello.")


def run(job: Job) -> None:
    from graphcourse.practice.judging import judge

    def report(text: str) -> None:
        write(verdict.fileno(), text.encode(errors="backslashreplace"))

    def stop(expected: str, happened: str) -> NoReturn:
        """Ends the process, because the learner's code could catch an exception."""
        frames = [f for f in traceback.extract_stack() if f.filename == str(job.file)]
        where = [place(job.file.name, source, frame.lineno or 1) for frame in frames[-1:]]
        report(contrast(expected, "\n".join([happened, *where])))
        _exit(0)

    source, console = job.file.read_text(encoding="utf-8"), Console(stop)
    streams = sys.stdin, sys.stdout, sys.stderr
    sys.stdin = sys.stdout = sys.stderr = io.TextIOWrapper(
        console,
        encoding="utf-8",
        errors="backslashreplace",
        write_through=True,
    )
    os.chdir(job.file.parent)
    with job.verdict.open("wb") as verdict, job.stack.open("wb") as stack:
        faulthandler.enable(stack)
        # This timer needs no lock, so it also ends a loop inside C code.
        faulthandler.dump_traceback_later(job.seconds, exit=True, file=stack)
        failure = judge(job.check, job.file, source)
        report(PASSED if failure is None else failure + console.last_lines())
        faulthandler.cancel_dump_traceback_later()
        faulthandler.disable()
    sys.stdin, sys.stdout, sys.stderr = streams


if __name__ == "__main__":
    try:
        main(fork="--fork" in sys.argv)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        _exit(0)  # without waiting for threads that the learner's code left
