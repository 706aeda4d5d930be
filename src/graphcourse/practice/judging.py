"""Runs a check on a learner's code in this process, and puts a failure into words."""

import io
import linecache
import runpy
import sys
import traceback
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from types import ModuleType

from langgraph.errors import GraphRecursionError

from graphcourse.language import tr
from graphcourse.practice import checking, wording
from graphcourse.practice.checking import Failure, Work
from graphcourse.practice.isolation.job import MODULE
from graphcourse.views.errors import describe_error
from graphcourse.views.values import shorten

MOST_FRAMES = 3
LONGEST_ERROR = 800
MOST_TRACE_LINES = 60


def judge(check: Path, file: Path, source: str) -> str | None:
    """Why `source` fails the check, or None if it passes. `file` is the name that it runs under."""
    examine = runpy.run_path(str(check))["check"]
    module = sys.modules[MODULE] = ModuleType(MODULE)  # dataclasses and type hints look it up
    module.__file__ = str(file)
    linecache.cache[str(file)] = (len(source), None, source.splitlines(keepends=True), str(file))
    checking.runs.clear()
    try:
        exec(compile(source, str(file), "exec"), vars(module))
        examine(Work(module))
    except Failure as failure:
        message = failure.worded(
            partial(tr, source=f"exercises/{check.stem}", root=check.parents[2])
        )
        if checking.runs and (error := checking.runs[-1].error):
            message = "\n".join([message, *places(error, file)])
    except BaseException as error:
        message = str(explain(error, file, check))
    else:
        return None
    finally:
        sys.modules.pop(MODULE, None)
    return message + last_run()


def explain(error: BaseException, file: Path, check: Path) -> Failure:
    said, where = shorten(describe_error(error), LONGEST_ERROR), places(error, file)
    expected = tr("Your code runs without an error.")
    if isinstance(error, SyntaxError) and error.filename == str(file):
        expected, said = tr("Valid Python."), f"{type(error).__name__}: {error.msg}"
        where = [place(file, error.lineno or 1)]
    elif isinstance(error, SystemExit):
        expected, said = (
            tr("Your code runs to its end."),
            tr("It ended the program early, with exit()."),
        )
    elif isinstance(error, GraphRecursionError):
        expected = tr("The run reaches END.")
        said = tr("It was stopped by the step limit. ") + said.partition(" You can")[0]
    elif isinstance(error, AssertionError):
        said = tr(
            f"An assert did not hold: {said}"
            if (said := shorten(str(error)))
            else "An assert did not hold."
        )
    elif not where and not (checking.runs and checking.runs[-1].error is error):
        expected = tr("Your code takes and gives what the task describes.")
        if isinstance(error, KeyError):
            said = tr(f"The check looked for the key {shorten(str(error))}, and it was not there.")
        where = [tr(f"The check was at: {frame.line}") for frame in frames(error, check)[-1:]]
    return Failure(expected, "\n".join([said, *where]))


def places(error: BaseException, file: Path) -> list[str]:
    lines = dict.fromkeys(frame.lineno or 1 for frame in reversed(frames(error, file)))
    return [place(file, number) for number in list(lines)[:MOST_FRAMES]]


def place(file: Path, number: int) -> str:
    return wording.place(file.name, "".join(linecache.getlines(str(file))), number)


def frames(error: BaseException, file: Path) -> list[traceback.FrameSummary]:
    """The error's frames in that file, or else those of the error behind it."""
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes:
        stack = traceback.extract_tb(cause.__traceback__)
        if found := [frame for frame in stack if frame.filename == str(file)]:
            return found
        causes.append(cause)
        cause = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__cause__
    return []


def last_run() -> str:
    if not checking.runs:
        return ""
    with redirect_stdout(io.StringIO()) as shown:
        try:
            checking.runs[-1].show()
        except Exception:  # a value of the learner's may refuse to be printed
            return ""
    lines = shown.getvalue().rstrip().splitlines()
    if len(lines) > MOST_TRACE_LINES:
        lines[MOST_TRACE_LINES - 15 : -15] = ["..."]
    return tr("\n\nThe last run that the check made:\n") + "\n".join(f"  {line}" for line in lines)
