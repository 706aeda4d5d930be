"""The slides of a chapter, in order: its problem, its lessons, and what to take away."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from math import ceil

from nbformat import NotebookNode

from graphcourse.course import exercises
from graphcourse.course.editions import translate_cells
from graphcourse.course.manifest import Chapter, Course, CourseError, Page
from graphcourse.course.quiz import chapter_quiz
from graphcourse.course.teaching import load_teaching
from graphcourse.language import tr
from graphcourse.publish import prose
from graphcourse.publish.slides.key_cells import find_cell, slides_for
from graphcourse.publish.slides.parts import Block, Slide
from graphcourse.publish.slides.review import review_slides
from graphcourse.publish.sources import read_english_page, read_page

POINTS_ON_A_SLIDE, ROWS_ON_A_SLIDE = 4, 5


def storyboard(course: Course, chapter: Chapter) -> list[Slide]:
    title = course.title(chapter.page)
    text = all_text(read_page(course, chapter.page).cells)
    goal = prose.paragraph(text, tr("**You will learn**"))
    label = tr(f"Chapter {chapter.number}")
    welcome = text.partition("\n## ")[0]
    slides = [Slide("cover", title, [Block(prose.render(goal), 4)], welcome, label)]
    for page in (chapter.page, *chapter.lessons):
        slides += page_slides(course, page)
    ending = list(table_slides(tr("## Which to use"), text))
    ending += point_slides(tr("## Summary"), text)
    ending += review_slides(chapter_quiz(course, chapter))
    ending += exercise_slides(course, chapter)
    return slides + [replace(slide, label=f"{label} · {title}") for slide in ending]


def page_slides(course: Course, page: Page) -> list[Slide]:
    english, teaching = read_english_page(course, page).cells, load_teaching(course, page)
    cells = [copy(cell) for cell in english]
    translate_cells(course, page, cells)
    text = all_text(cells)
    story, question = prose.problem(text)
    expect = teaching.expect and tr("**Expect:** ") + teaching.expect
    demo = teaching.demo and tr("**Demonstrate:** ") + teaching.demo
    notes = "\n\n".join([story, expect, demo, f"`{page.notebook}`"])
    slides = [Slide("problem", question, [Block(prose.render(story), 5)], notes)] * bool(question)
    for plan in teaching.slides:
        try:
            slides += slides_for(plan, cells, find_cell(english, plan.cell))
        except CourseError as error:
            raise CourseError(f"{page.script}, slide {plan.title!r}: {error}.") from error
    slides += point_slides(tr("## Remember"), text, demo)
    return [replace(slide, label=course.title(page)) for slide in slides]


def all_text(cells: list[NotebookNode]) -> str:
    own = (cell for cell in cells if cell.cell_type == "markdown" and not cell.metadata.get("tags"))
    return "\n\n".join(cell.source for cell in own)


def point_slides(heading: str, text: str, more_notes: str = "") -> Iterator[Slide]:
    body = prose.section(text, heading)
    for points in evenly(prose.points(body), POINTS_ON_A_SLIDE):
        items = "".join(f'<li class="fragment">{prose.render_inline(p)}</li>' for p in points)
        notes = f"{body}\n\n{more_notes}"
        yield Slide("points", heading.lstrip("# "), [Block(f"<ul>{items}</ul>", 12)], notes)


def table_slides(heading: str, text: str) -> Iterator[Slide]:
    body = prose.section(text, heading)
    lines = prose.first_block(body).split("\n")
    for rows in evenly(lines[2:], ROWS_ON_A_SLIDE) if lines[0].startswith("|") else ():
        table = prose.render("\n".join(lines[:2] + rows))
        yield Slide("points", heading.lstrip("# "), [Block(table, 12)], body)


def exercise_slides(course: Course, chapter: Chapter) -> Iterator[Slide]:
    if chapter.exercises:
        rows = [f"1. {exercises.title(course, each)} `{each.name}`" for each in chapter.exercises]
        command = f"`python start.py exercise {chapter.exercises[0].name}`"
        how = tr(f"Open them at the end of the chapter's notebook, or run {command}")
        notes = tr("Each exercise checks itself. Ask the room to try `--hint` before `--solution`.")
        blocks = [Block(prose.render(part), 6) for part in ("\n".join(rows), how)]
        yield Slide("exercises", tr("Your turn"), blocks, notes)


def evenly(items: list[str], most: int) -> list[list[str]]:
    each = ceil(len(items) / ceil(len(items) / most)) if items else 1
    return [items[start : start + each] for start in range(0, len(items), each)]
