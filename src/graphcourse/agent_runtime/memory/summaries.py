"""Sends a summary in place of old turns. The stored thread is never changed."""

import json
import string
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage

from ..calls.costs import side_call
from ..core.bounded import Bounded
from ..core.events import report
from ..core.layer import Flow, ModelLayer
from ..core.tokens import count_tokens, message_tokens
from ..core.turn import digest, turns
from ..prompts.budget import Section, add_sections

ASK = "Summarise this support conversation in a few sentences. Keep ids, amounts and promises.\n\n"
MOST_READ = 8000  # tokens. After a restart, a whole long thread would be too much for the model.
_IN_A_WORD = string.ascii_letters + string.digits + ".,"


@dataclass(eq=False)
class Summaries(ModelLayer):
    """Keeps the latest whole turns that fit in `keep_tokens`, and always the current one.

    Without a `model`, or if it fails, the summary is an extract: the last things that were said.
    """

    model: BaseChatModel | None = None
    keep_tokens: int = 3000
    summary_tokens: int = 300

    def __post_init__(self) -> None:
        self._written: Bounded[str] = Bounded(1024)

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        history = turns(request.messages)
        sizes = accumulate(map(message_tokens, reversed(history)))
        recent = max(1, sum(size <= self.keep_tokens for size in sizes))
        old = history[:-recent]
        if said := list(filter(None, map(transcript, old))):
            summary = yield from self._summary(said)
            report("memory", "summarised", turns=len(old))
            note = f"Earlier in this conversation: {json.dumps(summary, ensure_ascii=False)}"
            kept: list[AnyMessage] = [m for turn in old for m in turn if m.type == "system"]
            kept += [message for turn in history[-recent:] for message in turn]
            request = add_sections(request.override(messages=kept), [Section(note, priority=50)])
        return (yield request)

    def _summary(self, old: list[str]) -> Flow[str]:
        if self.model is None:
            return self._extract(old)
        # Each summary is filed under all the text that it covers, and the next one builds on it.
        keys = list(accumulate(old, digest, initial=""))
        covered = next((n for n in range(len(old), 0, -1) if self._written.get(keys[n])), 0)
        summary = self._written.get(keys[covered]) or ""
        if covered == len(old):
            return summary
        unread = _ending("\n".join(old[covered:]), MOST_READ)
        try:
            reply = yield from side_call(self.model, ASK + f"{summary}\n{unread}".strip())
        except Exception as error:  # each provider has errors of its own
            report("memory", "summary_failed", "warning", error=type(error).__name__)
            return self._extract([summary, *old[covered:]])
        written = [reply.text] if reply.text.strip() else [summary, *old[covered:]]
        return self._written.put(keys[-1], self._extract(written))

    def _extract(self, texts: Sequence[str]) -> str:
        return _ending(" ".join(texts).strip(), self.summary_tokens)


def _ending(text: str, tokens: int) -> str:
    """As much of the end as fits, without half a word: 150 cut to 50 is a different amount."""
    starts = range(max(0, len(text) - 4 * tokens), len(text))
    start = starts.start + bisect_left(starts, True, key=lambda n: count_tokens(text[n:]) <= tokens)
    return text[start:].lstrip(_IN_A_WORD).lstrip() if start else text


def transcript(turn: Sequence[AnyMessage], longest: int = 300) -> str:
    speakers = {"human": "Customer", "ai": "Desk", "tool": "Tool"}
    said = []
    for message in turn:
        if message.text and message.type in speakers:
            said.append(f"{speakers[message.type]}: {shortened(message.text, longest)}")
        for call in getattr(message, "tool_calls", ()):  # a result means little without its call
            said.append(f"Call: {call['name']} {shortened(str(call['args']), longest)}")
    return " ".join(said)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest].rstrip(_IN_A_WORD)}[...]"
