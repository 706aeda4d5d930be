"""`diagram`: boxes and arrows that explain an idea, and are no graph."""

from collections.abc import Iterable
from textwrap import fill

from graphcourse.views.output import Picture, present

BOX_WIDTH = 30  # characters


def diagram(arrows: Iterable[tuple[str, str, str]]) -> None:
    """Show (box, label, box) triples. A box that no arrow leaves is marked as an outcome."""
    triples = list(arrows)
    if not triples or any(isinstance(each, str) or len(each) != 3 for each in triples):
        raise ValueError('A diagram needs (box, label, box) triples. A label may be "".')
    leaving: dict[str, list[str]] = {}
    for tail, label, head in triples:
        leaving.setdefault(tail, []).append("    " + f"{label} -> {head}".strip())

    def paint() -> Picture:
        from graphcourse.views.layout import Arrow, Box
        from graphcourse.views.painting import paint_boxes  # imports matplotlib

        texts = dict.fromkeys(text for tail, _, head in triples for text in (tail, head))
        boxes = {t: Box(fill(t, BOX_WIDTH), "node" if t in leaving else "ran") for t in texts}
        lines = [Arrow(boxes[a], boxes[b], label, "end", dashed=False) for a, label, b in triples]
        return paint_boxes(list(boxes.values()), lines)

    present("\n".join(line for tail, rest in leaving.items() for line in (tail, *rest)), paint)
