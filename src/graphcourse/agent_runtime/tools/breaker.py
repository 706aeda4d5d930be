"""Stops calling a tool that keeps failing, and tries it again later."""

import time
from dataclasses import dataclass
from threading import Lock
from typing import Any, Literal

from langchain.agents.middleware import ModelRequest, ToolCallRequest

from ..core.bounded import Clock
from ..core.events import report
from ..core.layer import Flow, ModelLayer, ToolLayer
from ..core.schemas import name_of
from ..core.turn import failure_of, tool_error, with_system
from .execution import is_pause


@dataclass(eq=False)
class Breaker(ModelLayer, ToolLayer):
    """Opens after `failures` in a row. A refusal, such as "no such order", is not a failure.

    An open tool is hidden from the model, and refused as well, since a hidden tool still runs if
    the model names it. After `rest_seconds` one call is let through as a trial.
    """

    failures: int = 5
    rest_seconds: float = 30
    clock: Clock = time.monotonic

    def __post_init__(self) -> None:
        self._failing: dict[str, tuple[int, float]] = {}  # how many in a row, and when last
        self._lock = Lock()

    def state_of(self, tool: str) -> Literal["closed", "open", "half-open"]:
        count, since = self._failing.get(tool, (0, 0.0))
        if count < self.failures:
            return "closed"
        return "open" if self.clock() - since < self.rest_seconds else "half-open"

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        if down := [name for name in map(name_of, request.tools) if self.state_of(name) == "open"]:
            request = request.override(tools=[t for t in request.tools if name_of(t) not in down])
            request = with_system(request, f"Out of service for now: {', '.join(down)}.")
        return (yield request)

    def around_tool(self, request: ToolCallRequest) -> Flow[Any]:
        name = request.tool_call["name"]
        with self._lock:
            state, before = self.state_of(name), self._failing.get(name)
            if state == "half-open":  # this call is the trial, and the others go on resting
                self._failing[name] = (self.failures, self.clock())
        if state == "open":
            return tool_error(request, f"Error: {name} is out of service.", failure="breaker_open")
        try:
            result = yield request
        except Exception as error:
            if not is_pause(error):
                self._count(name, failed=True)
            elif before and state == "half-open":  # or the resumed trial would be refused
                self._failing[name] = before
            raise
        self._count(name, failed=failure_of(result) is not None)
        return result

    def _count(self, name: str, failed: bool) -> None:
        with self._lock:
            before = self._failing.pop(name, (0, 0.0))[0]
            if failed:
                self._failing[name] = (before + 1, self.clock())
        if failed and before + 1 >= self.failures:
            report("breaker", "opened", "warning", tool=name)
        elif before >= self.failures:
            report("breaker", "closed", tool=name)
