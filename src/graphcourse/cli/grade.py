"""graphcourse grade"""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.course.learner_copy import write_whole
from graphcourse.course.manifest import CourseError, load_course
from graphcourse.language import tr


def grade(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="One folder for each student.", readable=False),
    ],
    sheet: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Also write a spreadsheet.")
    ] = None,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Also save the chart as a picture.")
    ] = None,
    chapter: Annotated[str | None, typer.Option(metavar="N", help="Only this chapter.")] = None,
    lang: Lang = None,
) -> None:
    """For instructors: check a class's exercises. This runs the students' code."""
    from graphcourse.practice import class_report
    from graphcourse.practice.grading import grade_class
    from graphcourse.practice.spreadsheet import csv_bytes
    from graphcourse.practice.submissions import find_submissions

    speak(lang)
    course = load_course()
    exercises = list(
        course.exercises if chapter is None else course.find_chapter(chapter).exercises
    )
    if not exercises:
        raise CourseError(f"{f'Chapter {chapter}' if chapter else 'The course'} has no exercises.")
    submissions = find_submissions(folders)
    if chart and chart.suffix.lower() != ".png":
        raise CourseError(f"The chart is a PNG file, so its name must end in .png: {chart}")
    if chart and sheet and chart.resolve() == sheet.resolve():
        raise CourseError("--csv and --chart need a file each.")
    for path in filter(None, (sheet, chart)):
        check_writable(path, [submission.folder for submission in submissions])

    def progress(done: int, student: str) -> None:
        print(f"[{done}/{len(submissions)}] {student}", file=sys.stderr, flush=True)

    grades = grade_class(course, submissions, exercises, progress)
    counts = class_report.tally(grades, exercises)
    print(class_report.table(grades, exercises))
    if not all(grade.problem for grade in grades):
        print("\n" + class_report.text_chart(counts))
    if sheet:
        save(sheet, csv_bytes(class_report.sheet_rows(grades, exercises)))
    if chart:
        save(chart, class_report.png_chart(counts))
    if any(grade.problem for grade in grades):
        raise typer.Exit(2 if any(grade.unreadable for grade in grades) else 1)


def check_writable(path: Path, submissions: list[Path]) -> None:
    """Fails now, not after minutes of grading. A file that is there stays as it is."""
    target = path.resolve()
    if any(folder.resolve() in target.parents for folder in submissions):
        raise CourseError(f"{path} is inside a submission. Name a file outside them.")
    try:
        is_new = not target.exists()
        if not is_new and not target.is_file():
            raise CourseError(f"Cannot write {path}: it is not an ordinary file.")
        tempfile.TemporaryFile(dir=target.parent).close()  # saving goes by way of a new file
        target.open("ab").close()
        if is_new:
            target.unlink()
    except OSError as error:
        raise cannot_write(path, error) from error


def save(path: Path, data: bytes) -> None:
    try:
        write_whole(path.resolve(), data)
    except OSError as error:
        raise cannot_write(path, error) from error
    print(tr(f"Wrote {path}."), file=sys.stderr)


def cannot_write(path: Path, error: OSError) -> CourseError:
    hint = " If it is open in Excel, close it." if isinstance(error, PermissionError) else ""
    return CourseError(f"Cannot write {path}: {error.strerror}.{hint}")
