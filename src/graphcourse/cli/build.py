"""graphcourse build"""

import sys
from typing import Annotated

import typer

from graphcourse.course.manifest import (
    CONTENTS,
    GUIDE,
    Course,
    CourseError,
    Exercise,
    Page,
    bare_name,
    load_course,
)
from graphcourse.course.needs import why_unmet
from graphcourse.language import ENGLISH
from graphcourse.language.choice import choose


def build(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...", help="Pages or exercises. Default: all that are stale."
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Run nothing; list what is stale and exit with 1.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Run the code again and renew the pictures.")
    ] = False,
) -> None:
    """For authors: build the notebooks from the scripts, and the starters from the solutions."""
    from graphcourse.course import guide, notebooks, troubleshooting

    choose(ENGLISH)  # the stored files are the English ones
    if check and force:
        raise CourseError("--check builds nothing, so it cannot go with --force.")
    course = load_course()
    pages, exercises = course.pages, course.exercises
    if names:
        known = {exercise.name: exercise for exercise in exercises}
        exercises = [known[bare_name(name)] for name in names if bare_name(name) in known]
        pages = [course.find(name) for name in names if bare_name(name) not in known]
    status = max((build_starter(course, exercise, check) for exercise in exercises), default=0)
    for page in pages:  # one bad page does not hold up the others
        try:
            reason = notebooks.why_stale(course, page)
            if check and reason:
                print(f"{page.notebook} is stale: {reason}")
                status = max(status, 1)
            elif not check and (reason or names or force):
                if unmet := why_cannot_build(course, page, force):
                    print(f"{page.notebook}: passed over. {unmet}", flush=True)
                    status = max(status, 1 if reason else 0)  # it is still stale
                    continue
                outcome = notebooks.build_page(course, page, force=force)
                print(f"{page.notebook}: {outcome}", flush=True)
        except (notebooks.BuildError, CourseError) as error:
            print(error, file=sys.stderr)
            status = max(status, 2 if isinstance(error, CourseError) else 1)
    for path, source, is_stale, rebuild in [
        (
            CONTENTS,
            "course.toml and the titles",
            notebooks.contents_is_stale,
            notebooks.build_contents,
        ),
        (troubleshooting.PAGE, "the catalogue", troubleshooting.is_stale, troubleshooting.build),
        (guide.PAGE, f"{GUIDE} and the teaching cells", guide.is_stale, guide.build),
    ]:
        if names or not is_stale(course):
            continue
        if check:
            print(f"{path} is stale: it differs from {source}")
            status = max(status, 1)
        else:
            rebuild(course)
            print(f"{path}: updated")
    if status:
        raise typer.Exit(status)
    if check or not names:
        print("Up to date.")


def why_cannot_build(course: Course, page: Page, force: bool) -> str | None:
    """A change to prose alone runs nothing, and so needs nothing."""
    from graphcourse.course import notebooks

    if page.needs and not force and notebooks.why_stale(course, page):
        stored = notebooks.read_stored(course.root / page.notebook)
        if stored and notebooks.has_outputs_for(notebooks.assemble(course, page), stored):
            return None
    return why_unmet(page.needs)


def build_starter(course: Course, exercise: Exercise, check: bool) -> int:
    """Returns the exit status that this exercise calls for."""
    from graphcourse.course import exercises

    try:
        if not exercises.starter_is_stale(course, exercise):
            return 0
        if check:
            print(f"{exercise.path} is stale: it is not what the solution generates")
            return 1
        exercises.write_starter(course, exercise)
    except CourseError as error:
        print(error, file=sys.stderr)
        return 2
    print(f"{exercise.path}: written")
    return 0
