"""Checks the exercises in a learner's folder, with the course's own checks."""

import io
import json
import re
import tokenize
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from graphcourse.course.exercises import guidance, is_starter
from graphcourse.course.manifest import Course, Exercise
from graphcourse.language import tr
from graphcourse.practice.isolation.checker import Checker
from graphcourse.views.output import mask_keys

MAX_BYTES = 200_000
LONGEST_MESSAGE = 10_000
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would act on these


@dataclass(frozen=True)
class Result:
    name: str
    passed: bool
    message: str
    missing: bool = False
    untouched: bool = False  # still the starter


def check_all(course: Course, folder: Path, exercises: Iterable[Exercise]) -> list[Result]:
    """Untouched starters are not run, since each is known to fail."""
    with Checker() as checker:
        return [check(checker, course, folder, exercise) for exercise in exercises]


def check(
    checker: Checker, course: Course, folder: Path, exercise: Exercise, *, run_starter: bool = False
) -> Result:
    name = exercise.name
    try:
        source = read_source(folder / exercise.path)
    except (FileNotFoundError, NotADirectoryError):
        message = tr(f"{exercise.path} is missing. Reset the exercise to get its starter back.")
        return Result(name, False, message, missing=True)
    except OSError as error:
        return Result(name, False, tr(f"Cannot read {exercise.path}: {error.strerror}."))
    except ValueError as error:
        return Result(name, False, f"{exercise.path} {error}")
    untouched = is_starter(course, exercise, source)
    if untouched and not run_starter:
        return Result(name, False, tr("Not started."), untouched=True)
    lesson = guidance(course, exercise).lesson
    failure = checker.failure(course.root / exercise.check, source)
    if failure is None:
        return Result(name, True, tr("Passed."))
    failure = CONTROL.sub(lambda found: ascii(found[0])[1:-1], failure[:LONGEST_MESSAGE])
    failure = mask_keys(failure)  # one pasted into the file would be quoted with its line
    message = failure + tr(f"\n\nReread: {course.title(lesson)} ({lesson.notebook})")
    return Result(name, False, message, untouched=untouched)


def read_source(path: Path) -> str:
    """The file's text, however it was saved. A ValueError says what is wrong with it."""
    if path.exists() and not path.is_file():  # opening a named pipe would wait for ever
        raise ValueError(tr("is not a file."))
    with path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(tr(f"is over {MAX_BYTES:,} bytes, too large for an exercise."))
    source = re.sub(r"\r\n?", "\n", decode(data))
    if "\0" in source or source.startswith("{\\rtf"):
        raise ValueError(tr("is not plain text. Save it again as UTF-8 text."))
    if not source.strip():
        raise ValueError(
            tr("is empty. Save your work, or reset the exercise to get its starter back.")
        )
    return source


def decode(data: bytes) -> str:
    with suppress(UnicodeError):
        return data.decode(json.detect_encoding(data))  # UTF-8, 16 or 32, with or without a BOM
    with suppress(SyntaxError, UnicodeError, LookupError):
        return data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0])  # `# coding:`
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=["gb18030", "cp1252"], threshold=1).best()
    return str(best) if best else data.decode(errors="replace")
