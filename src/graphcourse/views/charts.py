"""Bar charts and timelines, with their form for a terminal."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from graphcourse.recording.record import Task
from graphcourse.views.output import Picture, SaveTo, in_notebook, present

BAR_LENGTH = 40
MOST_LANES = 40


def bar_chart(
    title: str, values: Mapping[Any, float] | Mapping[str, Mapping[Any, float]], *, unit: str = ""
) -> None:
    """Show bars for {label: number}, or grouped bars for {series: {label: number}}."""
    groups: Any = values if all(isinstance(v, Mapping) for v in values.values()) else {"": values}
    series = {str(name): {str(k): v for k, v in bars.items()} for name, bars in groups.items()}
    numbers = [number for bars in series.values() for number in bars.values()]
    if not numbers or not all(isinstance(n, Real) and 0 <= float(n) < math.inf for n in numbers):
        raise ValueError("A bar chart needs at least one value, and each must be a number >= 0.")
    width = max(len(label) for bars in series.values() for label in bars)
    lines = [title]
    for name, bars in series.items():
        lines += [f"{name}:"] if name else []
        for label, number in bars.items():
            bar = "#" * math.ceil(BAR_LENGTH * number / (max(numbers) or 1))
            lines.append(f"  {label:{width}} |{bar} {number:g} {unit}".rstrip())

    def paint() -> Picture:
        from graphcourse.views.plots import plot_bars  # imports matplotlib

        return plot_bars(title, series, unit)

    present("\n".join(lines), paint)


def show_timeline(tasks: list[Task], save: SaveTo) -> None:
    lanes = [task for task in tasks if task.attempts][:MOST_LANES]
    if not lanes:
        present("No node ran, so there is no timeline.", None)
        return
    end = max(attempt.ended or attempt.started for task in lanes for attempt in task.attempts)
    labels = [f"step {task.step}  {task.node}" for task in lanes]
    title = "Timeline" + (f" of the first {MOST_LANES} tasks" if len(lanes) == MOST_LANES else "")
    if in_notebook():  # stored text must not vary, so the times are in the picture alone
        lines = [f"{title}:", *labels]
    else:
        width = max(map(len, labels))
        lines = [f"{title}, 0 to {end * 1000:.0f} ms (# at work, x failed):"]
        lines += [f"{a:{width}} |{_lane(b, end)}|" for a, b in zip(labels, lanes, strict=True)]

    def paint() -> Picture:
        from graphcourse.views.plots import plot_timeline

        return plot_timeline(title, labels, lanes, end)

    present("\n".join(lines), paint, save=save)


def _lane(task: Task, end: float) -> str:
    cells = [" "] * BAR_LENGTH
    for attempt in task.attempts:
        first, last = (
            int((BAR_LENGTH - 1) * time / end) for time in (attempt.started, attempt.ended or end)
        )
        cells[first : last + 1] = ("x" if attempt.error else "#") * (last + 1 - first)
    return "".join(cells)
