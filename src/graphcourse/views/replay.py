"""A run's picture and steps as data. It rides in a notebook output, and slides step through it."""

import json
from typing import Any

from graphcourse.views.layout import Arrow, Box, Point, flatten
from graphcourse.views.steps import Row

KEY = "graphcourse_replay"


def scene_of(boxes: list[Box], arrows: list[Arrow], size: Point) -> dict[str, Any]:
    """Lengths are in points, from the top left corner."""

    def place(point: Point) -> list[int]:
        return [round(point[0]), round(size[1] - point[1])]

    return {
        "size": list(map(round, size)),
        "boxes": [
            {
                "name": box.name,
                "centre": place(box.centre),
                "size": list(map(round, box.size)),
                "text_at": place(box.text_at),
                "turns": box.turns,
            }
            for box in flatten(boxes)
        ],
        "arrows": [
            {
                "curve": list(map(place, arrow.curve)),
                "tip": place(arrow.tip),
                "text": arrow.text,
                "text_at": place(arrow.text_at),
                "dashed": arrow.dashed,
                "steps": _steps_along(arrow),
            }
            for arrow in arrows
        ],
    }


def _steps_along(arrow: Arrow) -> list[int]:
    """The steps that this arrow led into. One to END counts with its node's last step."""
    left, entered = sorted(arrow.tail.turns), sorted(arrow.head.turns)
    if arrow.style != "ran":
        return []
    if arrow.head.name == "END" or not entered:
        return left[-1:] or [1]  # START has no step of its own
    if arrow.tail.name == "START" or not left:
        return entered[:1]
    at_once = [step for step in entered if step - 1 in left]
    later = [step for step in entered if step > left[0]]  # a join waits
    return at_once or later[:1] or entered[:1]


def replay_metadata(scene: dict[str, Any], rows: list[Row], ending: str) -> dict[str, str]:
    """One line of JSON, since a notebook would give each number a line of its own."""
    steps = [{"label": row.label, "nodes": row.nodes, "state": row.state} for row in rows]
    replay = {**scene, "steps": steps, "ending": ending}
    return {KEY: json.dumps(replay, separators=(",", ":"), ensure_ascii=False)}
