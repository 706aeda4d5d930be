"""What the exercise and progress commands share: their options, and finding the copy."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphcourse.course.learner_copy import default_folder, update_copy
from graphcourse.course.manifest import Course, CourseError
from graphcourse.language import tr

if TYPE_CHECKING:
    from graphcourse.practice.workbook import Workbook

Folder = Annotated[
    Path | None,
    typer.Option(
        "--dir", metavar="DIR", help="Your copy. Default: the one you are in, or else my-course/."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON for other programs.")]


def open_workbook(course: Course, folder: Path | None) -> "Workbook":
    from graphcourse.practice.workbook import Workbook, copy_around

    if folder:
        if not (folder / "exercises").is_dir():
            raise CourseError(f"{folder} holds no exercises. The init command makes a copy.")
        return Workbook(course, folder.absolute())
    folder = copy_around(Path.cwd())
    if not folder or (folder / "course.toml").exists():
        folder = default_folder(course)
    if not (folder / "exercises").is_dir():
        update_copy(course, folder)
        print(tr(f"Your copy of the course is in {folder}."), file=sys.stderr)
    return Workbook(course, folder)
