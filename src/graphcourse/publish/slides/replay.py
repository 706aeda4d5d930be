"""Draws one step of a run: the graph with that step lit, and what the step did."""

import math
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from graphcourse.publish.slides.parts import MOST_LINES, Block

Replay = dict[str, Any]  # as views/replay.py wrote it
MARGIN = 8
MOST_ROWS = 7
LARGEST_SCALE = 3


def frames(replay: Replay) -> list[Block]:
    numbers = [step_number(step["label"]) for step in replay["steps"]]
    rows = [list(rows_of(step)) for step in replay["steps"]]
    most = min(MOST_ROWS, max(map(len, rows))) + bool(replay["ending"])
    longest = max(len(name) + len(line) for step in rows for name, line in step or [("", "")])
    size = 27 if most <= 5 and longest <= 62 else 22
    blocks = []
    for index, step in enumerate(replay["steps"]):
        if (number := numbers[index]) is None:  # the middle of a long run
            continue
        width, height = replay["size"]
        ending = replay["ending"] if index == len(numbers) - 1 else ""
        html = Markup('<div class="replay {}" style="--rows:{};--size:{}px">{}{}</div>').format(
            *("wide" if width > 1.7 * height else "tall", most, size),
            *(graph(replay, number), panel(step, ending)),
        )
        blocks.append(Block(html, MOST_LINES))
    return blocks


def step_number(label: str) -> int | None:
    digits = label.removeprefix("step ")
    return 0 if label == "start" else int(digits) if digits.isdigit() else None


def graph(replay: Replay, step: int) -> Markup:
    width, height = (side + 2 * MARGIN for side in replay["size"])
    now = [box["name"] for box in replay["boxes"] if str(step) in box["turns"]] or ["START"]
    start, *others = boxes = replay["boxes"]
    shapes = [box(start | {"turns": {"0": "ran"}}, step)]
    for each, after in zip(others, [*boxes[2:], start], strict=True):
        # A subgraph's START goes with the node that is listed after it.
        turns = after["turns"] if each["name"] == "START" else each["turns"]
        shapes.append(box(each | {"turns": turns}, step))
    shapes += [arrow(each, step) for each in replay["arrows"]]
    return Markup(
        '<figure><svg role="img" aria-label="{}" viewBox="{} {} {} {}" style="max-width:{}px">'
        "{}</svg></figure>"
    ).format(
        f"The graph, with these nodes lit: {', '.join(now)}",
        *(-MARGIN, -MARGIN, width, height, width * LARGEST_SCALE),
        Markup("").join(shapes),
    )


def box(shape: dict[str, Any], step: int) -> Markup:
    (x, y), (width, height) = shape["centre"], shape["size"]
    earlier = any(int(turn) < step for turn in shape["turns"])
    style = shape["turns"].get(str(step), "done" if earlier else "idle")
    style += " frame" * (shape["text_at"] != shape["centre"])
    return Markup(
        '<g class="box {}"><rect x="{}" y="{}" width="{}" height="{}" rx="{}"/>'
        '<text x="{}" y="{}">{}</text></g>'
    ).format(
        *(style, x - width / 2, y - height / 2, width, height),
        *(11 if shape["name"] in ("START", "END") else 4, *shape["text_at"], shape["name"]),
    )


def arrow(shape: dict[str, Any], step: int) -> Markup:
    earlier = any(taken < step for taken in shape["steps"])
    style = "ran" if step in shape["steps"] else "done" if earlier else "idle"
    first, *rest = (f"{x},{y}" for x, y in shape["curve"])
    (x, y), (tip_x, tip_y) = shape["curve"][-1], shape["tip"]
    angle = math.atan2(tip_y - y, tip_x - x)
    dx, dy = 3.4 * math.sin(angle), -3.4 * math.cos(angle)
    head = f"{tip_x},{tip_y} {x + dx:.1f},{y + dy:.1f} {x - dx:.1f},{y - dy:.1f}"
    return Markup(
        '<g class="arrow {}"><path d="M{} C{}"/><polygon points="{}"/>'
        '<text x="{}" y="{}">{}</text></g>'
    ).format(
        *(style + " dashed" * shape["dashed"], first, " ".join(rest), head),
        *(*shape["text_at"], shape["text"]),
    )


def panel(step: dict[str, Any], ending: str) -> Markup:
    rows = list(rows_of(step))
    if len(rows) > MOST_ROWS:
        rows[MOST_ROWS - 2 : -1] = [("", "…")]
    row = Markup("<b>{}</b><span>{}</span>")
    body = Markup("").join(row.format(*each) for each in rows)
    last = Markup('<p class="ending">{}</p>').format(ending) if ending else ""
    return Markup('<div class="panel"><h3>{}</h3><div>{}</div>{}</div>').format(
        step["label"], body, last
    )


def rows_of(step: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The state's changes are told only where they are not just what was written."""
    told = [line for _, lines in step["nodes"] for line in lines]
    changes = [line for line in step["state"] if f"wrote {line}" not in told]
    if step["label"] == "start":
        changes = changes or ["empty"]
    state = [("(state)", changes)] if changes != ["nothing"] else []
    entries = [*state, *step["nodes"]] if step["label"] == "start" else [*step["nodes"], *state]
    for name, lines in entries:
        for index, line in enumerate(lines):
            yield "" if index else name, line
