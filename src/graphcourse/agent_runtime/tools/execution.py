"""Runs a tool within its time, and turns a crash into a result."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from dataclasses import dataclass, field
from threading import Thread
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.errors import GraphBubbleUp

from ..core.events import report
from ..core.turn import tool_error
from .isolation import Killed, in_own_process
from .policy import Policies, policy_for


class _Abandoned(Exception):
    """Time ran out. Python cannot stop a thread, so the tool may still be at work."""


@dataclass(eq=False)
class Execution(AgentMiddleware[Any, Any, Any]):
    """The `failure` of its errors is "crash", "killed" (both have stopped) or "timeout"."""

    policies: Policies = field(default_factory=dict)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        policy = policy_for(self.policies, request)
        try:
            if policy.isolated:
                return handler(in_own_process(request, policy.timeout))
            return _on_a_thread(lambda: handler(request), policy.timeout)
        except GraphBubbleUp:  # a pause or a hand-over to the parent graph
            raise
        except Exception as error:
            return _as_result(request, error, policy.timeout)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        policy = policy_for(self.policies, request)
        limit = asyncio.timeout(None if policy.isolated else policy.timeout)
        try:
            async with limit:
                isolated = policy.isolated and in_own_process(request, policy.timeout)
                return await handler(isolated or request)
        except GraphBubbleUp:
            raise
        except Exception as error:
            return _as_result(request, _Abandoned() if limit.expired() else error, policy.timeout)


def _on_a_thread(call: Callable[[], Any], seconds: float) -> Any:
    """A daemon thread and not a pool, which hung tools would fill and which blocks the exit."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except SystemExit:
            outcome.set_exception(RuntimeError("The tool called exit()."))
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=copy_context().run, args=[work], daemon=True).start()
    if not wait([outcome], seconds).done:
        raise _Abandoned
    return outcome.result()


def _as_result(request: ToolCallRequest, error: Exception, seconds: float) -> ToolMessage:
    if isinstance(error, _Abandoned | Killed):
        failure = "killed" if isinstance(error, Killed) else "timeout"
        text = f"gave no answer in {seconds:g} seconds"
    else:  # its message may hold a query or a secret, so only the kind is passed on
        failure, text = "crash", f"failed with {getattr(error, 'kind', type(error).__name__)}"
    name = request.tool_call["name"]
    report("tool", "failure", "error", tool=name, failure=failure, error=text)
    return tool_error(request, f"Error: {name} {text}.", failure=failure)
