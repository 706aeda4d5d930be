"""The exercise and progress commands, as functions for a notebook."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphcourse.course.exercises import shown_version
from graphcourse.course.manifest import CourseError, load_course
from graphcourse.language import tr
from graphcourse.practice.runner import check_all
from graphcourse.practice.workbook import Workbook, copy_around
from graphcourse.views.output import say


def check_exercises(chapter: int | str) -> None:
    """Check a chapter's exercises, and explain the first that you began and that fails."""
    with plain_errors():
        book = open_workbook()
        exercises = book.course.find_chapter(str(chapter)).exercises
        results = check_all(book.course, book.folder, exercises)
        if all(result.untouched for result in results):
            say(tr("Nothing to check yet. Edit an exercise, save it and run this cell again."))
            return
        rows = list(zip(exercises, results, strict=True))
        say(book.table(rows))
        say(tr(f"\n{sum(result.passed for result in results)} of {len(results)} passed."))
        for begun, result in rows:
            if not result.passed and not result.untouched:
                say("\n" + book.describe(begun, result))
                say(tr(f'\nFor a hint: exercise("{begun.name}", hint=True)'))
                break


def exercise(name: str, *, hint: bool = False, solution: bool = False, reset: bool = False) -> None:
    """Check one exercise. Or give its next hint, show its solution, or bring back its starter."""
    with plain_errors():
        if hint + solution + reset > 1:
            raise CourseError("Choose one of hint, solution and reset.")
        book = open_workbook()
        chosen = book.course.find_exercise(str(name))
        if hint:
            say(book.next_hint(chosen))
        elif solution:
            say(shown_version(book.course, chosen, "solution"))
        elif reset:
            say(book.reset(chosen))
            say(tr("If the file is open, choose File > Reload Python File from Disk."))
        else:
            say(book.describe(chosen, book.check(chosen)))


def open_workbook() -> Workbook:
    if folder := copy_around(Path.cwd()):
        return Workbook(load_course(), folder)
    raise CourseError(f"{Path.cwd()} is not in a copy of the course. Use a notebook in your copy.")


@contextmanager
def plain_errors() -> Iterator[None]:
    """A mistyped name deserves a sentence, not a traceback."""
    try:
        yield
    except CourseError as error:
        print(tr(str(error)), file=sys.stderr)
