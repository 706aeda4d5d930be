"""The process in which a learner's script or notebook runs, watched.

It reads its job from the file that its argument names.
"""

import asyncio
import json
import linecache
import os
import re
import sys
import threading
import types
from dataclasses import asdict
from pathlib import Path
from typing import Any

from graphcourse.clinic.checking.observed import Observed
from graphcourse.clinic.checking.report import Report, report_on
from graphcourse.clinic.checking.watching import watching
from graphcourse.language import tr

_INSTALL = re.compile(r"^([ \t]*)[%!]\s*(?:pip3?|conda|uv|mamba)\b(?:.*\\\n)*.*$", re.MULTILINE)


def run_script(path: str, source: str) -> None:
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = path
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))


def run_cells(cells: list[str], notes: list[str]) -> None:
    """As in Jupyter: with magics and top-level await, inside a running event loop."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell: Any = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.enable_gui = shell.showtraceback = lambda *args, **kwargs: None

    async def run() -> None:
        for number, cell in enumerate(cells, 1):
            cell, installs = _INSTALL.subn(r"\1pass", cell)
            notes.extend([tr(f"The install in code cell {number} was not run.")] * bool(installs))
            result = await shell.run_cell_async(cell, transformed_cell=shell.transform_cell(cell))
            if not result.success:
                notes.append(tr(f"Code cell {number} failed, and the later ones were not run."))
                result.raise_error()

    asyncio.run(run())


def wait_for_threads() -> None:
    """As Python would before it exits. A pool's idle threads are not waited for."""
    for thread in threading.enumerate():
        own = thread.name.startswith("Thread-") and "_worker" not in thread.name
        if own and not thread.daemon:
            thread.join()


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_bytes())
    path, seen, notes, once = job["path"], Observed(), list[str](), threading.Lock()

    def end(error: BaseException | None, stopped: str | None = None) -> None:
        with once:
            report: Report = report_on(seen, error, path, job["strict"])
            report.error, report.notes = stopped or report.error, notes
            Path(job["report"]).write_text(json.dumps(asdict(report)), encoding="ascii")
            os._exit(0)  # the program's own threads must not keep it alive

    late = tr(f"It was stopped after {job['seconds']:g} seconds. --timeout allows more.")
    timer = threading.Timer(job["seconds"], end, [None, late])
    timer.daemon = True
    sys.argv, failure = [path], None
    sys.path.insert(0, str(Path(path).parent))
    with watching(seen, all_threads=True):
        timer.start()
        try:
            if job["source"] is None:
                run_cells(job["cells"], notes)
            else:
                run_script(path, job["source"])
            wait_for_threads()
        except BaseException as error:
            failure = None if isinstance(error, SystemExit) and not error.code else error
    seen.whole = failure is None
    end(failure)


if __name__ == "__main__":
    main()
