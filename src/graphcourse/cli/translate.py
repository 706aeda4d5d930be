"""graphcourse translate"""

from typing import Annotated

import typer

from graphcourse.course.manifest import CourseError, load_course

LANGUAGE = "zh"
ADVICE = (
    "`python start.py translate` puts the English of each missing or stale entry in its file, "
    "marked TODO, and moves orphans to the end. See docs/translating.md."
)


def translate(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Parts of side-cars' paths. Default: all."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing; list the faults and exit with 1.")
    ] = False,
) -> None:
    """For authors: bring the Chinese side-cars into step with the English."""
    from graphcourse.translating.comparing import sidecars, terms_of

    course = load_course()
    chosen = sidecars(course, LANGUAGE)
    for name in names or ():
        if not any(name in sidecar.name for sidecar in chosen):
            raise CourseError(f"No side-car has {name!r} in its path.")
    chosen = [each for each in chosen if not names or any(name in each.name for name in names)]
    terms = terms_of(course, LANGUAGE)
    faults: list[str] = []
    for sidecar in chosen:
        if not check:
            sidecar = sidecar.mended()
        faults += sidecar.faults(terms)
    if not faults:
        return print("The translation is up to date.")
    print(*faults, f"\nTo mend: {len(faults)}.", *[ADVICE] * check, sep="\n")
    raise typer.Exit(1 if check else 0)
