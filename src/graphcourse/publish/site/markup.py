"""Turns Markdown and code into HTML, by CommonMark's rules as Jupyter does."""

import hashlib
import re
from collections.abc import Sequence
from html import escape, unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from graphcourse.course.manifest import Course, CourseError
from graphcourse.publish.site.addresses import DOCS, Addresses


class Markup:
    """Links are led to the site's pages, and pictures are saved under `sources`."""

    def __init__(self, course: Course, sources: Path) -> None:
        self.root, self.sources = course.root, sources
        self.addresses = Addresses(course)
        self.parser = MarkdownIt().enable(["table", "strikethrough"])
        self.parser.add_render_rule("fence", fence)

    def prose(self, text: str, folder: str = DOCS, *, allow_html: bool = True) -> str:
        """`folder` is the course's folder that the text's links start from."""
        self.parser.options["html"] = allow_html
        html: str = self.parser.render(text)

        def relink(link: re.Match[str]) -> str:
            if url := self.addresses.resolve(unescape(link[2]), folder):
                return f'<a{link[1]} href="{escape(url)}"{link[3]}>{link[4]}</a>'
            return f"<code>{re.sub('</?code>', '', link[4])}</code>"

        def copy(image: re.Match[str]) -> str:
            return f'{image[1]}{escape(self.copy_picture(unescape(image[2]), folder))}"'

        html = re.sub(r'(<img\b[^>]*? src=")([^"]*)"', copy, html)
        return re.sub(r'<a\b([^>]*?) href="([^"]*)"([^>]*)>(.*?)</a>', relink, html, flags=re.S)

    def copy_picture(self, link: str, folder: str) -> str:
        path = (self.root / folder / unquote(link)).resolve()
        if urlsplit(link).scheme or not (
            path.is_relative_to(self.root.resolve()) and path.is_file()
        ):
            raise CourseError(
                f"A page in {folder} shows the picture {link[:80]}, which is not a file of the "
                "course. The site loads nothing from elsewhere, so put the picture beside the page."
            )
        return self.save_picture(path.read_bytes(), path.suffix)

    def save_picture(self, data: bytes, suffix: str = ".png") -> str:
        url = f"pictures/{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
        (self.sources / url).parent.mkdir(exist_ok=True)
        (self.sources / url).write_bytes(data)
        return url


def fence(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return code_block(tokens[index].content, tokens[index].info.strip().partition(" ")[0])


def code_block(code: str, language: str) -> str:
    try:
        html = highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    except ClassNotFound:
        html = escape(code)
    kind = escape(language or "text")
    return f'<div class="highlight language-{kind}"><pre><code>{html}</code></pre></div>\n'


def folded(summary: str, html: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>\n{html}</details>\n"


def link(text: str, url: str) -> str:
    return f'<a href="{escape(url)}">{escape(text)}</a>'


def listed(items: Sequence[str], tag: str = "ul") -> str:
    lines = "".join(f"<li>{item}</li>\n" for item in items)
    return f"<{tag}>\n{lines}</{tag}>\n" if items else ""


def plain_text(html: str) -> str:
    return unescape(re.sub(r"<[^>]+>", "", html))
