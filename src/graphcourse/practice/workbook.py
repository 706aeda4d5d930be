"""What a learner does with the exercises in a copy, from a terminal and from a notebook alike."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from graphcourse.course.exercises import guidance, shown_version, title
from graphcourse.course.learner_copy import PRIVATE, STATE, write_whole
from graphcourse.course.manifest import CONTENTS, Course, CourseError, Exercise
from graphcourse.language import tr
from graphcourse.language.wrapping import padded
from graphcourse.practice.isolation.checker import Checker
from graphcourse.practice.runner import Result, check

FORMAT = 1
HINTS = f"{PRIVATE}/hints.json"
BACKUPS = f"{PRIVATE}/backups"


def copy_around(place: Path) -> Path | None:
    """The nearest folder that holds a copy, or the course itself."""
    for folder in (place, *place.parents):
        unhidden = (folder / CONTENTS).is_file() and (folder / "exercises").is_dir()
        if unhidden or (folder / STATE).is_file():  # a zip file may have lost the hidden folder
            return folder
    return None


@dataclass(frozen=True)
class Workbook:
    course: Course
    folder: Path

    def check(self, exercise: Exercise) -> Result:
        with Checker() as checker:
            return check(checker, self.course, self.folder, exercise, run_starter=True)

    def first_unsolved(self, exercises: Iterable[Exercise]) -> tuple[Exercise, Result] | None:
        with Checker() as checker:
            for exercise in exercises:
                result = check(checker, self.course, self.folder, exercise, run_starter=True)
                if not result.passed:
                    return exercise, result
        return None

    def describe(self, exercise: Exercise, result: Result) -> str:
        heading = f"{title(self.course, exercise)}\n{self.folder / exercise.path}\n\n"
        if result.passed:
            return heading + result.message
        status = tr("Not started. The task is at the top of the file.") if result.untouched else ""
        return f"{heading}{status or tr('Not yet.')}\n\n{result.message}"

    def table(self, rows: Iterable[tuple[Exercise, Result]]) -> str:
        width = max(len(exercise.name) for exercise in self.course.exercises)
        return "\n".join(
            f"  {padded(status_of(result), 13)}{each.name:{width}}  {title(self.course, each)}"
            for each, result in rows
        )

    def next_hint(self, exercise: Exercise) -> str:
        """One more than last time. After the last, all of them again."""
        hints, seen = guidance(self.course, exercise).hints, self.hints_seen()
        lines = [tr(f"Hint {n} of {len(hints)}: ") + hint for n, hint in enumerate(hints, start=1)]
        number = seen.get(exercise.name, 0)
        if number >= len(hints):
            return "\n\n".join([tr("You have seen every hint. Here they are again."), *lines])
        seen[exercise.name] = number + 1
        try:
            write_whole(self.folder / HINTS, json.dumps({"format": FORMAT, "seen": seen}).encode())
        except OSError as error:
            raise CourseError(f"Cannot write {self.folder / HINTS}: {error.strerror}.") from error
        return lines[number]

    def hints_seen(self) -> dict[str, int]:
        path = self.folder / HINTS
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise CourseError(
                    f"{path} has format {stored['format']}; this release reads {FORMAT}. "
                    "Update the course. Nothing was changed."
                )
            return {name: max(0, int(number)) for name, number in stored["seen"].items()}
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return {}  # the hints start again, which costs nothing

    def reset(self, exercise: Exercise) -> str:
        target = self.folder / exercise.path
        starter, kept = shown_version(self.course, exercise, "starter").encode(), ""
        try:
            if target.is_file() and (work := target.read_bytes()) != starter:
                kept = tr(f" Your version is kept as {self.back_up(exercise, work)}.")
            write_whole(target, starter)
        except OSError as error:
            raise CourseError(f"Cannot reset {target}: {error}. It is unchanged.") from error
        return tr(f"{exercise.path} is the starter again.") + kept

    def back_up(self, exercise: Exercise, work: bytes) -> Path:
        (self.folder / BACKUPS).mkdir(parents=True, exist_ok=True)
        numbers = count(1)
        while True:
            path = self.folder / BACKUPS / f"{exercise.name}.{next(numbers)}.py"
            try:
                with path.open("xb") as backup:
                    backup.write(work)
            except FileExistsError:
                continue
            return path


def status_of(result: Result) -> str:
    if result.passed:
        return tr("passed")
    return tr("missing" if result.missing else "not started" if result.untouched else "not yet")
