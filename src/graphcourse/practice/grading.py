"""Checks a class's submissions, a few at once."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from itertools import takewhile
from threading import Event

from graphcourse.course.manifest import Course, CourseError, Exercise
from graphcourse.language import tr
from graphcourse.practice.runner import Result, check_all
from graphcourse.practice.submissions import Submission, printable

PASSED, FAILING, NOT_STARTED = "passed", "failing", "not started"
MOST_AT_ONCE = 4


@dataclass(frozen=True)
class Grade:
    """Has either an outcome for each exercise, or the problem that prevented grading."""

    student: str
    outcomes: dict[str, str] = field(default_factory=dict)
    problem: str = ""
    unreadable: bool = False


def grade_class(
    course: Course,
    submissions: list[Submission],
    exercises: list[Exercise],
    progress: Callable[[int, str], None],
) -> list[Grade]:
    stop = Event()
    # Each thread only waits for a process. More than the cores would eat into the time limit.
    pool = ThreadPoolExecutor(min(MOST_AT_ONCE, os.cpu_count() or 1))
    try:
        jobs = [pool.submit(grade_one, course, each, exercises, stop) for each in submissions]
        for done, job in enumerate(as_completed(jobs), start=1):
            progress(done, job.result().student)
        return [job.result() for job in jobs]
    finally:
        stop.set()  # after Ctrl-C, only the checks under way are finished
        pool.shutdown(cancel_futures=True)


def grade_one(
    course: Course, submission: Submission, exercises: list[Exercise], stop: Event
) -> Grade:
    student = submission.student
    try:
        if not (copy := submission.find_copy()):
            return Grade(student, problem=tr("holds no exercises folder"))
        for exercise in exercises:  # a file that we may not read is no fault of the student's
            if (copy / exercise.path).is_file():
                (copy / exercise.path).open("rb").close()
    except FileNotFoundError:
        return Grade(student, problem=tr("no such folder"), unreadable=True)
    except NotADirectoryError:
        return Grade(student, problem=tr("a file, not a folder"), unreadable=True)
    except OSError as error:
        return Grade(student, problem=tr(f"cannot be read: {error.strerror}"), unreadable=True)
    try:
        results = check_all(course, copy, takewhile(lambda _: not stop.is_set(), exercises))
    except (CourseError, OSError) as error:
        return Grade(student, problem=printable(tr(f"not checked: {error}")), unreadable=True)
    return Grade(student, {result.name: outcome(result) for result in results})


def outcome(result: Result) -> str:
    if result.passed:
        return PASSED
    return NOT_STARTED if result.missing or result.untouched else FAILING
