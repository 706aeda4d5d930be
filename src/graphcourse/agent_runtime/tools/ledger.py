"""Makes a change happen at most once, and records those that were left half done."""

import asyncio
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.store.base import BaseStore

from ..core.bounded import Bounded
from ..core.caller import caller_of
from ..core.events import report, trace_id
from ..core.layer import Either, Flow, ToolLayer, either
from ..core.turn import HandsOver, digest, failure_of, message_of, tool_error, turn_id
from .execution import is_pause
from .keys import current_key
from .policy import Policies, ToolPolicy, policy_for
from .threads import on_a_thread, within

FORMAT = 1
Record = dict[str, Any]


@dataclass(eq=False)
class Ledger(ToolLayer, HandsOver):
    """The same call in the same turn is one action, even when the model gives it a new id.

    Records go in the agent's store. Without one, the latest 10,000 are kept in memory.
    It needs `Execution` inside it, to tell it how a tool failed.
    """

    policies: Policies = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._memory: Bounded[Record] = Bounded(10_000)
        self._running: dict[str, Event] = {}

    def unfinished(self, store: BaseStore | None = None) -> list[Record]:
        """The actions whose outcome is unknown, those that are running now included."""
        if store is None:
            return [r for r in self._memory.values() if r["status"] == "unfinished"]
        found = store.search(("ledger",), filter={"status": "unfinished"}, limit=10_000)
        return [item.value for item in found]

    def around_tool(self, request: ToolCallRequest) -> Flow[Any]:
        policy, call = policy_for(self.policies, request), request.tool_call
        if policy.read_only:
            return (yield request)
        caller, info = caller_of(request.runtime.context), request.runtime.execution_info
        turn = (info and info.thread_id, turn_id(request.state))
        key, mine = digest(caller.key, turn, call["name"], call["args"])[:32], Event()
        while (twin := self._running.setdefault(key, mine)) is not mine:  # a parallel duplicate
            yield Either(twin.wait, lambda: asyncio.sleep(0.01))
        token = current_key.set(key)
        try:
            return (yield from self._once(request, policy, key))
        finally:
            current_key.reset(token)
            self._running.pop(key).set()

    def _once(self, request: ToolCallRequest, policy: ToolPolicy, key: str) -> Flow[Any]:
        caller, call = caller_of(request.runtime.context), request.tool_call
        store, namespace = request.runtime.store, ("ledger", *caller.key)
        record: Record = {"format": FORMAT, "tenant": caller.tenant, "user_id": caller.user_id}
        record |= {"tool": call["name"], "args": call["args"], "trace_id": trace_id()}

        def note(status: str, result: str = "") -> Flow[None]:
            entry = record | {"status": status, "result": result}
            if store is None:
                self._memory.put(key, entry)
            else:
                yield either(store, "put", namespace, key, entry, index=False)

        item = None if store is None else (yield either(store, "get", namespace, key))
        earlier = (item.value if item else self._memory.get(key)) or {}
        if earlier.get("status") == "done":
            report("tool", "repeat_skipped", tool=call["name"])
            return ToolMessage(earlier["result"], name=call["name"], tool_call_id=call["id"])
        if earlier.get("status") == "unfinished":
            return _unknown(request, "It was already begun.")

        # A service that saw the old key would ignore the new attempt, though it was undone.
        record["undone"] = undone = earlier.get("undone", 0)
        current_key.set(f"{key}-{undone}" if undone else key)
        yield from note("unfinished")  # first, so that it is true if the process dies now
        try:
            result = yield request
        except Exception as error:
            if is_pause(error):
                yield from note("paused")
            raise
        message, failure = message_of(result), failure_of(result)
        if message is None or failure is None:
            refused = message is not None and message.status == "error"
            yield from note("refused" if refused else "done", str(message.text) if message else "")
            return result
        # After a "timeout" the tool may still be running, and could redo what is undone here.
        if failure != "timeout" and (yield from _compensate(policy, request)):
            record["undone"] += 1
            yield from note("compensated")
            return tool_error(request, f"{message.text} The change was undone.", failure=failure)
        report("tool", "unfinished", "error", tool=call["name"])
        return _unknown(request, str(message.text), failure=failure)


def _unknown(request: ToolCallRequest, what: str, **notes: str) -> ToolMessage:
    text = f"{what} It may or may not have taken effect, so a colleague must check."
    return tool_error(request, text, hand_over="unfinished_action", **notes)


def _compensate(policy: ToolPolicy, request: ToolCallRequest) -> Flow[bool]:
    if (undo := policy.compensate) is None:
        return False
    try:
        in_time = partial(within, policy.timeout, partial(undo, request))
        yield Either(in_time, partial(on_a_thread, in_time))
    except Exception as error:
        report("tool", "compensation_failed", "error", error=type(error).__name__)
        return False
    return True
