"""Which pages the site has, and in what order."""

import re
from html import escape

from graphcourse.course.guide import guide_markdown
from graphcourse.course.manifest import Chapter, Course, CourseError
from graphcourse.language import tr
from graphcourse.publish.glossary import glossary_markdown
from graphcourse.publish.site import addresses, words
from graphcourse.publish.site.addresses import exercises_url, page_url
from graphcourse.publish.site.exercises import exercises_html
from graphcourse.publish.site.lessons import lesson_html
from graphcourse.publish.site.markup import Markup, link, listed, plain_text
from graphcourse.publish.site.tree import Section, SitePage
from graphcourse.publish.site.troubleshooting import troubleshooting_pages


def site_tree(
    course: Course, markup: Markup, cheat_sheet: SitePage | None
) -> list[SitePage | Section]:
    chapters = [chapter_pages(course, chapter, markup) for chapter in course.chapters]
    exercises = [
        SitePage(numbered(course, each), exercises_url(each), exercises_html(course, each, markup))
        for each in course.chapters
        if each.exercises
    ]
    glossary = glossary_markdown(course, lambda page: f"../{page.notebook}")
    terms = SitePage(tr(words.GLOSSARY), addresses.GLOSSARY, markup.prose(glossary))
    reference = [page for page in (terms, cheat_sheet) if page and page.html]
    guide = SitePage(
        tr(words.TEACHING_GUIDE), addresses.GUIDE, markup.prose(guide_markdown(course))
    )
    slides = SitePage(tr(words.SLIDES), addresses.slides_url(course))
    teaching = [guide, slides] if guide.html else [slides]
    troubleshooting = troubleshooting_pages(course, markup)
    sections = [
        Section(tr(words.EXERCISES), exercises),
        Section(tr(words.REFERENCE), reference),
        Section(tr(words.TROUBLESHOOTING), troubleshooting),
        Section(tr(words.FOR_INSTRUCTORS), teaching),
        Section(tr(words.MANUAL), manual_pages(course, markup)),
    ]
    home = home_page(course, markup, [*reference, troubleshooting[0], *teaching])
    return [home, *chapters, *(section for section in sections if section.items)]


def numbered(course: Course, chapter: Chapter) -> str:
    return words.NUMBERED_TITLE.format(number=chapter.number, title=course.title(chapter.page))


def chapter_pages(course: Course, chapter: Chapter, markup: Markup) -> SitePage | Section:
    title, url = numbered(course, chapter), page_url(chapter.page)
    html = lesson_html(course, chapter.page, markup)
    if not chapter.lessons:
        return SitePage(title, url, html)
    lessons = [
        SitePage(course.title(page), page_url(page), lesson_html(course, page, markup))
        for page in chapter.lessons
    ]
    own = SitePage(tr(words.CHAPTER).format(number=chapter.number), url, html)
    return Section(title, [own, *lessons])


def home_page(course: Course, markup: Markup, others: list[SitePage]) -> SitePage:
    chapters = [
        f"<strong>{link(course.title(chapter.page), page_url(chapter.page))}</strong>\n"
        + listed([link(course.title(page), page_url(page)) for page in chapter.lessons])
        for chapter in course.chapters
    ]
    parts = [
        markup.prose(f"# {tr(words.SITE_NAME)}\n\n{tr(words.WELCOME)}"),
        f"<p>{' · '.join(link(page.title, page.url) for page in others)}</p>",
        f"<h2>{escape(tr(words.CONTENTS))}</h2>",
        f'<div class="contents" data-search-exclude>{listed(chapters, "ol")}</div>',
    ]
    return SitePage(tr(words.HOME), addresses.HOME, "\n".join(parts))


def manual_pages(course: Course, markup: Markup) -> list[SitePage]:
    pages = []
    for path, url in addresses.manual_urls(course).items():
        try:
            html = markup.prose((course.root / path).read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise CourseError(f"Cannot read {path}: {error}") from error
        heading = re.search("<h1>(.*?)</h1>", html)
        pages.append(SitePage(plain_text(heading[1]) if heading else path, url, html))
    return sorted(pages, key=lambda page: page.title)
