"""What the runtime is told about a tool."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import iscoroutinefunction

from langchain.agents.middleware import ToolCallRequest


@dataclass(frozen=True, kw_only=True)
class ToolPolicy:
    read_only: bool = False  # a tool is taken to change something unless this says otherwise
    permission: str | None = None
    calls_per_minute: int | None = None  # for each user
    timeout: float = 30
    isolated: bool = False  # run it in a process of its own, which a timeout kills
    cache_seconds: float = 0
    fallback: Callable[[ToolCallRequest], str] | None = None  # the answer when it fails
    compensate: Callable[[ToolCallRequest], object] | None = None  # undoes a half-done change

    def __post_init__(self) -> None:
        if not self.timeout > 0:
            raise ValueError(f"A timeout is a number of seconds above 0, not {self.timeout}.")
        if (self.cache_seconds or self.fallback) and not self.read_only:
            raise ValueError("Only a read_only tool can have cache_seconds or a fallback.")
        if iscoroutinefunction(self.fallback) or iscoroutinefunction(self.compensate):
            raise ValueError("fallback and compensate are plain functions, in async runs too.")


Policies = Mapping[str, ToolPolicy]
_UNLISTED = ToolPolicy()


def policy_for(policies: Policies, request: ToolCallRequest) -> ToolPolicy:
    """The entry "*" stands for every tool that has none of its own."""
    return policies.get(request.tool_call["name"]) or policies.get("*", _UNLISTED)
