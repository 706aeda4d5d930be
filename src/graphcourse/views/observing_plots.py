"""Paints waterfalls and dashboards."""

from typing import TYPE_CHECKING

from graphcourse.views import canvas
from graphcourse.views.output import Picture

if TYPE_CHECKING:
    from graphcourse.views.observing import Panel, Row

WIDTH = 580


def plot_waterfall(title: str, rows: list["Row"], end: float) -> Picture:
    with canvas.new_figure(WIDTH, 66 + 16 * len(rows)) as figure:
        figure.set_layout_engine("constrained")
        figure.suptitle(title, size=10.5, weight="bold", color=canvas.INK)
        axes = figure.add_subplot()
        width = max(len(row.label) for row in rows)
        labels = [row.label.ljust(width) for row in rows]  # so that the indents line up
        axes.set_yticks(range(len(rows)), labels, family=canvas.fonts("DejaVu Sans Mono"), size=8.5)
        for lane, row in enumerate(rows):
            colour = canvas.RED if row.failed else canvas.AMBER if row.warned else canvas.BLUE
            length = row.end - row.start
            bar = axes.barh(lane, max(length, end / 200), 0.62, left=row.start, color=colour)
            axes.bar_label(bar, [f"{length:.1f}"], padding=3, size=8, color=canvas.GREY)
        axes.set(xlabel="milliseconds", xlim=(0, end * 1.13), ylim=(len(rows) - 0.5, -0.5))
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right"]].set_visible(False)
        return canvas.to_picture(figure)


def plot_dashboard(panels: list["Panel"]) -> Picture:
    pairs = list(zip(panels[::2], panels[1::2], strict=True))
    heights = [max(1, len(left.bars), len(right.bars)) for left, right in pairs]
    with canvas.new_figure(WIDTH, 32 * len(pairs) + 15 * sum(heights)) as figure:
        figure.set_layout_engine("constrained")
        grid = figure.subplots(len(pairs), 2, height_ratios=heights, squeeze=False)
        for index, (axes, panel) in enumerate(zip(grid.flat, panels, strict=True)):
            bars = panel.bars or {"none": 0}
            colour = canvas.VIOLET if panel.timed else canvas.BLUE
            drawn = axes.barh(list(bars), list(bars.values()), 0.7, color=colour)
            if panel.bars:
                axes.bar_label(drawn, fmt="%.10g", padding=3, size=8.5)
            axes.set_title(panel.title, loc="left", size=9.5, weight="bold", color=canvas.INK)
            axes.set(xticks=[], xlim=(0, 1.3 * max(bars.values()) or 1))
            axes.set_ylim(heights[index // 2] - 0.5, -0.5)
            axes.tick_params(axis="y", length=0, labelsize=8.5)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
        return canvas.to_picture(figure)
