"""Reduce text to the words that carry its meaning, so that two texts can be compared."""

import re
from functools import lru_cache

from graphcourse.models.standin.lexicon import fold, gloss, without_fillers

CJK = "\u3400-\u9fff"
HAN = re.compile(f"[{CJK}]")
# An id has letters, then digits: A1001, ORD-42, user_7. It is not part of an email address.
ID = re.compile(r"(?<![\w@.-])[A-Za-z]{1,8}(?:[-_]\d+|\d{2,})(?:-\d+)?(?![\w@])", re.ASCII)
QUESTION = re.compile(
    r"\W*(?:what|where|when|which|who|why|how|is|are|was|were|has|have|does|did|do (?!not))\b", re.I
)
STATEMENT = re.compile(r"\W*(?:i|my|our|we|it|its|they|this|that|the)\b[^?]*$", re.I)

_WORD = re.compile(rf"[{CJK}]+|[^\W_{CJK}]+")
_STOP_WORDS = """
    a about after all also am an and any are as at be been but by can could d did do does don
    for from get give given got had has have he her here him his how i if in into is it its just
    know let like ll m many may me much must my need no not now of on one or our out please re s
    she should show so some t take tell than that the their them then there these they this those
    to up us use ve want was we were what when which who why will with would yet you your
"""
_STOP = frozenset(_STOP_WORDS.split())
_SYNONYMS = [
    "status where",
    "parcel package",
    "price cost fee",
    "change set update switch save remember",
    "latest last recent newest",
    "find search look lookup",
    "ship delivery deliver postage",
    "add plus sum",
    "multiply times",
]


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<=..[^su])s$", "", word)
    word = re.sub(r"(?<=...)(?:ing|ed|ment|ation|ate|ly)$", "", word)
    return re.sub(r"(?<=..)(.)\1$", r"\1", re.sub(r"(?<=...)e$", "", word))


_MEANING = {word: _stem(line.split()[0]) for line in _SYNONYMS for word in line.split()}
_MEANING |= {_stem(word): head for word, head in _MEANING.items() if word != "times"}


def split_words(text: str) -> list[str]:
    """Lower-case words, with snake_case and CamelCase taken apart."""
    return _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def keywords(text: str) -> set[str]:
    """Stems without stop words. Chinese has no spaces, so it gives glosses and character pairs."""
    if not text.isascii():
        text = f"{without_fillers(fold(text))} {gloss(text)}"
    found: set[str] = set()
    for word in set(split_words(text.replace("money back", "refund"))) - _STOP:
        if re.match(f"[{CJK}]", word):
            found.update(word[at : at + 2] for at in range(max(len(word) - 1, 1)))
        else:
            stem = _stem(word)
            found.add(_MEANING.get(word) or _MEANING.get(stem, stem))
    return found


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", text)
    return [part.strip() for part in parts if part.strip()]
