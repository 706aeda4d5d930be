"""A file of the course in the reader's language: the same code and outputs, with other prose."""

import json
from functools import partial
from typing import Any

from graphcourse.course.contents import contents_markdown, exercises_markdown, footer_markdown
from graphcourse.course.exercises import translator
from graphcourse.course.manifest import CONTENTS, Course, Page
from graphcourse.course.quiz import chapter_quiz, question_markdown
from graphcourse.language import ENGLISH, current, tr
from graphcourse.language.scripts import rewrite_exercise, rewrite_lesson


def in_language(course: Course, path: str, data: bytes) -> bytes:
    """`data` is the English of one of a learner's files."""
    if current() == ENGLISH:
        return data
    text = data.decode("utf-8-sig").replace("\r\n", "\n")
    if path.endswith(".ipynb"):
        notebook = json.loads(text)
        if path == CONTENTS:
            for cell, source in zip(notebook["cells"], contents_markdown(course), strict=False):
                cell["source"] = source
        else:
            translate_cells(course, course.find(path), notebook["cells"])
        return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()
    if path in (page.script for page in course.pages):
        return rewrite_lesson(text, partial(tr, source=path, root=course.root)).encode()
    return rewrite_exercise(text, translator(course, course.find_exercise(path))).encode()


def translate_cells(course: Course, page: Page, cells: list[Any]) -> None:
    """The cells that the builder made are made again, and the rest are looked up."""
    chapter = course.chapters[page.chapter - 1]
    questions = enumerate(chapter_quiz(course, chapter) if page == chapter.page else [], start=1)
    for cell in cells:
        tags = cell["metadata"].get("tags", ())
        if cell["cell_type"] != "markdown":
            continue
        if "question" in tags:
            if numbered := next(questions, None):
                cell["source"] = question_markdown(*numbered)
        elif "exercises" in tags:
            cell["source"] = exercises_markdown(course, chapter)
        elif "navigation" in tags:
            cell["source"] = footer_markdown(course, page)
        else:
            cell["source"] = tr("".join(cell["source"]), page.script, course.root)
