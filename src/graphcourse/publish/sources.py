"""The one way in which the site and the slides read a page."""

from nbformat import NotebookNode

from graphcourse.course.editions import translate_cells
from graphcourse.course.manifest import Course, CourseError, Page
from graphcourse.course.notebooks import assemble, has_outputs_for, read_stored, with_outputs


def read_page(course: Course, page: Page) -> NotebookNode:
    """In the reader's language."""
    notebook = read_english_page(course, page)
    translate_cells(course, page, notebook.cells)
    return notebook


def read_english_page(course: Course, page: Page) -> NotebookNode:
    """The script's present text, with the outputs that were built from the same code."""
    notebook, stored = assemble(course, page), read_stored(course.root / page.notebook)
    if not (stored and has_outputs_for(notebook, stored)):
        raise CourseError(
            f"{page.notebook} does not hold the outputs of {page.script}. "
            "Run `python start.py build` first."
        )
    return with_outputs(notebook, stored)
