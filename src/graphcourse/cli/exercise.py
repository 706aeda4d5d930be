"""graphcourse exercise"""

import io
import json
import sys
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.cli.practice_options import AsJson, Folder, open_workbook
from graphcourse.course.manifest import Course, CourseError, Exercise, load_course
from graphcourse.language import tr

ALL_SOLVED = "Every exercise is solved."


def exercise(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Default: the first unsolved one.")
    ] = None,
    hint: Annotated[bool, typer.Option("--hint", help="Give the next hint.")] = False,
    solution: Annotated[bool, typer.Option("--solution", help="Print the solution.")] = False,
    reset: Annotated[
        bool, typer.Option("--reset", help="Back up your file and bring back the starter.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Check again at each save, until it passes.")
    ] = False,
    folder: Folder = None,
    as_json: AsJson = False,
    lang: Lang = None,
) -> None:
    """Check an exercise in your copy."""
    from graphcourse.practice.watching import watch_until_solved

    speak(lang, folder)
    if hint + solution + reset + watch + as_json > 1:
        raise CourseError("Choose one of --hint, --solution, --reset, --watch and --json.")
    course = load_course()
    chosen = None if name is None else course.find_exercise(name)
    if chosen and solution:
        return print_solution(course, chosen)
    book = open_workbook(course, folder)
    candidates = [chosen] if chosen else course.exercises
    if watch:
        raise typer.Exit(0 if watch_until_solved(book, candidates) else 1)
    if hint or solution or reset:
        if not chosen:
            if not (unsolved := book.first_unsolved(candidates)):
                raise CourseError(f"{ALL_SOLVED} Name the one that you mean.")
            chosen = unsolved[0]
            print(tr(f"The first unsolved exercise is {chosen.name}."), file=sys.stderr)
        if solution:
            return print_solution(course, chosen)
        return print(book.next_hint(chosen) if hint else book.reset(chosen))

    checked = (chosen, book.check(chosen)) if chosen else book.first_unsolved(candidates)
    if not checked:
        done = {"name": None, "passed": True, "message": tr(ALL_SOLVED)}
        return print(json.dumps(done, indent=2) if as_json else tr(ALL_SOLVED))
    chosen, result = checked
    if as_json:
        fields = {"name": result.name, "passed": result.passed, "message": result.message}
        print(json.dumps(fields, indent=2))
    else:
        print(book.describe(chosen, result))
        if not result.passed:
            print(tr(f"For a hint, use: exercise {chosen.name} --hint"))
    raise typer.Exit(0 if result.passed else 1)


def print_solution(course: Course, chosen: Exercise) -> None:
    from graphcourse.course.exercises import shown_version

    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # it may be on its way into a .py file
    print(shown_version(course, chosen, "solution"), end="")
