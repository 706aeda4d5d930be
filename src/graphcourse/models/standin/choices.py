"""Choose among an enum's options."""

import re
from itertools import pairwise
from typing import Any

from graphcourse.models.standin.values import LANGUAGES
from graphcourse.models.standin.words import keywords, split_words

_CATCH_ALLS = ("other", "unknown", "general", "none", "neutral", "normal")


def matching(options: list[Any], text: str, guide: str) -> list[Any]:
    """The options that `text` speaks of, best first. `guide` may say what each one means."""
    names = [" ".join(split_words(str(option))) for option in options]
    either = "|".join(name.replace(" ", "[ _-]") for name in sorted(names, key=len, reverse=True))
    mention = re.compile(rf"\b(?:{either})\b", re.I)
    instructions, text = _take_instructions(text, mention, len(options))
    meanings = _meanings(f"{guide}\n{instructions}", mention)
    words = keywords(text)
    words |= {code for language, code in LANGUAGES.items() if keywords(language) <= words}
    scores = [
        2 * len(words & (keywords(name) or {name})) + len(words & meanings.get(name, set()))
        for name in names
    ]
    return [options[at] for at in sorted(range(len(names)), key=lambda i: -scores[i]) if scores[at]]


def catch_all(options: list[Any]) -> Any:
    return next((option for option in options if str(option).lower() in _CATCH_ALLS), options[-1])


def _name(found: re.Match[str]) -> str:
    return " ".join(split_words(found[0]))


def _take_instructions(text: str, mention: re.Pattern[str], count: int) -> tuple[str, str]:
    """Split "Say billing or other: I was charged twice" after the list of options."""
    ends: dict[str, int] = {}
    for found in mention.finditer(text):
        ends.setdefault(_name(found), found.end())
    if count > 1 and len(ends) == count:
        defined = text[min(ends.values()) :].startswith(":")
        stop = re.compile(r"[.\n]" if defined else r"[.\n:?]").search(text, max(ends.values()))
        if stop and text[stop.end() :].strip():
            return text[: stop.end()], text[stop.end() :]
    return "", text


def _meanings(guide: str, mention: re.Pattern[str]) -> dict[str, set[str]]:
    """Each option's words: its whole sentence, or what follows it if the sentence has several."""
    meanings: dict[str, set[str]] = {}
    for part in re.split(r"[\n;。；]|(?<!e\.g)\.\s", guide):
        found = list(mention.finditer(part))
        # In "billing: shipping fees", only billing is being defined.
        found = [f for f in found if re.match(r"\W? ?[:=(]", part[f.end() : f.end() + 3])] or found
        cuts = [0, *(later.start() for later in found[1:]), len(part)]
        if len(found) > 1:
            cuts[0] = found[0].start()
        for option, (start, end) in zip(found, pairwise(cuts), strict=False):
            meanings.setdefault(_name(option), set()).update(keywords(part[start:end]))
    return meanings
