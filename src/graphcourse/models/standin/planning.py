"""Choose the tool calls that a question asks for."""

import re
from typing import Any

from graphcourse.models.standin import chinese
from graphcourse.models.standin.conversation import Conversation
from graphcourse.models.standin.filling import Filler
from graphcourse.models.standin.lexicon import fold, gloss
from graphcourse.models.standin.script import Call
from graphcourse.models.standin.values import kind_of, kinds_in
from graphcourse.models.standin.words import ID, QUESTION, STATEMENT, keywords, split_words

MOST_CALLS = 16
_MOST_CLAUSES = 100  # the rest of a longer question counts as one
_DRASTIC = keywords("refund cancel delete remove pay transfer")
_ACTIONS = _DRASTIC | keywords("change send issue create book")
_READINGS = keywords("status policy price history list rules")
_NO = re.compile(r"\b(?:do not|don.t|never|no need|thanks? (?:you )?for)\b", re.I)
_LOOKING = re.compile(r"\W*(?:tell|show|check|look|find)\b", re.I)
# Quoted text is matched only so that no break is found inside it.
_BREAK = re.compile(
    r'"[^"]{0,500}"|([.?!;](?=\s)|[\n。？！；]|\b(?:and|then|but|also|so)\b|,(?= [a-z])'
    rf"|{chinese.BREAK})"
)


class Tool:
    def __init__(self, function: dict[str, Any]) -> None:
        self.name: str = function["name"]
        self.description: str = function.get("description") or ""
        self.schema: dict[str, Any] = function.get("parameters") or {"type": "object"}
        self.named = keywords(self.name)
        self.verb = keywords(" ".join(split_words(self.name)[:1]))
        self.acts = bool(self.verb & _ACTIONS) and not self.named & _READINGS
        parameters = self.schema.get("properties", {})
        self.kinds = {kind_of(name, schema) for name, schema in parameters.items()}
        options = [str(o) for schema in parameters.values() for o in schema.get("enum", [])]
        summary = self.description.partition("Args:")[0]
        self.described = keywords(ID.sub("", " ".join([summary, *options]))) - self.named

    def score(self, text: str) -> int:
        """How well this tool fits the text; 0 for not at all."""
        words, kinds = keywords(text), kinds_in(text)
        words |= keywords(" ".join(kinds - {"id"}))  # "French" says "language"
        score = 3 * len(words & self.named) + len(words & self.described)
        score += 2 if self.named and self.named <= words else 0
        if self.acts:
            # Asking about a refund, or about an order, is not asking for a refund.
            drastic = self.named & _DRASTIC
            unasked = not words & drastic if drastic else not words & self.named
            if unasked or QUESTION.match(text) or chinese.asks(text) or _declines(text):
                return 0
            if not words & self.named & _ACTIONS and not (kinds - {"id"}) & self.kinds:
                return 0
            score += 2
        return score + 4 * len(kinds & self.kinds)


def plan(tools: list[Tool], talk: Conversation) -> tuple[list[Call], list[str]]:
    """The calls to make, and the names of required values that the user has not given."""
    calls: list[Call] = []
    missing: list[str] = []
    for tool, text in _requests(tools, talk)[:MOST_CALLS]:
        filler = Filler(tool.schema, talk, tool.description)
        for arguments in filler.argument_sets(text, tool.named | tool.described, MOST_CALLS):
            if lacking := [n for n in tool.schema.get("required", []) if n not in arguments]:
                missing += lacking
            elif Call(tool.name, arguments) not in calls:
                calls.append(Call(tool.name, arguments))
    return calls[:MOST_CALLS], list(dict.fromkeys(missing))


def _requests(tools: list[Tool], talk: Conversation) -> list[tuple[Tool, str]]:
    """Split the question into clauses, and pair each that asks for something with a tool."""
    question = talk.question
    breaks = [found.span() for found in _BREAK.finditer(question) if found[1] and tools]
    del breaks[_MOST_CLAUSES:]
    starts = [0, *(end for _, end in breaks)]
    ends = [*(end if question[start] in "?？" else start for start, end in breaks), len(question)]
    spans: list[tuple[Tool, int, int]] = []
    going_on = False
    for start, end in zip(starts, ends, strict=True):
        clause = question[start:end]
        tool = _best(tools, clause, talk)
        if _declines(clause):
            going_on = False
        elif going_on and (not tool or _continues(spans[-1][0], clause, tools)):
            spans[-1] = (spans[-1][0], spans[-1][1], end)
        elif tool:
            spans.append((tool, start, end))
            going_on = True
    requests = [(tool, question[start:end].strip()) for tool, start, end in spans]
    # In "My order is broken. Refund it.", the first sentence only gives the facts.
    return [(t, text) for t, text in requests if t.acts or not _only_tells(text)] or requests


def _best(tools: list[Tool], clause: str, talk: Conversation) -> Tool | None:
    if re.search(r"\bwhere(?: is| are|'s)? (?:it|they)\b", clause, re.I) or (
        "where" in gloss(clause)
    ):
        said = [talk.question[:1000], *(text[:1000] for _, text in talk.earlier[-4:])]
        clause = " ".join([clause, *ID.findall(fold(" ".join(said)))])
    # Of two that fit equally, take the one whose name says least besides.
    scored = [(tool.score(clause), -len(tool.named), -at) for at, tool in enumerate(tools)]
    score, _, at = max(scored, default=(0, 0, 0))
    return tools[-at] if score else None


def _continues(tool: Tool, clause: str, tools: list[Tool]) -> bool:
    """Whether a clause, like "order A1002" after "Refund A1001 and", is no request of its own."""
    if QUESTION.match(clause) or _LOOKING.match(clause) or chinese.asks(clause):
        return False
    words = keywords(clause)
    others = {word for other in tools for word in other.named} - tool.named
    asks_to_act = any(other.acts and other.score(clause) for other in tools if other is not tool)
    return not words & (others | tool.verb) and not asks_to_act


def _only_tells(text: str) -> bool:
    if chinese.is_chinese(text):
        return chinese.tells(text)
    return bool(STATEMENT.match(text)) and not re.search(r"\b(?:want|need|like|wonder)\b", text)


def _declines(clause: str) -> bool:
    """Whether an action is named only to rule it out, or to thank for it."""
    if chinese.declines(clause):
        return True
    no = _NO.search(clause)
    return clause.startswith(" not ") or bool(no and keywords(clause[no.end() :]) & _ACTIONS)
