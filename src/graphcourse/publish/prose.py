"""Finds the parts of a lesson's Markdown that have a fixed place, and renders them."""

import re

from markdown_it import MarkdownIt

from graphcourse.language import tr

_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
for _rule in ("link_open", "link_close"):  # a deck stands alone
    _markdown.add_render_rule(_rule, lambda *_: "")


def render(text: str) -> str:
    return str(_markdown.render(text))


def render_inline(text: str) -> str:
    return str(_markdown.renderInline(text))


def prediction(text: str) -> str:
    """From the mark to the end of the cell, or nothing."""
    asked = text.partition(tr("**Predict:**"))[2].strip()
    return asked[:1].upper() + asked[1:]


def paragraph(text: str, start: str) -> str:
    return next((part for part in text.split("\n\n") if part.startswith(start)), "")


def section(text: str, heading: str) -> str:
    found = re.search(rf"^{re.escape(heading)}$(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)
    return found[1].strip() if found else ""


def before_heading(text: str) -> str:
    ends = "^#+ |^" + re.escape(tr("**Predict:**"))
    return re.split(ends, text, maxsplit=1, flags=re.MULTILINE)[0].strip()


def problem(text: str) -> tuple[str, str]:
    """The story that a page opens with, and its question in bold."""
    for part in text.split("\n\n"):
        if found := re.search(r"\*\*([^*]+[?？])\*\*", part):
            return part[: found.start()].strip(), found[1]
    return "", ""


def first_block(text: str) -> str:
    """The first table, list or fenced code."""
    kinds = ("table_open", "bullet_list_open", "ordered_list_open", "fence")
    spans = (token.map for token in _markdown.parse(text) if token.type in kinds and token.map)
    start, end = next(spans, (0, 0))
    return "\n".join(text.split("\n")[start:end]).strip()


def points(text: str) -> list[str]:
    return re.split(r"^- ", first_block(text), flags=re.MULTILINE)[1:]
