"""Text replies, put together from the request's own words."""

import json
import re
from typing import Any
from zlib import crc32

from graphcourse.models.standin import chinese
from graphcourse.models.standin.conversation import Conversation
from graphcourse.models.standin.lexicon import fold, gloss
from graphcourse.models.standin.tokens import clip
from graphcourse.models.standin.wording import Wording, wording
from graphcourse.models.standin.words import QUESTION, STATEMENT, keywords, sentences

LABEL = "[stand-in] "
INTRODUCTION = re.compile(r"\b(?:I am|I'm|[Cc]all me|[Tt]his is) [A-Z]|\b(?i:who am I)\b|我叫")
_JOKES = [
    "I ordered a joke about {}, but it is still out for delivery.",
    "I had a joke about {}, but a customer sent it back.",
    "My joke about {} is so good that it is out of stock.",
]
_COURTESIES = {
    r"(?:hi|hello|hey|good (?:morning|afternoon|evening))\b|[你您]好|[早晚]上好|嗨|在吗": (
        "Hello! How can I help?"
    ),
    r"(?:thanks|thank you)\b|(?:好的?,?|非常|太)?[谢多感]谢": "You are welcome.",
    r"(?:bye|goodbye|see you)\b|再见|拜拜": "Goodbye!",
}
_SOURCES = {"system": 'My instructions say: "{}"', "user": 'You said: "{}"'}
_SUMMING = re.compile("summar|sum up|总结|總結|概括|摘要", re.I)


def reply(talk: Conversation) -> str:
    if talk.results:
        return report(talk)
    question, say = talk.question.strip(), wording(talk)
    for order in (question[:200], question[-200:], talk.system[:200]):
        order = f"{order} {gloss(order)}"
        if re.search(r"\bsummari[sz]e\b|\bsummary\b|\bsum up\b", order, re.I):
            return _summary(talk, say)
        if re.search(r"\b(?:joke|pun)s?\b", order, re.I):
            return _joke(question, say)
    told = say(' I was told: "{}"').format(clip(talk.system, 20)) if talk.system.strip() else ""
    if recalled := _recall(talk, say):
        return recalled
    short = len(question) <= 8 if chinese.asks(question) else len(question.split()) <= 4
    if short or not ("?" in question or chinese.asks(question)):
        for opening, response in _COURTESIES.items():
            if re.match(opening, fold(question), re.I):
                return say(response) + told
    if _states(question):
        return say('Noted: "{}"').format(clip(question)) + told
    unable = say('I follow simple rules and cannot answer "{}"').format(clip(question))
    return unable + (told and say(".") + told)


def _states(text: str) -> bool:
    if chinese.is_chinese(text):
        return chinese.tells(text) or chinese.declines(text)
    return bool(STATEMENT.match(text))


def report(talk: Conversation) -> str:
    lines, say = [], wording(talk)
    for call, result in talk.results:
        given = _readable(call.as_json(), keys=False)
        subject = say("{} for {}").format(call.name, clip(given, 12)) if given else call.name
        error = re.match(r"\s*error\b:?", result, re.I)
        said = clip(_readable(result[error.end() :] if error else result), 80) or say("nothing")
        stop = "" if said.endswith((".", "!", "?", "。")) else say(".")
        lines.append(say("{} failed: {}" if error else "{} gave: {}").format(subject, said + stop))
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


def _joke(question: str, say: Wording) -> str:
    about = re.search(r"\b(?:about|on|(?i:subject|topic):) ([^.?!,\n]+)", question)
    telling = keywords("joke pun write make short funny line")
    words = [word for word in re.findall(r"\w+", question) if keywords(word) - telling]
    if not about and chinese.is_chinese(question):
        about = re.search(
            r"(?:[关關][于於]|[个個](?![关關]))(\w{1,20}?)的?(?:笑[话話]|段子)", question
        )
        words = [] if "joke" in gloss(question) else words
    subject = clip(about[1] if about else " ".join(words), 8) or say("parcels")
    return say(_JOKES[crc32(subject.encode()) % len(_JOKES)]).format(subject)


def _summary(talk: Conversation, say: Wording) -> str:
    before, _, after = talk.question.replace("：", ":", 1).partition(":")
    given = sentences(after if _SUMMING.search(before) else "")
    given = given or [s for s in sentences(talk.question) if not _SUMMING.search(s)]
    earlier = [s for role, text in talk.earlier if role == "user" for s in sentences(text)[:1]]
    extract = given[:2] or earlier[:4]
    summary = say("In short: {}").format(clip(" ".join(extract), 40))
    return summary if extract else say("I have nothing to summarise.")


def _topics(text: str) -> set[str]:
    return keywords(f"{text} name" if INTRODUCTION.search(text) else text)


def _recall(talk: Conversation, say: Wording) -> str:
    """Quote the one or two statements that share most words with the question."""
    own = sentences(talk.question)
    asked = [s for s in own if s.endswith(("?", "？"))]
    sources = [("system", talk.system), *talk.earlier, ("user", talk.question if asked else "")]
    if not asked and _states(talk.question):
        sources = sources[:1]  # the user is telling, so their own words are no answer
    wanted = _topics(" ".join(asked) or talk.question)
    scores = {
        (role, sentence): len(wanted & _topics(sentence))
        for role, text in sources
        if not text.startswith(LABEL)
        for sentence in sentences(text)
        if not sentence.endswith(("?", "？"))
        if not (role == "user" and (QUESTION.match(sentence) or chinese.asks(sentence)))
    }
    best = max(scores.values(), default=0)
    quotes = [quote for quote, score in scores.items() if best and score == best][-2:]
    return " ".join(
        say(_SOURCES.get(role, 'Earlier: "{}"')).format(clip(s, 40)) for role, s in quotes
    )
