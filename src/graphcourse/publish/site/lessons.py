"""The page of a chapter or a lesson."""

import posixpath

from graphcourse.course.manifest import Course, Page
from graphcourse.language import tr
from graphcourse.publish.prose import prediction
from graphcourse.publish.site import words
from graphcourse.publish.site.addresses import deck_url
from graphcourse.publish.site.exercises import exercise_list
from graphcourse.publish.site.markup import Markup, link
from graphcourse.publish.site.outputs import cell_html
from graphcourse.publish.sources import read_page

NOTEBOOK_ONLY = {"navigation", "exercises"}


def lesson_html(course: Course, page: Page, markup: Markup) -> str:
    parts, predicting = [], False
    for cell in read_page(course, page).cells:
        if NOTEBOOK_ONLY.intersection(cell.metadata.get("tags", ())):
            continue
        if cell.cell_type == "markdown":
            parts.append(markup.prose(cell.source, posixpath.dirname(page.script)))
            predicting = bool(prediction(cell.source))
        elif cell.cell_type == "code":
            parts.append(cell_html(cell, markup, fold=predicting))
            predicting = predicting and not cell.outputs  # the answer may be a cell further on
    html, chapter = "".join(parts), course.chapters[page.chapter - 1]
    if page != chapter.page:
        return html
    slides = f'<p class="slides">{link(tr(words.CHAPTER_SLIDES), deck_url(chapter))}</p>'
    return html.replace("</h1>", f"</h1>\n{slides}", 1) + exercise_list(course, chapter)
