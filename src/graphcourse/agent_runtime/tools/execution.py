"""Runs a tool within its time, and turns a crash into a result."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException
from langgraph.errors import GraphBubbleUp, is_invalid_resume

from ..core.events import report
from ..core.turn import tool_error
from .isolation import Crashed, Killed, in_own_process
from .policy import Policies, policy_for
from .threads import Abandoned, off_the_pool, within


def is_pause(error: BaseException) -> bool:
    """A pause, an answer to one that must be given again, or a jump to the parent graph."""
    return isinstance(error, GraphBubbleUp) or is_invalid_resume(error)


@dataclass(eq=False)
class Execution(AgentMiddleware[Any, Any, Any]):
    """The `failure` of its errors is "crash", "killed" (both have stopped) or "timeout"."""

    policies: Policies = field(default_factory=dict)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        policy = policy_for(self.policies, request)
        try:
            if policy.isolated:
                return handler(in_own_process(request, policy.timeout))
            return within(policy.timeout, lambda: handler(request))
        except Exception as error:
            return _as_result(request, error, policy.timeout)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        policy = policy_for(self.policies, request)
        limit = asyncio.timeout(None if policy.isolated else policy.timeout)
        try:
            async with limit:
                if policy.isolated:  # its thread ends with the process, so the pool will do
                    return await handler(in_own_process(request, policy.timeout))
                if request.tool:
                    request = request.override(tool=off_the_pool(request.tool))
                return await handler(request)
        except Exception as error:
            return _as_result(request, Abandoned() if limit.expired() else error, policy.timeout)


def _as_result(request: ToolCallRequest, error: Exception, seconds: float) -> ToolMessage:
    if is_pause(error):
        raise error
    if isinstance(error, ToolException):  # the tool works, and says no
        return tool_error(request, str(error))
    if isinstance(error, Abandoned | Killed):
        failure = "killed" if isinstance(error, Killed) else "timeout"
        text = f"gave no answer in {seconds:g} seconds"
    else:  # its message may hold a query or a secret, so only the kind is passed on
        kind = error.kind if isinstance(error, Crashed) else type(error).__name__
        failure, text = "crash", f"failed with {kind}"
    name = request.tool_call["name"]
    report("tool", "failure", "error", tool=name, failure=failure, error=text)
    return tool_error(request, f"Error: {name} {text}.", failure=failure)
