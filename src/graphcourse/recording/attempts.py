"""Watches calls of nodes and routers. The stream reports neither retries nor routers' answers."""

import time
from collections import defaultdict
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.constants import START

from graphcourse.recording.record import Attempt


class AttemptWatcher(BaseCallbackHandler):
    run_inline = True  # keeps the times true in an async run

    def __init__(self, router_names: set[str]) -> None:
        self._router_names = router_names
        self.by_task: dict[str, list[Attempt]] = defaultdict(list)
        self.entries: dict[str, Attempt] = {}  # START's turn, by the namespace of its graph
        self._began = time.perf_counter()
        self._nodes: dict[UUID, Attempt] = {}
        self._routers: dict[UUID, tuple[Attempt, str]] = {}

    def _now(self) -> float:
        return time.perf_counter() - self._began

    def on_chain_start(
        self,
        serialized: dict[str, Any],
        inputs: dict[str, Any],
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        tags: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        tags, name = tags or [], kwargs.get("name") or ""
        place = (metadata or {}).get("langgraph_checkpoint_ns", "")  # outer:id|inner:id
        if any(tag.startswith("graph:step:") for tag in tags):
            attempt = self._nodes[run_id] = Attempt(self._now())
            if name == START:
                self.entries[place.rpartition("|")[0]] = attempt
            else:
                self.by_task[place.rpartition(":")[2]].append(attempt)
        elif parent_run_id in self._nodes and self._is_router(name, tags):
            self._routers[run_id] = (self._nodes[parent_run_id], name)

    def _is_router(self, name: str, tags: list[str]) -> bool:
        """A node runs as a sequence: its function first, and its routers later."""
        later = any(tag.startswith("seq:step:") and tag != "seq:step:1" for tag in tags)
        return later and name in self._router_names

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if attempt := self._nodes.pop(run_id, None):
            attempt.ended, attempt.returned = self._now(), outputs
        elif router := self._routers.pop(run_id, None):
            attempt, name = router
            attempt.routes.append((name, outputs))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if attempt := self._nodes.pop(run_id, None):
            attempt.ended, attempt.error = self._now(), error
