"""graphcourse run"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.course.manifest import CourseError, load_course
from graphcourse.course.needs import why_unmet
from graphcourse.language import tr


def run(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME...", help="Lessons or chapter numbers.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every chapter and lesson.")] = False,
    pictures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the pictures there as PNG files.")
    ] = None,
    lang: Lang = None,
) -> None:
    """Run lessons in the terminal, each in a fresh process."""
    speak(lang)
    if bool(names) == everything:
        raise CourseError("Give either the names of lessons, as in `run SendDemo`, or --all.")
    course = load_course()
    pages = [course.find(name) for name in names] if names else course.pages
    titles = [course.title(page) for page in pages]  # a missing script stops us before any runs
    environment = os.environ | {"PYTHONIOENCODING": f"{sys.stdout.encoding}:backslashreplace"}
    if pictures:
        environment["GRAPHCOURSE_PICTURES"] = str(make_folder(pictures))

    failed, passed_over = [], []
    for page, title in zip(pages, titles, strict=True):
        print(f"== {page.name}: {title}", flush=True)
        if len(pages) > 1 and (reason := why_unmet(page.needs)):
            print(tr(f"Passed over. {reason}"))
            passed_over.append(page.name)
        elif subprocess.call([sys.executable, course.root / page.script], env=environment):
            failed.append(page.name)
        print(flush=True)
    if passed_over:
        print(tr(f"Passed over for an unmet need: {', '.join(passed_over)}"), flush=True)
    if failed:
        print(tr(f"{len(failed)} of {len(pages)} failed: {', '.join(failed)}"), file=sys.stderr)
        raise typer.Exit(1)
    if len(pages) > 1:
        ran = len(pages) - len(passed_over)
        print(
            tr(f"The other {ran} ran to the end." if passed_over else f"All {ran} ran to the end.")
        )


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CourseError(f"Cannot make the folder {path}: {error.strerror}.") from error
    return path.resolve()
