"""Finds the translation of a text. Code always works in English, and is translated as it speaks.

A message with values in it is recognised by its template, so an exercise's check or a clinic rule
is plain Python with f-strings, and gives the same verdict in every language.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from graphcourse.language.choice import ENGLISH, current
from graphcourse.language.sidecars import HOLE, SAME, key_of, read_sidecar, sidecar_path

PACKAGE = Path(__file__).resolve().parents[1]
MESSAGES = "messages"  # the package's own, in a side-car for each part of it
SEAMS = (r"(\n\s*)", r"(?<=[.?])( )(?=[A-Z`])", r"(: )")  # where code may have joined messages
LONGEST_INNER = 600  # of a message inside another, which bounds how deep they can go
QUOTED_NAMES = re.compile(r"(?:'[^']*'|END)(?: and (?:'[^']*'|END))+")
VALUE = re.compile(r"\S*|'[^']*'|\"[^\"]*\"|[\[{(].*[\]})]|\w*(Error|Exception)\b.*", re.DOTALL)


def tr(
    english: str, source: str = MESSAGES, root: Path | None = None, *, language: str | None = None
) -> str:
    """`source` is the course's file that the text is from. What has no translation stays."""
    if (language := language or current()) == ENGLISH:
        return english
    return phrasebook(root or shipped_root(), language, source).say(english)


def shipped_root() -> Path:
    return PACKAGE / "content" if (PACKAGE / "content").is_dir() else PACKAGE.parents[1]


@dataclass
class Phrasebook:
    texts: dict[str, str] = field(default_factory=dict)
    templates: list[tuple[list[str], str]] = field(default_factory=list)  # the longest first

    def say(self, english: str, seams: tuple[str, ...] = SEAMS) -> str:
        core = english.strip()
        if found := core and self.whole(core):
            return english.replace(core, found, 1)
        if not (seams and self.templates):
            return english
        parts = re.split(seams[0], english)
        parts[::2] = [self.say(part, seams[1:]) for part in parts[::2]]
        return re.sub("(?<=[。？]) ", "", "".join(parts))

    def whole(self, english: str) -> str | None:
        if text := self.texts.get(key_of(english)):
            return english if text == SAME else text
        for pieces, text in self.templates:
            if (values := values_in(english, pieces)) is not None:
                return self.filled(text, values)
        return None

    def filled(self, text: str, values: list[str]) -> str:
        said = HOLE.sub(lambda hole: self.value(values[int(hole[1]) - 1]), text)
        return re.sub("(?<=[。？]) (?=[\u4e00-\u9fff])", "", said)

    def value(self, text: str) -> str:
        """It may be a message in its turn. Names, data and errors are left as they are."""
        if QUOTED_NAMES.fullmatch(text):
            return re.sub(r"(?<=['D]) and (?=['E])", "、", text)
        is_message = len(text) <= LONGEST_INNER and not VALUE.fullmatch(text.strip())
        return self.say(text) if is_message else text


def values_in(message: str, pieces: list[str]) -> list[str] | None:
    """What stands between the template's pieces, or None if the message is not of that form."""
    first, *middle, last = pieces
    start, end = len(first), len(message) - len(last)
    if start > end or not (message.startswith(first) and message.endswith(last)):
        return None
    values = []
    for piece in middle:
        if (found := message.find(piece, start, end)) < 0:
            return None
        values.append(message[start:found])
        start = found + len(piece)
    return [*values, message[start:end]]


@cache
def phrasebook(root: Path, language: str, source: str) -> Phrasebook:
    path = sidecar_path(root, language, source)
    paths = sorted(path.with_suffix("").glob("*.md")) if source == MESSAGES else [path]
    book = Phrasebook()
    for entry in (entry for each in paths for entry in read_sidecar(each) if entry.is_done):
        book.texts[entry.key] = entry.text
        if entry.template and entry.text != SAME:
            book.templates.append((HOLE.split(entry.template)[::2], entry.text))
    book.templates.sort(key=lambda template: -len("".join(template[0])))
    return book
