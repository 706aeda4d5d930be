"""Finds past turns and policy documents that bear on the question, in LangGraph's store."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import ModelRequest
from langgraph.store.base import BaseStore, SearchItem

from ..core.bounded import Bounded
from ..core.caller import Caller, caller_of, label
from ..core.events import report, trace_id
from ..core.layer import Flow, ModelLayer, either
from ..core.turn import is_final, outcome_of, question_of, reply_of, turn_id
from ..prompts.budget import Section, add_sections
from .lexical import lexical_scores
from .summaries import shortened

FORMAT = 1
MOST_SEARCHED = 500


def add_policies(store: BaseStore, tenant: str | None, documents: Mapping[str, str]) -> None:
    """File a tenant's documents, by title, where `Recall` looks for them."""
    for title, text in documents.items():
        store.put(_policies(tenant), title, {"format": FORMAT, "text": text}, index=["text"])


def _policies(tenant: str | None) -> tuple[str, ...]:
    return ("recall", label(tenant), "policies")


def _memories(caller: Caller) -> tuple[str, ...]:
    tenant, user = caller.key
    return ("recall", tenant, "turns", user)


@dataclass(eq=False)
class Recall(ModelLayer):
    """Adds the `most` best of each kind to the prompt, and remembers each answered turn.

    In a plain store the search is lexical: it matches words, not meaning. A store that has an
    index is searched by its embeddings. Without a store, or a user, nothing is remembered.
    """

    most: int = 2
    keep_turns: int = 100  # for each user
    least_similarity: float = 0.25  # for embeddings

    def __post_init__(self) -> None:
        if not 0 <= self.keep_turns < MOST_SEARCHED:  # what a search cannot see is never deleted
            raise ValueError(f"keep_turns must be from 0 to {MOST_SEARCHED - 1}.")
        self._found: Bounded[list[Section]] = Bounded(1024, seconds=600)  # one search a turn

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        store, caller = request.runtime.store, caller_of(request.runtime.context)
        if store is None:
            return (yield request)
        question, turn = question_of(request)[:1000], turn_id(request.state)
        search = (caller.key, turn, question)  # a client may give every message the same id
        sections = self._found.get(search)
        if sections is None:
            in_view = {message.id for message in request.messages}
            sections = yield from self._sections(store, caller, question, in_view)
            self._found.put(search, sections)
        response = yield add_sections(request, sections)
        if is_final(response):
            self._found.pop(search)
            reply = reply_of(response)
            if caller.known and self.keep_turns and outcome_of(reply) == "answered":
                text = f"Customer: {shortened(question, 300)} Desk: {shortened(reply.text, 300)}"
                yield from _remember(store, caller, turn, text)
        return response

    def _sections(
        self, store: BaseStore, caller: Caller, question: str, in_view: set[str | None]
    ) -> Flow[list[Section]]:
        policies = yield from _search(store, _policies(caller.tenant), question)
        memories = (yield from _search(store, _memories(caller), question)) if caller.known else []
        newest_first = sorted(memories, key=lambda item: -item.value["at"])
        for item in newest_first[max(0, self.keep_turns - 1) :]:  # leave room for this turn
            yield either(store, "delete", item.namespace, item.key)
        titled = [f"{item.key}: {item.value['text']}" for item in policies]
        sections = [Section(f"Policy on {t}", 40) for t in self._best(policies, titled, question)]
        past = [item for item in newest_first[: self.keep_turns] if item.key not in in_view]
        for text in self._best(past, [item.value["text"] for item in past], question):
            quoted = json.dumps(text, ensure_ascii=False)
            sections.append(Section(f"From a past turn, perhaps out of date: {quoted}", 20))
        lexical = all(item.score is None for item in policies + memories)
        report("memory", "recall", found=len(sections), by="lexical" if lexical else "embeddings")
        return sections

    def _best(self, items: list[SearchItem], texts: list[str], question: str) -> list[str]:
        if any(item.score is None for item in items):  # no index: the store ignored the query
            scores, least = lexical_scores(question, texts), 0.0
        else:
            scores, least = [item.score or 0.0 for item in items], self.least_similarity
        ranked = sorted(zip(scores, texts, strict=True), key=lambda pair: -pair[0])
        return list(dict.fromkeys(text for score, text in ranked if score > least))[: self.most]


def _remember(store: BaseStore, caller: Caller, turn: str, text: str) -> Flow[None]:
    record = {"format": FORMAT, "text": text, "at": time.time(), "trace_id": trace_id()}
    try:
        yield either(store, "put", _memories(caller), turn, record, index=["text"])
    except Exception as error:  # the answer is ready, and is worth more than the note of it
        report("memory", "remember_failed", "warning", error=type(error).__name__)


def _search(store: BaseStore, namespace: tuple[str, ...], query: str) -> Flow[list[SearchItem]]:
    items = yield either(store, "search", namespace, query=query, limit=MOST_SEARCHED)
    # A store matches a prefix, which can also be the start of somebody else's name.
    return [item for item in items if tuple(item.namespace) == namespace]
