"""Reads a page's teaching cell: what to expect in class, and the plan of its slides."""

import tomllib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from graphcourse.course.manifest import Course, CourseError, Page
from graphcourse.course.notebooks import TEACHING, all_script_cells
from graphcourse.course.quiz import check_table
from graphcourse.language import tr


@dataclass(frozen=True)
class SlidePlan:
    """`code` and `output` pick parts of the cell by their text. None takes all of it."""

    title: str
    cell: str
    code: list[str] | None = None
    output: list[str] | None = None
    note: str = ""


@dataclass(frozen=True)
class Teaching:
    expect: str = ""  # a misconception
    demo: str = ""
    slides: tuple[SlidePlan, ...] = ()


def load_teaching(course: Course, page: Page) -> Teaching:
    cells = all_script_cells(course, page)
    text = "\n".join(cell.source for cell in cells if TEACHING in cell.metadata.get("tags", ()))
    try:
        data = tomllib.loads(text)
        check_table(data, required={}, optional={"expect": str, "demo": str, "slide": list})
        slides = tuple(map(parse_slide, data.get("slide", ())))
    except ValueError as error:
        raise CourseError(f"{page.script}, the teaching cell: {error}") from error
    say = partial(tr, source=page.script, root=course.root)
    expect, demo = (say(one_line(data.get(key, ""))) for key in ("expect", "demo"))
    slides = tuple(replace(slide, title=say(slide.title), note=say(slide.note)) for slide in slides)
    return Teaching(expect, demo, slides)


def parse_slide(table: Any) -> SlidePlan:
    check_table(table, {"title": str, "cell": str}, {"code": list, "output": list, "note": str})
    picks = [*table.get("code", ()), *table.get("output", ())]
    if not all(isinstance(pick, str) and pick.strip() for pick in picks):
        raise ValueError(f"'code' and 'output' of {table['title']!r} must be lists of texts.")
    prose = {key: one_line(table[key]) for key in ("title", "note") if key in table}
    return SlidePlan(**table | prose)


def one_line(text: str) -> str:
    return " ".join(text.split())
