"""Checks an exercise again each time that its file is saved."""

import time
from collections.abc import Sequence
from pathlib import Path

from graphcourse.course.manifest import Exercise
from graphcourse.language import tr
from graphcourse.practice.isolation.checker import Checker
from graphcourse.practice.runner import check
from graphcourse.practice.workbook import Workbook

POLL_SECONDS = 0.2


def watch_until_solved(book: Workbook, exercises: Sequence[Exercise]) -> bool:
    """Takes the exercises in turn. False means that the learner stopped first."""
    try:
        with Checker() as checker:
            for exercise in exercises:
                path = book.folder / exercise.path
                while True:
                    checked = stamp(path)  # before the check, so that a save during it counts
                    result = check(checker, book.course, book.folder, exercise, run_starter=True)
                    if result.passed:
                        break
                    print(f"\n{'=' * 79}\n{book.describe(exercise, result)}")
                    print(tr("\nWaiting for you to save the file. Ctrl-C stops."), flush=True)
                    wait_for_save(path, checked)
                print(tr(f"Passed: {exercise.name}"), flush=True)
    except KeyboardInterrupt:
        print(tr("\nStopped."))
        return False
    return True


def wait_for_save(path: Path, checked: object) -> None:
    """Until the file has changed and then rests, since an editor may save in several steps."""
    previous = checked
    while (now := stamp(path)) == checked or now != previous:
        previous = now
        time.sleep(POLL_SECONDS)


def stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
