"""Find in the user's words the values that could fill a parameter."""

import re
from itertools import islice
from typing import Any

from graphcourse.models.standin import chinese_values
from graphcourse.models.standin.chinese import is_chinese
from graphcourse.models.standin.lexicon import fold, gloss
from graphcourse.models.standin.tokens import clip
from graphcourse.models.standin.words import HAN, ID, keywords, sentences, split_words

LANGUAGES = {
    **{"english": "en", "chinese": "zh", "french": "fr", "german": "de", "spanish": "es"},
    **{"italian": "it", "dutch": "nl", "japanese": "ja", "portuguese": "pt", "korean": "ko"},
}
_COUNTS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_NAME = r"[A-Z][^\W\d]+(?: [A-Z][^\W\d]+){0,3}\b"
_PHRASE = r"[^.?!;\n]{1,200}"
# A value is the last group that matched, or else the whole match.
_PATTERNS = {
    "id": ID,
    "email": re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", re.ASCII),
    "language": re.compile(rf"\b(?:{'|'.join(LANGUAGES)})\b", re.I),
    "date": re.compile(r"\b\d{4}-\d\d-\d\d\b|\b(?:today|tomorrow|yesterday)\b"),
    "address": re.compile(r"(?<![\w.-])\d{1,5}[a-z]? [A-Z][a-z]+(?:,? [A-Z0-9][\w'-]*){1,8}"),
    "person": re.compile(rf"\b(?i:I am|I'm|name is|this is|call me|for|to|from) ({_NAME})"),
    "place": re.compile(rf"(?:\b(?:in|to|for|from|at|and)|,) ({_NAME})"),
    "expression": re.compile(r"(?<![\w(])\(*\d[\d.() ]{0,40}[-+*/][-+*/\d.() ]{0,200}[\d)]"),
    "number": re.compile(
        rf"(?<![\w.@-])-?\d{{1,15}}(?:,\d{{3}}){{0,4}}(?:\.\d+)?(?![\w@]|-\d)"
        rf"|\b(?:{'|'.join(_COUNTS)})\b",
        re.ASCII,
    ),
    "quoted": re.compile(r"\"([^\"]{1,500})\"|“([^”]{1,500})”|(?<!\w)'([^']{1,500})'(?!\w)"),
}
# The words in a parameter's name that give away its kind. The first kind to match wins.
_KINDS = {
    "id": keywords("id sku reference order account"),
    "email": keywords("email recipient"),
    "language": keywords("language lang locale"),
    "date": keywords("date day"),
    "address": keywords("address street"),
    "place": keywords("city country location destination place town region origin"),
    "person": keywords("customer user person"),
    "expression": keywords("expression formula"),
    "text": keywords("query question text message body content note summary reason request"),
}
_UNITS = {"amount": "euros eur dollars price", "quantity": "items units pieces"}


def kind_of(name: str, schema: dict[str, Any]) -> str:
    about = schema.get("description", "")
    # The last word counts most: an order_date is a date. But an email_address is no street.
    for hint in [*reversed(split_words(name.replace("email_address", "email"))), about]:
        words = keywords(hint) - (keywords("order customer user") if hint == about else set())
        if kind := next((kind for kind, signs in _KINDS.items() if words & signs), None):
            return kind
    return "id" if ID.search(about) else "person" if name == "name" else "other"


def kinds_in(text: str) -> set[str]:
    """The kinds of value in `text` that are plain enough to suggest a tool."""
    kinds = ("id", "email", "language", "address", "expression")
    return {kind for kind in kinds if _spans(kind, text)}


def _spans(kind: str, text: str) -> list[tuple[int, int]]:
    """Where the first values of one kind are."""
    text = fold(text)
    found = list(islice(_PATTERNS[kind].finditer(HAN.sub(" ", text)), 100))
    if not HAN.search(text):
        return [each.span(each.lastindex or 0) for each in found]
    if pattern := chinese_values.PATTERNS.get(kind):
        found += islice(pattern.finditer(text), 100)
    spans = [each.span(each.lastindex or 0) for each in found]
    # Flat B101 in an address is no order id.
    taken = _spans("address", text) if kind in ("id", "number") else []
    return [span for span in spans if not any(start <= span[0] < end for start, end in taken)]


def spot(kind: str, text: str, hint: str = "") -> list[tuple[int, str]]:
    """Positions and values of one kind, with those that stand beside a word of `hint` first."""
    wanted = keywords(" ".join([hint, *(_UNITS.get(word, "") for word in split_words(hint))]))
    ranked = []
    for start, end in _spans(kind, text):
        before = text[max(start - 30, 0) : start].replace("€", "euros ").split()[-1:]
        beside = keywords(" ".join([*before, *text[end : end + 30].split()[:1]]))
        value = (
            text[start:end] if kind in ("address", "person", "quoted") else fold(text[start:end])
        )
        ranked.append((not beside & wanted, start, value))
    return [(start, value) for _, start, value in sorted(ranked)]


def as_number(text: str) -> float:
    if HAN.match(text):
        number = chinese_values.as_number(text)
    else:
        number = _COUNTS.index(text) + 2 if text in _COUNTS else float(text.replace(",", ""))
    return int(number) if number == int(number) else number


def labelled(name: str, text: str) -> str | None:
    """The value in `name: value`, `"name": "value"` or "name is value"."""
    label = "[ _]".join(map(re.escape, name.split("_")))
    value = r"\"([^\"]{1,200})\"|'([^']{1,200})'|((?:(?! and )[^,.?!;}\n]|\.\d){1,200})"
    found = re.search(rf"\b{label}[\"']?(?: ?[:=] ?| is )(?:{value})", text, re.I)
    return found[found.lastindex or 0].strip() if found else None


def flag(hint: str, text: str) -> bool | None:
    """True if the text brings up `hint`, False if it does so to say no."""
    wanted = keywords(hint)
    for clause in re.split(r"[,.;!?\n。]|\b(?:and|but)\b", fold(text)):
        if re.search(r"\b(?:off|disable|unsubscribe|false)\b", clause, re.I):
            if wanted & (keywords(clause) | keywords("enabled active subscribed value")):
                return False
        elif keywords(clause) & wanted:
            return not re.search(
                r"\b(?:no|not|never|without|stop)\b|n't\b|不|没|关闭", clause, re.I
            )
    return (
        True if re.search(r"\b(?:(?:turn|switch)\b.{0,40} on|enable|yes)\b", text, re.I) else None
    )


def phrase(name: str, kind: str, text: str, known: set[str] | None) -> str | None:
    """A value with no shape of its own. `known` holds the words that only name the tool."""
    if kind == "id":  # digits alone are an id only where the text says so
        label = "|".join(["number", *map(re.escape, split_words(name))])
        found = re.search(
            rf"(?:#|\b(?:{label}) |(?:订单|单号)[是为: ]{{0,2}})(\d+)\b", fold(text), re.I | re.A
        )
        return found[1] if found else None
    if kind in ("email", "date", "expression"):
        return None
    if value := labelled(name, text):
        return value
    if kind == "text":
        because = re.search(rf"\bbecause ({_PHRASE})", text) if "reason" in name else None
        return because[1] if because else clip(text, 60) or None
    if is_chinese(text):
        return chinese_values.phrase(kind, text, known)
    leads = {"address": "to", "language": "to|in", "place": "in|to"}.get(kind, "about|to|for|of|in")
    for sentence in sentences(text)[:20]:
        tail = re.split(rf"\b(?:{leads}) (?:the |an? )?", ID.sub("", sentence))[1:]
        value = clip(re.sub(r"[ ,]please\b", "", tail[-1])).strip(" ,.?!") if tail else ""
        if keywords(value) and not keywords(value) & (known or set()):
            return value
    if kind != "other" or known is None:
        return None
    words = re.findall(r"[^\W\d_]+", ID.sub("", text))
    return clip(" ".join(word for word in words if keywords(word) - known)) or None


def listed(name: str, text: str, known: set[str] | None) -> list[str]:
    """Quoted items, or those of a list such as "tea, cups and a pot"."""
    if quoted := spot("quoted", text):
        return [value for _, value in quoted]
    whole = text.rpartition(": ")[2] if ": " in text else phrase(name, "other", text, known) or text
    if not re.search(r",| and ", whole) and ": " not in text:
        whole = text if re.search(r",| and ", text) else whole
    parts = re.split(r",|\band\b|\bthen\b|[.?!;](?:\s|$)|\n", whole)[:20]
    items = [
        " ".join(w for w in part.split() if known is None or keywords(w) - known) for part in parts
    ]
    return [clip(item) for item in items if item]


def tidy(kind: str, value: str, about: str) -> str:
    """Write a value as the tool is likely to want it."""
    if kind == "address":
        return chinese_values.trimmed(value)
    if kind in ("language", "date"):
        value = gloss(value) or value
    if kind == "language":
        wants_code = {"code", "iso", "locale", "en", "zh", "fr"} & set(split_words(about))
        return LANGUAGES[value.casefold()] if wants_code else value.title()
    return value.upper() if kind == "id" and re.fullmatch(r"[a-z]\d{3,}", value) else value
