"""The cheat sheet: one printable page, whose code is taken from the lessons."""

import re
import tomllib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from graphcourse.course.manifest import CHEAT_SHEET, Course, CourseError, Page
from graphcourse.course.notebooks import script_cells
from graphcourse.course.quiz import check_table
from graphcourse.language import current, tr
from graphcourse.publish.excerpts import excerpt

WIDTH = 55  # characters in a printed column

TITLE = "LangGraph cheat sheet"
SUBTITLE = "The code is taken from the lessons. A red bar marks a trap."
BACK = "Back to the course"
CHAPTER = "ch. {number}"

Table = dict[str, Any]


def load_groups(course: Course) -> list[Table]:
    try:
        data = tomllib.loads(course.optional_text(CHEAT_SHEET))
        check_table(data, {}, {"group": list})
        groups: list[Table] = data.get("group", [])
        for group in groups:
            check_table(group, {"title": str, "entry": list}, {"traps": list, "table": list})
            if "traps" in group:
                check_texts(group["traps"])
            for row in group.get("table", ()):
                check_texts(row)
            for entry in group["entry"]:
                check_table(entry, {"label": str, "lesson": str, "picks": list}, {"cell": str})
                check_texts(entry["picks"])
    except ValueError as error:
        raise CourseError(f"{CHEAT_SHEET}: {error}") from error
    return groups


def check_texts(texts: object) -> None:
    items = texts if isinstance(texts, list) else []
    if not (items and all(isinstance(text, str) and text.strip() for text in items)):
        raise ValueError(f"expected a list of texts, not {texts!r}.")


def cheat_sheet_html(course: Course, link_to: Callable[[Page], str]) -> str:
    """Empty for a course that has no cheat sheet."""
    groups = [
        group | {"entry": [filled(course, entry, link_to) for entry in group["entry"]]}
        for group in load_groups(course)
    ]
    if not groups:
        return ""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["prose"] = lambda text: prose(tr(text, CHEAT_SHEET, course.root))
    template = (files("graphcourse.publish") / "cheat_sheet.html.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        groups=groups, language=current(), title=tr(TITLE), subtitle=tr(SUBTITLE), back=tr(BACK)
    )


def filled(course: Course, entry: Table, link_to: Callable[[Page], str]) -> Table:
    try:
        page = course.find(entry["lesson"])
        code = code_of(course, page, entry)
    except CourseError as error:
        raise CourseError(
            f"{CHEAT_SHEET}, {entry['label']!r} from {entry['lesson']}: {error}"
        ) from error
    coloured = highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))
    return {
        "label": entry["label"],
        "url": link_to(page),
        "title": course.title(page),
        "chapter": tr(CHAPTER).format(number=page.chapter),
        "lines": [Markup(line) for line in coloured.splitlines() if line.strip()],
    }


def code_of(course: Course, page: Page, entry: Table) -> str:
    """Picks are looked for backwards, from the first cell that contains `cell` or from the end."""
    cells = [cell.source for cell in script_cells(course, page) if cell.cell_type == "code"]
    if wanted := entry.get("cell"):
        last = next((index for index, cell in enumerate(cells) if wanted in cell), None)
        if last is None:
            raise CourseError(f"no code cell contains {wanted!r}")
        cells = cells[: last + 1]
    return excerpt(cells, entry["picks"], WIDTH)


def prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
