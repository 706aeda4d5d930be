"""Puts the site together: the themed pages, the cheat sheet and the slides."""

import re
import tempfile
from html import escape
from pathlib import Path

from graphcourse.course.extras import require_extra
from graphcourse.course.manifest import Course
from graphcourse.language import current, tr
from graphcourse.publish.cheat_sheet import cheat_sheet_html
from graphcourse.publish.site import words
from graphcourse.publish.site.addresses import CHEAT_SHEET, SLIDES, page_url
from graphcourse.publish.site.contents import site_tree
from graphcourse.publish.site.markup import Markup, plain_text
from graphcourse.publish.site.theme import run_zensical
from graphcourse.publish.site.tree import SitePage
from graphcourse.publish.slides import write_decks


def write_site(course: Course, folder: Path) -> None:
    """Fills an empty folder."""
    require_extra("site")
    write_decks(course, course.chapters, folder / SLIDES)
    sheet = cheat_sheet_html(course, page_url)
    with tempfile.TemporaryDirectory(prefix="graphcourse-") as name:
        sources = Path(name, "pages")
        sources.mkdir()
        tree = site_tree(course, Markup(course, sources), stand_in_for(sheet) if sheet else None)
        run_zensical(tree, sources, folder, current())
    if sheet:
        (folder / CHEAT_SHEET).write_text(sheet, encoding="utf-8")


def stand_in_for(sheet: str) -> SitePage:
    """Puts the sheet's words into the search. The sheet itself then takes this page's place."""
    text = plain_text(re.sub(r"<(head|style|script)\b.*?</\1>", "", sheet, flags=re.DOTALL))
    html = f"<h1>{escape(tr(words.CHEAT_SHEET))}</h1>\n<p>{escape(text)}</p>"
    return SitePage(tr(words.CHEAT_SHEET), CHEAT_SHEET, html)
