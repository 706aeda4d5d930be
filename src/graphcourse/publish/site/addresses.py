"""Where each file of the course is on the site. All pages lie in one folder."""

import posixpath
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from graphcourse.course.manifest import CONTENTS, Chapter, Course, Page

HOME = "index.html"
GLOSSARY = "glossary.html"
CHEAT_SHEET = "cheat-sheet.html"
GUIDE = "teaching.html"
TROUBLESHOOTING = "troubleshooting.html"
SLIDES = "slides"
DOCS = "docs"
# The site makes these itself, so that they are there even where docs/ is not.
GENERATED = {f"{DOCS}/{Path(url).stem}.md": url for url in (GLOSSARY, GUIDE, TROUBLESHOOTING)}


def page_url(page: Page) -> str:
    return f"{page.name}.html"


def exercises_url(chapter: Chapter) -> str:
    return f"exercises-{chapter.page.name}.html"


def deck_url(chapter: Chapter) -> str:
    return f"{SLIDES}/{chapter.page.name}.html"


def slides_url(course: Course) -> str:
    """A single deck has no index."""
    return deck_url(course.chapters[0]) if len(course.chapters) == 1 else f"{SLIDES}/index.html"


def manual_urls(course: Course) -> dict[str, str]:
    names = sorted(path.stem for path in (course.root / DOCS).glob("*.md"))
    urls = {f"{DOCS}/{name}.md": f"manual-{name}.html" for name in names}
    return {path: url for path, url in urls.items() if path not in GENERATED}


def slug(heading: str) -> str:
    """GitHub's anchor for a heading. Given Jupyter's anchor, it returns the same."""
    return re.sub(r"[^\w-]", "", heading.strip().lower().replace(" ", "-"))


class Addresses:
    def __init__(self, course: Course) -> None:
        self.urls = {CONTENTS: HOME, **GENERATED, **manual_urls(course)}
        for page in course.pages:
            self.urls[page.notebook] = self.urls[page.script] = page_url(page)
        for chapter in course.chapters:
            for exercise in chapter.exercises:
                self.urls[exercise.path] = f"{exercises_url(chapter)}#{exercise.name}"

    def resolve(self, link: str, folder: str) -> str | None:
        """The address for a link written in `folder`, or None if the site lacks that file."""
        parts = urlsplit(link)
        if parts.scheme or parts.netloc:
            return link
        anchor = f"#{slug(unquote(parts.fragment))}" if parts.fragment else ""
        if not parts.path:
            return anchor
        url = self.urls.get(posixpath.normpath(posixpath.join(folder, unquote(parts.path))))
        return url and url + anchor
