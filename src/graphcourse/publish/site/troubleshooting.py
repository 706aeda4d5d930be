"""The clinic's catalogue as an index and a page for each kind: whole, it is slow on a phone."""

import re

from graphcourse.clinic.entries import KINDS
from graphcourse.clinic.page import troubleshooting_page
from graphcourse.course.manifest import Course
from graphcourse.language import tr
from graphcourse.publish.site import words
from graphcourse.publish.site.addresses import TROUBLESHOOTING, slug
from graphcourse.publish.site.markup import Markup, link, listed, plain_text
from graphcourse.publish.site.tree import SitePage


def troubleshooting_pages(course: Course, markup: Markup) -> list[SitePage]:
    links = {page.name: f"[{course.title(page)}](../{page.notebook})" for page in course.pages}
    whole = markup.prose(troubleshooting_page(lambda name: links.get(name, f"`{name}`")))
    note = markup.prose(tr(words.TROUBLESHOOTING_EXAMPLES))
    pages = []
    for kind, section in zip(KINDS, whole.split("<h2>")[1:], strict=True):
        title, _, entries = section.partition("</h2>")
        html = f"<h1>{title}</h1>\n{note}" + re.sub("<(/?)h3>", r"<\1h2>", entries)
        pages.append(SitePage(plain_text(title), f"troubleshooting-{kind}.html", html))
    # The ids let a link to a part of docs/troubleshooting.md land on that part's line here.
    kinds = [f'<span id="{slug(page.title)}">{link(page.title, page.url)}</span>' for page in pages]
    intro = markup.prose(f"# {tr(words.TROUBLESHOOTING)}\n\n{tr(words.TROUBLESHOOTING_INTRO)}")
    return [SitePage(tr(words.TROUBLESHOOTING), TROUBLESHOOTING, intro + listed(kinds)), *pages]
