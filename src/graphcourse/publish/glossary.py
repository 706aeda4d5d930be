"""The glossary: each term with its meaning, and a link to the page that explains it."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass

from graphcourse.course.manifest import GLOSSARY, Course, CourseError, Page
from graphcourse.course.notebooks import script_cells
from graphcourse.course.quiz import check_table
from graphcourse.course.teaching import one_line
from graphcourse.language import tr

TITLE = "Glossary"
INTRODUCTION = "Each term links to the page that explains it."
ENTRY = "**{term}**: {meaning} See [{title}]({url})."


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str
    bold: str = ""  # how the page writes it, if not as `name`
    page: str = ""  # where to look, if the first page has it in another sense


def load_terms(course: Course) -> list[Term]:
    try:
        data = tomllib.loads(course.optional_text(GLOSSARY))
    except ValueError as error:
        raise CourseError(f"{GLOSSARY}: {error}") from error
    for name, table in data.items():
        try:
            check_table(table, {"meaning": str}, {"bold": str, "page": str})
        except ValueError as error:
            raise CourseError(f"{GLOSSARY}, {name!r}: {error}") from error
    return [Term(name, **table) for name, table in data.items()]


def glossary_markdown(course: Course, link_to: Callable[[Page], str]) -> str:
    """Empty for a course that has no glossary."""
    terms = sorted(load_terms(course), key=lambda term: term.name.casefold())
    if not terms:
        return ""
    bold = {page: bold_phrases(course, page) for page in course.pages}
    parts, initial = [f"# {tr(TITLE)}", tr(INTRODUCTION)], ""
    for term in terms:
        if term.name[:1].upper() != initial:
            initial = term.name[:1].upper()
            parts.append(f"## {initial}")
        page = explaining_page(course, term, bold)
        name, meaning = (tr(one_line(t), GLOSSARY, course.root) for t in (term.name, term.meaning))
        if name != term.name:  # the order is that of the English, which the libraries use
            name = f"{term.name} {name}"
        title, url = course.title(page), link_to(page)
        parts.append(tr(ENTRY).format(term=name, meaning=meaning, title=title, url=url))
    return "\n\n".join(parts) + "\n"


def bold_phrases(course: Course, page: Page) -> set[str]:
    prose = [cell.source for cell in script_cells(course, page) if cell.cell_type == "markdown"]
    # Code is matched first, so that the stars in `**options` open nothing.
    pattern = r"`+[^`]*`+|\*\*(.+?)\*\*"
    return {plain(found) for text in prose for found in re.findall(pattern, one_line(text))} - {""}


def plain(phrase: str) -> str:
    return phrase.replace("`", "").casefold()


def explaining_page(course: Course, term: Term, bold: dict[Page, set[str]]) -> Page:
    word = plain(term.bold or term.name)
    forms = {word, f"{word}s", f"{word}es", re.sub("y$", "ies", word)}
    try:
        pages = [course.find(term.page)] if term.page else course.pages
    except CourseError as error:
        raise CourseError(f"{GLOSSARY}, {term.name!r}: {error}") from error
    for page in pages:
        if forms & bold[page]:
            return page
    where = f"{term.page} does not have" if term.page else "no page has"
    raise CourseError(
        f"{GLOSSARY}, {term.name!r}: {where} **{term.bold or term.name}** in bold. "
        "Explain the term in a lesson, correct its `bold` or `page`, or remove it."
    )
