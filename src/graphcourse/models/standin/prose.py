"""Text replies, put together from the request's own words."""

import json
import re
from typing import Any
from zlib import crc32

from graphcourse.models.standin.conversation import Conversation
from graphcourse.models.standin.script import Call
from graphcourse.models.standin.tokens import clip
from graphcourse.models.standin.words import QUESTION, STATEMENT, keywords, sentences

LABEL = "[stand-in] "
INTRODUCTION = re.compile(r"\b(?:I am|I'm|[Cc]all me|[Tt]his is) [A-Z]|\b(?i:who am I)\b")
_JOKES = [
    "I ordered a joke about {}, but it is still out for delivery.",
    "I had a joke about {}, but a customer sent it back.",
    "My joke about {} is so good that it is out of stock.",
]
_COURTESIES = {
    r"hi|hello|hey|good (?:morning|afternoon|evening)|你好": "Hello! How can I help?",
    r"thanks|thank you|谢谢": "You are welcome.",
    r"bye|goodbye|see you|再见": "Goodbye!",
}
_SOURCES = {"system": "My instructions say", "user": "You said"}


def reply(talk: Conversation) -> str:
    if talk.results:
        return report(talk.results)
    question = talk.question.strip()
    for order in (question[:200], question[-200:], talk.system[:200]):
        if re.search(r"\bsummari[sz]e\b|\bsummary\b|\bsum up\b", order, re.I):
            return _summary(talk)
        if re.search(r"\b(?:joke|pun)s?\b", order, re.I):
            return _joke(question)
    told = f' I was told: "{clip(talk.system, 20)}"' if talk.system.strip() else ""
    if recalled := _recall(talk):
        return recalled
    if "?" not in question or len(question.split()) <= 4:
        for opening, response in _COURTESIES.items():
            if re.match(rf"(?:{opening})\b", question, re.I):
                return response + told
    if STATEMENT.match(question):
        return f'Noted: "{clip(question)}"{told}'
    return f'I follow simple rules and cannot answer "{clip(question)}"{told and "." + told}'


def report(results: list[tuple[Call, str]]) -> str:
    lines = []
    for call, result in results:
        given = _readable(call.as_json(), keys=False)
        subject = f"{call.name} for {clip(given, 12)}" if given else call.name
        error = re.match(r"\s*error\b:?", result, re.I)
        said = clip(_readable(result[error.end() :] if error else result), 80) or "nothing"
        stop = "" if said.endswith((".", "!", "?", "。")) else "."
        lines.append(f"{subject} {'failed' if error else 'gave'}: {said}{stop}")
    return " ".join(lines)


def _readable(text: str, *, keys: bool = True) -> str:
    """JSON without its brackets and quotes. Other text is left alone."""

    def spell(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} {spell(v)}" if keys else spell(v) for key, v in value.items())
        return "; ".join(map(spell, value)) if isinstance(value, list) else str(value)

    try:
        return spell(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _joke(question: str) -> str:
    about = re.search(r"\b(?:about|on|(?i:subject|topic):) ([^.?!,\n]+)", question)
    telling = keywords("joke pun write make short funny line")
    words = [word for word in re.findall(r"\w+", question) if keywords(word) - telling]
    subject = clip(about[1] if about else " ".join(words), 8) or "parcels"
    return _JOKES[crc32(subject.encode()) % len(_JOKES)].format(subject)


def _summary(talk: Conversation) -> str:
    before, _, after = talk.question.partition(":")
    given = sentences(after if re.search("summar|sum up", before, re.I) else "")
    given = given or [s for s in sentences(talk.question) if not re.search("(?i)summar|sum up", s)]
    earlier = [s for role, text in talk.earlier if role == "user" for s in sentences(text)[:1]]
    extract = given[:2] or earlier[:4]
    return f"In short: {clip(' '.join(extract), 40)}" if extract else "I have nothing to summarise."


def _topics(text: str) -> set[str]:
    return keywords(f"{text} name" if INTRODUCTION.search(text) else text)


def _recall(talk: Conversation) -> str:
    """Quote the one or two statements that share most words with the question."""
    own = sentences(talk.question)
    asked = [s for s in own if s.endswith(("?", "？"))]
    sources = [("system", talk.system), *talk.earlier, ("user", talk.question if asked else "")]
    if not asked and STATEMENT.match(talk.question):
        sources = sources[:1]  # the user is telling, so their own words are no answer
    wanted = _topics(" ".join(asked) or talk.question)
    scores = {
        (role, sentence): len(wanted & _topics(sentence))
        for role, text in sources
        if not text.startswith(LABEL)
        for sentence in sentences(text)
        if not sentence.endswith(("?", "？")) and not (role == "user" and QUESTION.match(sentence))
    }
    best = max(scores.values(), default=0)
    quotes = [quote for quote, score in scores.items() if best and score == best][-2:]
    return " ".join(f'{_SOURCES.get(role, "Earlier")}: "{clip(s, 40)}"' for role, s in quotes)
