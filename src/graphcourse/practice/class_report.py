"""A class's grades as a table, a chart and the rows of a spreadsheet."""

import math
from collections import Counter

from rich.cells import cell_len

from graphcourse.course.manifest import Exercise
from graphcourse.language import tr
from graphcourse.language.wrapping import padded
from graphcourse.practice.grading import FAILING, NOT_STARTED, PASSED, Grade
from graphcourse.views.output import as_shown

BAR_LENGTH = 24
MARKS = {FAILING: "x", NOT_STARTED: ".", PASSED: "#"}


def table(grades: list[Grade], exercises: list[Exercise]) -> str:
    sizes = Counter(exercise.chapter for exercise in exercises)
    rows = [
        [tr("Chapter"), *map(str, sizes), tr("Total")],
        [tr("Out of"), *map(str, sizes.values()), str(len(exercises))],
    ]
    for grade in grades:
        passed = Counter(e.chapter for e in exercises if grade.outcomes.get(e.name) == PASSED)
        counts = [*(passed[chapter] for chapter in sizes), passed.total()]
        rows.append([as_shown(grade.student), *("-" if grade.problem else str(n) for n in counts)])
    first, *widths = (max(2, *map(cell_len, column)) for column in zip(*rows, strict=True))
    lines = []
    for (name, *cells), problem in zip(rows, ["", "", *(g.problem for g in grades)], strict=True):
        aligned = (" " * (width - cell_len(c)) + c for c, width in zip(cells, widths, strict=True))
        lines.append("  ".join([padded(name, first), *aligned, problem]).rstrip())
    lines.insert(2, "-" * cell_len(lines[0]))
    return "\n".join(lines)


def tally(grades: list[Grade], exercises: list[Exercise]) -> dict[str, Counter[str]]:
    """How many students have each outcome, for each exercise, with the most failed first."""
    graded = [grade for grade in grades if not grade.problem]
    counts = {
        f"{exercise.name} (ch. {exercise.chapter})": Counter(
            grade.outcomes[exercise.name] for grade in graded
        )
        for exercise in exercises
    }
    return dict(sorted(counts.items(), key=lambda item: -item[1][FAILING]))


def text_chart(counts: dict[str, Counter[str]]) -> str:
    width = max(map(len, counts))
    lines = [tr("Where the class is stuck (x tried and failing, . not started, # passed)"), ""]
    lines.append(f"{'':{width}}  " + " ".join(f"{mark:>3}" for mark in MARKS.values()))
    for label, count in counts.items():
        scale = min(1, BAR_LENGTH / max(1, count.total()))
        bar = "".join(mark * math.ceil(count[outcome] * scale) for outcome, mark in MARKS.items())
        numbers = " ".join(f"{count[outcome]:3}" for outcome in MARKS)
        lines.append(f"{label:{width}}  {numbers}  {bar}".rstrip())
    return "\n".join(lines)


def png_chart(counts: dict[str, Counter[str]]) -> bytes:
    from graphcourse.views import canvas  # imports matplotlib
    from graphcourse.views.plots import plot_stacked

    series = {
        name: (colour, [count[outcome] for count in counts.values()])
        for name, outcome, colour in [
            (tr("tried and failing"), FAILING, canvas.RED),
            (tr("not started"), NOT_STARTED, canvas.PALE),
            (tr("passed"), PASSED, canvas.BLUE),
        ]
    }
    return plot_stacked(tr("Where the class is stuck"), list(counts), series, tr("students")).png


def sheet_rows(grades: list[Grade], exercises: list[Exercise]) -> list[list[str | int]]:
    names = [exercise.name for exercise in exercises]
    rows: list[list[str | int]] = [["student", "passed", "out of", *names, "problem"]]
    for grade in grades:
        outcomes = [grade.outcomes.get(name, "") for name in names]
        passed: str | int = "" if grade.problem else outcomes.count(PASSED)  # no mark is not 0
        rows.append([grade.student, passed, len(names), *outcomes, grade.problem])
    return rows
