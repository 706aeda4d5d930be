"""Starts the worker process, gives it one file at a time, and clears up after each."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Self

import psutil

from graphcourse.course.manifest import CourseError
from graphcourse.course.sealing import sealed_environment
from graphcourse.language import tr
from graphcourse.language.choice import VARIABLE, current
from graphcourse.practice.isolation.job import PASSED, Job
from graphcourse.practice.wording import contrast, place

SECONDS = 15
IMPORT_SECONDS = 180
MAX_MEMORY = 1_000_000_000
CAN_FORK = sys.platform == "linux"  # macOS has fork, but its system libraries do not survive it
MARK = "EXERCISE_WORKER"  # a variable that shows which processes are ours, orphans included


class Checker:
    """A `with` block in which files share one import of the libraries."""

    def __init__(self, seconds: float = SECONDS, *, fork: bool = CAN_FORK) -> None:
        self.seconds, self.fork = seconds, fork
        self.worker: Worker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.dismiss_worker()

    def dismiss_worker(self) -> None:
        if self.worker:
            self.worker.close()
            self.worker = None

    def failure(self, check: Path, source: str) -> str | None:
        """Why the source fails the check, or None if it passes."""
        worker = self.worker = self.worker or Worker(self.fork)
        job = Job(check, Path(tempfile.mkdtemp(dir=worker.scratch.name)), self.seconds)
        job.file.parent.mkdir()
        job.file.write_text(source, encoding="utf-8", errors="backslashreplace")
        pid = worker.start(job)
        deadline = time.monotonic() + self.seconds + 2  # the worker's own limit comes first
        cause = None
        while not cause and (reply := worker.reply(0.1)) is None:
            if time.monotonic() > deadline:
                cause = "time"
            elif memory_of(pid) > MAX_MEMORY:
                cause = "memory"
        verdict, stack = (text_of(path) for path in (job.verdict, job.stack))
        if reply:
            worker.end_processes(spare=True)
        else:
            self.dismiss_worker()
        if verdict:
            return None if verdict == PASSED else verdict
        return self.sudden_end(cause, stack, job.file.name, source)

    def sudden_end(self, cause: str | None, stack: str, name: str, source: str) -> str:
        """`stack` is what faulthandler wrote, with the innermost frame first."""
        if cause == "memory":
            expected = tr(f"Your code needs less than {MAX_MEMORY / 1e9:g} GB of memory.")
            happened = tr("It took more, and was stopped. Does a loop add to something for ever?")
        elif cause == "time" or stack.startswith("Timeout"):
            expected = tr(f"The check finishes within {self.seconds:g} seconds.")
            happened = tr("Your code was still running, and was stopped. Look for an endless loop.")
        else:
            expected = tr("Your code runs to its end.")
            happened = tr("Python crashed.") if stack else tr("It ended the program early.")
        if found := re.search(rf'{re.escape(name)}", line (\d+)', stack):
            happened += "\n" + place(name, source, int(found[1]))
        return contrast(expected, happened)


class Worker:
    """This end of worker.py."""

    def __init__(self, fork: bool) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="exercise-", ignore_cleanup_errors=True)
        self.log = Path(self.scratch.name, "log")
        self.strangers = set(psutil.pids())
        environment = sealed_environment(os.environ, Path(self.scratch.name))
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker", *["--fork"] * fork],
                cwd=self.scratch.name,
                env=environment | {MARK: self.scratch.name, VARIABLE: current()},
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # with no terminal to read from or write to
            )
        self.pid = self.process.pid
        self.replies: SimpleQueue[str] = SimpleQueue()
        Thread(target=self.listen, args=[self.process.stdout], daemon=True).start()

    def listen(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                self.replies.put(line.decode(errors="replace"))
        self.replies.put("")

    def reply(self, seconds: float) -> str | None:
        """The next line; "" if the worker has ended, and None if it is still busy."""
        try:
            return self.replies.get(timeout=seconds)
        except Empty:
            return None if self.process.poll() is None else ""

    def start(self, job: Job) -> int:
        """Waits for the libraries to load. Returns the id of the process that runs the job."""
        assert self.process.stdin
        with suppress(OSError):  # the missing reply says so
            line = json.dumps([str(job.check), str(job.folder), job.seconds])
            self.process.stdin.write(f"{line}\n".encode())
        deadline = time.monotonic() + IMPORT_SECONDS
        while (reply := self.reply(0.1)) is None and time.monotonic() < deadline:
            pass  # short waits, since Windows cannot interrupt a long one
        if not reply:
            cause = text_of(self.log).strip().rpartition("\n")[2] or "it did not answer"
            raise CourseError(f"The checker could not start: {cause}. Try the doctor command.")
        self.pid, running = map(int, reply.split())  # on Windows, `process` is only a launcher
        return running

    def end_processes(self, *, spare: bool) -> None:
        """Ends all that the worker started, and the worker too unless it is spared."""
        ours = set()
        if self.process.poll() is None:
            with suppress(psutil.Error):
                ours.update(psutil.Process(self.process.pid).children(recursive=True))
        for pid in set(psutil.pids()) - self.strangers:
            with suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)).environ().get(MARK) == self.scratch.name:
                    ours.add(process)
        for process in ours:
            if not (spare and process.pid in (self.pid, self.process.pid)):
                with suppress(psutil.Error):
                    process.kill()

    def close(self) -> None:
        self.end_processes(spare=False)
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        assert self.process.stdin
        self.process.stdin.close()
        self.scratch.cleanup()


def memory_of(pid: int) -> int:
    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0


def text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
