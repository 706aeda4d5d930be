"""The Markdown that leads through the course: the contents page, exercises and footers."""

import posixpath
import re

from graphcourse.course import exercises
from graphcourse.course.manifest import CONTENTS, Chapter, Course, Page
from graphcourse.language import tr

WELCOME = """\
# LangGraph, step by step

Welcome. This course teaches how a LangGraph program decides what runs next, by building the
support desk of a small online shop. It runs on your own computer and needs no key, account or
network.

Start with the first chapter below. Each chapter works through one problem and then sends you to
its lessons, and each page ends with a link to the next.

## How to run a page

A page is a notebook: text, and boxes of code called **cells**.

- Click a cell and press **Shift+Enter** to run it and move on. Go from top to bottom, because a
  cell uses what the earlier ones defined.
- At **Predict**, decide on your answer before you look at the output below.
- Change the code and run it again. If things get muddled, choose
  **Kernel > Restart Kernel and Run All Cells**."""

EXERCISES = """\
## Exercises

Open a file, do the task at its top and save it. Then run the cell below to check your work.

{links}

To work on one, run the cell below once, and then any of these in a new cell:

| To | Run |
|---|---|
| Run the file and look at what it does | `%run {path}` |
| Check it alone | `exercise("{name}")` |
| Get the next hint | `exercise("{name}", hint=True)` |
| See the solution | `exercise("{name}", solution=True)` |
| Start again, keeping a backup | `exercise("{name}", reset=True)` |"""


def contents_markdown(course: Course) -> list[str]:
    """The cells of the contents page."""
    cells = [tr(WELCOME)]
    for chapter in course.chapters:
        title = re.sub(r"^(Chapter )?\d+[.:] ", "", title_of(course, chapter.page))
        read = f"[{tr(f'Read chapter {chapter.number}')}]({chapter.page.notebook})"
        lines = [
            f"## {chapter.number}. {title}",
            "",
            tr(f"{read}, then its lessons:\n") if chapter.lessons else f"{read}.",
        ]
        lines += [
            f"{number}. {link(course, lesson, '.')} (`{lesson.name}`)"
            for number, lesson in enumerate(chapter.lessons, start=1)
        ]
        cells.append("\n".join(lines))
    return cells


def exercises_markdown(course: Course, chapter: Chapter) -> str:
    folder = posixpath.dirname(chapter.page.script)
    paths = [posixpath.relpath(exercise.path, folder) for exercise in chapter.exercises]
    links = [
        f"{number}. [{exercises.title(course, exercise)}]({path}) (`{exercise.name}`)"
        for number, (exercise, path) in enumerate(zip(chapter.exercises, paths, strict=True), 1)
    ]
    return tr(EXERCISES).format(
        links="\n".join(links), path=paths[0], name=chapter.exercises[0].name
    )


def exercises_code(chapter: Chapter) -> str:
    return f"from graphcourse import check_exercises, exercise\n\ncheck_exercises({chapter.number})"


def footer_markdown(course: Course, page: Page) -> str:
    pages, folder = course.pages, posixpath.dirname(page.script)
    place = pages.index(page)
    links = [f"[{tr('Contents')}]({posixpath.relpath(CONTENTS, folder)})"]
    if place > 0:
        links.insert(0, tr(f"Previous: {link(course, pages[place - 1], folder)}"))
    chapter = course.chapters[page.chapter - 1]
    if page in chapter.lessons[-1:]:
        review = posixpath.relpath(chapter.page.notebook, folder)
        links.append(f"[{tr(f'Back to chapter {chapter.number} for its questions')}]({review})")
    if place + 1 < len(pages):
        links.append(tr(f"Next: {link(course, pages[place + 1], folder)}"))
    return "---\n\n" + " · ".join(links)


def link(course: Course, page: Page, folder: str) -> str:
    return f"[{title_of(course, page)}]({posixpath.relpath(page.notebook, folder)})"


def title_of(course: Course, page: Page) -> str:
    """A page that is listed but not yet written must not stop its neighbours from building."""
    return course.title(page) if (course.root / page.script).exists() else page.name
