"""Reads an exercise's own files: its title, its two versions, its hints and its lesson."""

import ast
import re
from dataclasses import dataclass
from functools import partial
from typing import Literal

from graphcourse.course.learner_copy import write_whole
from graphcourse.course.manifest import Course, CourseError, Exercise, Page
from graphcourse.language import LANGUAGES, tr
from graphcourse.language.scripts import Rewrite, rewrite_exercise

SOLUTION, STARTER, END = "# solution:", "# starter:", "# end"
MAY_FOLLOW = {END: [SOLUTION], SOLUTION: [STARTER, END], STARTER: [END]}


@dataclass(frozen=True)
class Guidance:
    lesson: Page
    hints: list[str]


def version(course: Course, exercise: Exercise, which: Literal["solution", "starter"]) -> str:
    """One side of the marked blocks, with the text around them."""
    kept, part = [], END
    for number, line in enumerate(read(course, exercise.solution).split("\n"), start=1):
        where, text = f"{exercise.solution}, line {number}", line.strip()
        if text in MAY_FOLLOW:
            if text not in MAY_FOLLOW[part]:
                raise CourseError(f"{where}: expected {' or '.join(MAY_FOLLOW[part])}")
            part = text
        elif part == STARTER:
            if text and not text.startswith("#"):
                raise CourseError(f"{where}: each line of a starter part must begin with #")
            if which == "starter":
                kept.append(re.sub("# ?", "", line, count=1).rstrip())
        elif part == END or which == "solution":
            kept.append(line)
    if part != END:
        raise CourseError(f"{exercise.solution}: the last block has no {END}")
    return "\n".join(kept)


def shown_version(course: Course, exercise: Exercise, which: Literal["solution", "starter"]) -> str:
    """With its task and comments in the reader's language."""
    return rewrite_exercise(version(course, exercise, which), translator(course, exercise))


def is_starter(course: Course, exercise: Exercise, source: str) -> bool:
    """In any language, since a class may hand in copies of several."""
    starter = version(course, exercise, "starter")
    editions = (rewrite_exercise(starter, translator(course, exercise, each)) for each in LANGUAGES)
    return any(source.rstrip() == edition.rstrip() for edition in editions)


def translator(course: Course, exercise: Exercise, language: str | None = None) -> Rewrite:
    return partial(tr, source=exercise.prose, root=course.root, language=language)


def starter_is_stale(course: Course, exercise: Exercise) -> bool:
    wanted = version(course, exercise, "starter")
    return not (course.root / exercise.path).exists() or read(course, exercise.path) != wanted


def write_starter(course: Course, exercise: Exercise) -> None:
    try:
        write_whole(course.root / exercise.path, version(course, exercise, "starter").encode())
    except OSError as error:
        raise CourseError(f"Cannot write {exercise.path}: {error.strerror}.") from error


def task(course: Course, exercise: Exercise) -> str:
    """The docstring, in the reader's language."""
    return translator(course, exercise)(ast.get_docstring(parse(course, exercise.solution)) or "")


def title(course: Course, exercise: Exercise) -> str:
    return task(course, exercise).partition("\n")[0] or exercise.name


def guidance(course: Course, exercise: Exercise) -> Guidance:
    """Read without running the check, since that would import LangGraph."""
    values = {
        ast.unparse(statement.targets[0]): statement.value
        for statement in parse(course, exercise.check).body
        if isinstance(statement, ast.Assign)
    }
    try:
        lesson, hints = ast.literal_eval(values["LESSON"]), ast.literal_eval(values["HINTS"])
    except (KeyError, ValueError) as error:
        raise CourseError(f"{exercise.check} must set LESSON and HINTS to plain text.") from error
    return Guidance(course.find(lesson), list(map(translator(course, exercise), hints)))


def parse(course: Course, path: str) -> ast.Module:
    try:
        return ast.parse(read(course, path))
    except SyntaxError as error:
        raise CourseError(f"{path}, line {error.lineno}: {error.msg}") from error


def read(course: Course, path: str) -> str:
    try:
        return (course.root / path).read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise CourseError(f"Cannot read the course's {path}: {error}") from error
