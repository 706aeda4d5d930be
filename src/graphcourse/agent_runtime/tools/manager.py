"""Everything round a tool call, in the order that makes it safe."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import ToolMessage

from ..core.bounded import Clock
from ..core.events import report
from ..core.layer import Flow, Stack, ToolLayer
from ..core.turn import failure_of
from ..gates.gates import AfterTool, BeforeTool
from ..gates.tool_rules import CallRule, ResultRule, max_result, permitted, quota, strict_arguments
from .breaker import Breaker
from .cache import ToolCache
from .execution import Execution
from .ledger import Ledger
from .policy import Policies, policy_for


@dataclass(eq=False)
class _Fallbacks(ToolLayer):
    policies: Policies

    def around_tool(self, request: ToolCallRequest) -> Flow[Any]:
        result = yield request
        fallback, call = policy_for(self.policies, request).fallback, request.tool_call
        if fallback and failure_of(result) and "hand_over" not in result.response_metadata:
            report("tool", "fallback", "warning", tool=call["name"])
            return ToolMessage(fallback(request), name=call["name"], tool_call_id=call["id"])
        return result


class ToolManager(Stack):
    """`before` takes business rules, and `after` checks of results."""

    def __init__(
        self,
        policies: Policies | None = None,
        *,
        before: Iterable[CallRule] = (),
        after: Iterable[ResultRule] = (),
        breaker: Breaker | None = None,
        clock: Clock = time.monotonic,
    ) -> None:
        self.policies = policies = dict(policies or {})
        default = policies.get("*")
        if default and (default.permission or default.calls_per_minute is not None):
            raise ValueError('A permission or a quota belongs to a named tool, not to "*".')
        needs = {name: p.permission for name, p in policies.items() if p.permission}
        limits = {
            n: p.calls_per_minute for n, p in policies.items() if p.calls_per_minute is not None
        }
        rules = [
            self.policies_match,
            permitted(needs),
            strict_arguments,
            *before,
            quota(limits, clock=clock),
        ]
        self.before, self.after = BeforeTool(rules), AfterTool([max_result(), *after])
        self.breaker, self.ledger = breaker or Breaker(clock=clock), Ledger(policies)
        super().__init__(
            [
                self.before,  # first, so that not even a cached result goes to the wrong person
                _Fallbacks(policies),  # outside the cache, which must not keep a fallback
                ToolCache(policies, clock=clock),
                self.breaker,
                self.after,  # inside both, so that a bad result is not cached, and is counted
                self.ledger,
                Execution(policies),
            ]
        )

    def policies_match(self, request: ToolCallRequest) -> None:
        """A policy under a misspelt name would leave the real tool unguarded."""
        tools = {tool.name for tool in request.runtime.tools}
        if tools and (unknown := sorted(self.policies.keys() - tools - {"*"})):
            raise ValueError(f"There is a policy for {unknown}, but the tools are {sorted(tools)}.")
