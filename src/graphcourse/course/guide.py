"""Builds docs/teaching.md from the hand-written guide and the pages' teaching cells."""

import re
from textwrap import TextWrapper

from graphcourse.course.manifest import GUIDE, Chapter, Course
from graphcourse.course.teaching import load_teaching
from graphcourse.language import tr

PAGE = "docs/teaching.md"

BUILT_FROM = "<!-- Built from {source} and the pages' teaching cells. Edit those. -->"
NOTES = "Notes for each chapter"
CHAPTER = "Chapter {number}: {title}"
EXPECT = "Misconceptions to expect"
DEMO = "What to demonstrate"

ITEM = TextWrapper(100, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def guide_markdown(course: Course) -> str:
    """Links are relative to docs/."""
    parts = [text] if (text := load_guide(course)) else []
    if notes := [part for chapter in course.chapters for part in chapter_notes(course, chapter)]:
        parts += [f"## {tr(NOTES)}", *notes]
    return "\n\n".join(parts) + "\n"


def load_guide(course: Course) -> str:
    parts = sections(course.optional_text(GUIDE))
    return "\n\n".join(tr(part, GUIDE, course.root) for part in parts)


def sections(text: str) -> list[str]:
    return re.split(r"\n\n(?=#+ )", text.strip())


def chapter_notes(course: Course, chapter: Chapter) -> list[str]:
    items: dict[str, list[str]] = {tr(EXPECT): [], tr(DEMO): []}
    for page in (chapter.page, *chapter.lessons):
        teaching = load_teaching(course, page)
        for heading, text in zip(items, (teaching.expect, teaching.demo), strict=True):
            if text:
                link = f"[{course.title(page)}](../{page.notebook})"
                items[heading].append(ITEM.fill(f"- {link}: {text}"))
    lists = [f"**{heading}**\n\n" + "\n".join(lines) for heading, lines in items.items() if lines]
    title = tr(CHAPTER).format(number=chapter.number, title=course.title(chapter.page))
    return [f"### {title}", *lists] if lists else []


def _wanted(course: Course) -> str:
    return f"{guide_markdown(course)}\n{BUILT_FROM.format(source=GUIDE)}\n"


def is_stale(course: Course) -> bool:
    """A course that has no hand-written guide, such as an instructor's own, is not given one."""
    return bool(load_guide(course)) and course.optional_text(PAGE) != _wanted(course)


def build(course: Course) -> None:
    path = course.root / PAGE
    path.parent.mkdir(exist_ok=True)
    path.write_text(_wanted(course), encoding="utf-8", newline="\n")
