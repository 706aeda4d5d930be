"""Sends a summary in place of old turns. The stored thread is never changed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.exceptions import ModelError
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
        if old := history[:-recent]:
            summary = yield from self._summary([transcript(turn) for turn in old])
            report("memory", "summarised", turns=len(old))
            note = f"Earlier in this conversation: {json.dumps(summary, ensure_ascii=False)}"
            kept = [message for turn in history[-recent:] for message in turn]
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
        try:
            prompt = ASK + "\n".join([summary, *old[covered:]]).strip()
            reply = yield from side_call(self.model, prompt)
        except ModelError as error:
            report("memory", "summary_failed", "warning", error=type(error).__name__)
            return self._extract(old)
        return self._written.put(keys[-1], self._extract([str(reply.text)]))

    def _extract(self, texts: list[str]) -> str:
        text = " ".join(texts)[-4 * self.summary_tokens :]
        return text[max(0, count_tokens(text) - self.summary_tokens) :]


def transcript(turn: Sequence[AnyMessage], longest: int = 300) -> str:
    speakers = {"human": "Customer", "ai": "Desk", "tool": "Tool"}
    said = (message for message in turn if message.text and message.type in speakers)
    return " ".join(f"{speakers[message.type]}: {message.text[:longest]}" for message in said)
