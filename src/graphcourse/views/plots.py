"""Paints bar charts and timelines."""

from graphcourse.recording.record import Task
from graphcourse.views import canvas
from graphcourse.views.output import Picture

# isort: split
# After canvas, which quietens matplotlib's first import.
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 470
_COLOURS = (canvas.BLUE, "#e08a1e", canvas.GREEN, canvas.VIOLET, canvas.GREY, canvas.RED)


def plot_bars(title: str, series: dict[str, dict[str, float]], unit: str) -> Picture:
    labels = list(dict.fromkeys(label for bars in series.values() for label in bars))
    thickness = 0.78 / len(series)
    height = 62 + len(labels) * (9 + 12 * len(series)) + (20 if len(series) > 1 else 0)
    with canvas.new_figure(WIDTH, height) as figure:
        axes = _axes(figure, title, labels, unit)
        for index, (name, bars) in enumerate(series.items()):
            shift = (index - (len(series) - 1) / 2) * thickness
            places = [labels.index(label) + shift for label in bars]
            colour = _COLOURS[index % len(_COLOURS)]
            drawn = axes.barh(places, list(bars.values()), thickness, color=colour, label=name)
            axes.bar_label(drawn, fmt="%g", padding=3, size=8.5)
        axes.margins(x=0.12)
        if len(series) > 1:
            figure.legend(loc="outside lower center", ncols=min(3, len(series)), frameon=False)
        return canvas.to_picture(figure)


def plot_stacked(
    title: str, labels: list[str], series: dict[str, tuple[str, list[int]]], unit: str
) -> Picture:
    """One bar for each label, made of each series' (colour, counts) in turn."""
    with canvas.new_figure(WIDTH, 86 + 16 * len(labels)) as figure:
        axes = _axes(figure, title, labels, unit)
        ends = [0] * len(labels)
        for name, (colour, counts) in series.items():
            drawn = axes.barh(range(len(labels)), counts, 0.78, left=ends, color=colour, label=name)
            ink = canvas.INK if colour == canvas.PALE else "white"
            numbers = [str(count or "") for count in counts]
            axes.bar_label(drawn, numbers, label_type="center", size=8, color=ink)
            ends = [end + count for end, count in zip(ends, counts, strict=True)]
        axes.set_xlim(0, max(1, *ends))
        axes.locator_params(axis="x", integer=True)
        figure.legend(loc="outside lower center", ncols=len(series), frameon=False)
        return canvas.to_picture(figure)


def plot_timeline(title: str, labels: list[str], lanes: list[Task], end: float) -> Picture:
    with canvas.new_figure(WIDTH, 66 + 19 * len(lanes)) as figure:
        failed = any(attempt.error for task in lanes for attempt in task.attempts)
        title += " (red: a failed attempt)" if failed else ""
        axes = _axes(figure, title, labels, "milliseconds since the run began")
        for lane, task in enumerate(lanes):
            for attempt in task.attempts:
                length = max((attempt.ended or end) - attempt.started, end / 150)  # stays visible
                colour = canvas.RED if attempt.error else canvas.BLUE
                axes.barh(lane, length * 1000, 0.62, left=attempt.started * 1000, color=colour)
        axes.set_xlim(0, end * 1020)
        return canvas.to_picture(figure)


def _axes(figure: Figure, title: str, labels: list[str], unit: str) -> Axes:
    figure.set_layout_engine("constrained")
    figure.suptitle(title, size=10.5, weight="bold", color=canvas.INK)
    axes = figure.add_subplot()
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=unit, ylim=(len(labels) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    return axes
