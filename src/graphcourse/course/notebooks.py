"""Builds each page's notebook from its script, and tells when a stored one is stale."""

import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

import jupytext  # type: ignore[import-untyped]
import nbformat
from nbformat import NotebookNode

from graphcourse.course.contents import (
    contents_markdown,
    exercises_code,
    exercises_markdown,
    footer_markdown,
)
from graphcourse.course.learner_copy import write_whole
from graphcourse.course.manifest import CONTENTS, Course, CourseError, Page
from graphcourse.course.pictures import without_pictures
from graphcourse.course.quiz import load_quiz, question_markdown

# Without this option jupytext turns a comment such as "# why?" into an IPython command.
SCRIPT_FORMAT = {"extension": ".py", "format_name": "percent", "comment_magics": False}
TEACHING = "teaching"
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


class BuildError(Exception):
    """A script cannot become a notebook. The message names the cell."""


def build_page(course: Course, page: Page, *, force: bool = False) -> str:
    """Writes the page's notebook and says what that took."""
    path = course.root / page.notebook
    notebook, stored = assemble(course, page), read_stored(path)
    reusable = stored if stored and not force and has_outputs_for(notebook, stored) else None
    if reusable and write(path, with_outputs(notebook, reusable)):
        return "updated, with the stored outputs"
    ran = run(course, page)
    if reusable and without_pictures(results(ran)) == without_pictures(results(reusable)):
        return "ran, same output (--force also renews the pictures)"
    write(path, with_outputs(notebook, ran))
    return "ran"


def why_stale(course: Course, page: Page) -> str | None:
    """Why the page needs building, if it does. Runs nothing."""
    path = course.root / page.notebook
    notebook, stored = assemble(course, page), read_stored(path)
    if not stored:
        return "unreadable" if path.exists() else "not built yet"
    if sources(stored) != sources(notebook):
        return "its code differs from the script"
    if not has_outputs_for(notebook, stored):
        return "its outputs are not the ones that were built"
    if not holds(path, with_outputs(notebook, stored)):
        return "its text, questions, links or metadata are out of date"
    return None


def build_contents(course: Course) -> None:
    write(course.root / CONTENTS, contents_notebook(course))


def contents_is_stale(course: Course) -> bool:
    return not holds(course.root / CONTENTS, contents_notebook(course))


def contents_notebook(course: Course) -> NotebookNode:
    return new_notebook([new_cell("markdown", text) for text in contents_markdown(course)])


def assemble(course: Course, page: Page) -> NotebookNode:
    """The script's cells, the questions, the exercises and the footer, with no outputs yet."""
    cells, chapter = [], course.chapters[page.chapter - 1]
    for cell in script_cells(course, page):
        tags = cell.metadata.get("tags", [])
        cells.append(new_cell(cell.cell_type, cell.source, tags))
        if "quiz" in tags:
            if page != chapter.page:
                raise CourseError(f"{page.script} has a cell tagged quiz, but is not a chapter.")
            cells += [
                new_cell("markdown", question_markdown(number, question), ["question"])
                for number, question in enumerate(load_quiz(course.root / chapter.quiz), start=1)
            ]
    if page == chapter.page and chapter.exercises:
        cells.append(new_cell("markdown", exercises_markdown(course, chapter), ["exercises"]))
        cells.append(new_cell("code", exercises_code(chapter), ["exercises"]))
    cells.append(new_cell("markdown", footer_markdown(course, page), ["navigation"]))
    return new_notebook(cells)


def script_cells(course: Course, page: Page) -> list[NotebookNode]:
    """Without the teaching cell, which is for instructors."""
    cells = all_script_cells(course, page)
    return [cell for cell in cells if TEACHING not in cell.metadata.get("tags", ())]


def all_script_cells(course: Course, page: Page) -> list[NotebookNode]:
    try:
        text = (course.root / page.script).read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise CourseError(f"Cannot read {page.script}: {error}") from error
    return [cell for cell in jupytext.reads(text, dict(SCRIPT_FORMAT)).cells if cell.source.strip()]


def run(course: Course, page: Page) -> NotebookNode:
    from graphcourse.course.execution import execute  # slow, and often not needed

    script, notebook = course.root / page.script, assemble(course, page)
    if fault := execute(notebook, script.parent):
        raise BuildError(f"{page.script}: {fault}")
    return notebook


def new_cell(kind: str, source: str, tags: list[str] | None = None) -> dict[str, Any]:
    cell = {"cell_type": kind, "source": source, "metadata": {"tags": tags} if tags else {}}
    return cell | {"outputs": [], "execution_count": None} if kind == "code" else cell


def new_notebook(cells: list[dict[str, Any]]) -> NotebookNode:
    seen: Counter[str] = Counter()
    for cell in cells:  # ids follow the text, so that adding a cell renames no other
        seen[cell["source"]] += 1
        cell["id"] = digest([cell["source"], seen[cell["source"]]])[:8]
    notebook: NotebookNode = nbformat.from_dict(  # type: ignore[no-untyped-call]
        {"cells": cells, "metadata": METADATA, "nbformat": 4, "nbformat_minor": 5}
    )
    return notebook


def with_outputs(notebook: NotebookNode, ran: NotebookNode) -> NotebookNode:
    pairs = zip(code_cells(notebook), code_cells(ran), strict=True)
    for count, (cell, executed) in enumerate(pairs, start=1):
        cell.outputs, cell.execution_count = executed.outputs, count
    notebook.metadata["graphcourse"] = {"outputs": digest(results(notebook))}
    return notebook


def has_outputs_for(notebook: NotebookNode, stored: NotebookNode) -> bool:
    """The digest stops outputs that were edited, cleared or saved in Jupyter being reused."""
    untouched = stored.metadata.get("graphcourse") == {"outputs": digest(results(stored))}
    return untouched and sources(stored) == sources(notebook)


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def sources(notebook: NotebookNode) -> list[str]:
    return [cell.source for cell in code_cells(notebook)]


def results(notebook: NotebookNode) -> list[Any]:
    return [[cell.source, cell.get("outputs")] for cell in code_cells(notebook)]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def read_stored(path: Path) -> NotebookNode | None:
    try:
        text = path.read_text(encoding="utf-8")
        notebook: NotebookNode = nbformat.v4.reads(text)  # type: ignore[no-untyped-call]
        results(notebook)
    except (OSError, ValueError, AttributeError, TypeError):  # missing, or a merge conflict, say
        return None
    return notebook


def as_text(notebook: NotebookNode) -> str:
    return f"{nbformat.v4.writes(notebook)}\n"  # type: ignore[no-untyped-call]


def holds(path: Path, notebook: NotebookNode) -> bool:
    return path.exists() and path.read_text("utf-8", errors="replace") == as_text(notebook)


def write(path: Path, notebook: NotebookNode) -> bool:
    """Whether the file changed. An interrupted write leaves the old notebook whole."""
    if holds(path, notebook):
        return False
    try:
        write_whole(path, as_text(notebook).encode())
    except OSError as error:
        raise CourseError(f"Cannot write {path}: {error.strerror}.") from error
    return True
