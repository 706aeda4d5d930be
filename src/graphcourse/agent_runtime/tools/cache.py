"""Reuses a read-only tool's result, for the same tenant, user, tool and arguments."""

import time
from dataclasses import dataclass, field
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import ToolMessage

from ..core.bounded import Bounded, Clock
from ..core.caller import caller_of
from ..core.events import report
from ..core.layer import Flow, ToolLayer
from ..core.turn import digest
from .policy import Policies, policy_for


@dataclass(eq=False)
class ToolCache(ToolLayer):
    """When a user changes anything, all that was cached for them is forgotten."""

    policies: Policies = field(default_factory=dict)
    size: int = 4096
    clock: Clock = time.monotonic

    def __post_init__(self) -> None:
        self._results: Bounded[tuple[float, ToolMessage]] = Bounded(self.size)
        self._editions: Bounded[object] = Bounded(self.size)  # a new one after each change

    def around_tool(self, request: ToolCallRequest) -> Flow[Any]:
        policy, caller = policy_for(self.policies, request), caller_of(request.runtime.context)
        if not policy.read_only:
            try:
                return (yield request)
            finally:
                self._editions.pop(caller.key)
        if not (policy.cache_seconds and caller.known):
            return (yield request)
        call = request.tool_call
        edition = self._editions.get(caller.key) or self._editions.put(caller.key, object())
        key = (caller, edition, call["name"], digest(call["args"]))
        entry = self._results.get(key)
        hit = entry is not None and self.clock() < entry[0]
        report("cache", "lookup", "debug", cache="tool", hit=hit)
        if entry and hit:
            return entry[1].model_copy(update={"id": None, "tool_call_id": call["id"]}, deep=True)
        result = yield request
        if isinstance(result, ToolMessage) and result.status != "error":  # never a Command
            self._results.put(
                key, (self.clock() + policy.cache_seconds, result.model_copy(deep=True))
            )
        return result
