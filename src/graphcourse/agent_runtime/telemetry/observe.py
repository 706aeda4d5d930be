"""Gives each turn one trace, and lets every part inside report to it."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from langchain.agents.middleware import ModelRequest, ToolCallRequest
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.types import Command
from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ..core.bounded import Bounded
from ..core.caller import caller_of
from ..core.events import observer
from ..core.layer import Flow, ModelLayer, ToolLayer
from ..core.schemas import name_of
from ..core.turn import (
    current_turn,
    failure_of,
    is_final,
    message_of,
    outcome_of,
    reply_of,
    turn_id,
)
from .telemetry import Telemetry


class _Turn:
    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        attributes = {"gen_ai.operation.name": "invoke_agent"}
        self.root = telemetry.tracer.start_span("run", attributes=attributes)
        # A disabled SDK gives every span the id 0, and the logs still need one.
        number = self.root.get_span_context().trace_id or secrets.randbits(128)
        self.trace_id = trace.format_trace_id(number)
        self.tools: set[str] = set()
        self.direct_calls: set[str | None] = set()

    def headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        TraceContextTextMapPropagator().inject(headers)
        return headers

    def report(self, component: str, event: str, level: str, details: dict[str, Any]) -> None:
        if "tool" in details and details["tool"] not in self.tools:  # the model's words
            details = details | {"tool": "unknown"}
        self._telemetry.record(self.trace_id, component, event, level, details)
        if level in ("warning", "error"):
            trace.get_current_span().add_event(f"{component}.{event}", details)

    @contextmanager
    def span(self, name: str, attributes: dict[str, Any]) -> Iterator[trace.Span]:
        with _current(self._telemetry.tracer.start_span(name, attributes=attributes), True) as span:
            yield span


@contextmanager
def _current(span: trace.Span, end: bool) -> Iterator[trace.Span]:
    # OpenTelemetry would record an exception's message, which can quote a prompt or a key.
    with trace.use_span(span, end, record_exception=False, set_status_on_exception=False):
        try:
            yield span
        except Exception as error:
            if not isinstance(error, GraphBubbleUp):
                span.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise


@dataclass(eq=False)
class Observe(ModelLayer, ToolLayer):
    """Goes outermost, with `Metering` innermost. The trace id is put in each reply's metadata.

    A turn's span stays open across a pause. Resumed in another process, it begins a new trace.
    """

    telemetry: Telemetry = field(default_factory=Telemetry)

    def __post_init__(self) -> None:
        self._open: Bounded[_Turn] = Bounded(10_000, seconds=24 * 3600)

    @contextmanager
    def _inside(self, request: ModelRequest[Any] | ToolCallRequest) -> Iterator[_Turn]:
        with self._open.lock:
            key = _key(request)
            turn = self._open.get(key) or self._open.put(key, _Turn(self.telemetry))
        token = observer.set(turn)
        try:
            with _current(turn.root, end=False):
                yield turn
        except ParentCommand:
            self._finish(request, "transferred")
            raise
        except GraphBubbleUp:
            turn.report("session", "paused", "info", {})
            raise
        except BaseException as error:
            self._finish(request, "failed" if isinstance(error, Exception) else "cancelled")
            raise
        finally:
            observer.reset(token)

    def _finish(self, request: ModelRequest[Any] | ToolCallRequest, outcome: str) -> None:
        if turn := self._open.pop(_key(request)):
            earlier = sum(m.type == "ai" for m in current_turn(request.state["messages"]))
            details = {"outcome": outcome, "rounds": earlier + isinstance(request, ModelRequest)}
            turn.report("session", "finished", "info", details)
            turn.root.set_attributes(details)  # type: ignore[arg-type]
            turn.root.end()

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        with self._inside(request) as turn:
            turn.tools.update(map(name_of, request.tools))
            response = yield request
            turn.report("state", "changed", "info", {"by": "model", "keys": ["messages"]})
        reply = reply_of(response)
        reply.response_metadata["trace_id"] = turn.trace_id
        if is_final(response):
            self._finish(request, outcome_of(reply))
        return response

    def around_tool(self, request: ToolCallRequest) -> Flow[Any]:
        name = request.tool.name if request.tool else "unknown"  # a made-up name is no label
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
        with self._inside(request) as turn, turn.span(f"execute_tool {name}", attributes) as span:
            turn.tools.add(name)
            turn.report("tool", "start", "info", {"tool": name})
            began, status = time.perf_counter(), "cancelled"
            try:
                result = yield request
                status = _status(result)
            except GraphBubbleUp as signal:
                status = "ok" if isinstance(signal, ParentCommand) else "paused"
                raise
            except Exception:
                status = "crash"
                raise
            finally:
                ended = {"tool": name, "status": status, "seconds": time.perf_counter() - began}
                turn.report("tool", "end", "info", ended)
            if status != "ok":
                span.set_status(trace.StatusCode.ERROR, status)
            update = result.update if isinstance(result, Command) else None
            keys = sorted(update) if isinstance(update, dict) else ["messages"]
            turn.report("state", "changed", "info", {"by": name, "keys": keys})
        if isinstance(result, Command) and result.graph == Command.PARENT:
            self._finish(request, "transferred")
        elif request.tool and request.tool.return_direct and _ends_the_run(request, turn):
            self._finish(request, "answered")
        return result


def _key(request: ModelRequest[Any] | ToolCallRequest) -> tuple[Any, ...]:
    info = request.runtime.execution_info
    return caller_of(request.runtime.context).key, info and info.thread_id, turn_id(request.state)


def _ends_the_run(request: ToolCallRequest, turn: _Turn) -> bool:
    """The model is skipped only if every call of its reply is to a `return_direct` tool."""
    turn.direct_calls.add(request.tool_call["id"])
    reply = next(m for m in reversed(request.state["messages"]) if m.type == "ai")
    return all(call["id"] in turn.direct_calls for call in reply.tool_calls)


def _status(result: Any) -> str:
    message = message_of(result)
    return failure_of(result) or ("refused" if message and message.status == "error" else "ok")
