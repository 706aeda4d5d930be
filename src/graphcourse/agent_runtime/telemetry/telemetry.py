"""Where spans, log lines and metrics go."""

import logging
import os
from collections import deque
from pathlib import Path
from typing import Any

import structlog
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from prometheus_client import CollectorRegistry

from .metrics import Metrics

ALERT_RULES = Path(__file__).with_name("alerts.yml")
logger = logging.getLogger("agent_runtime")
logger.addHandler(logging.NullHandler())
_OTLP_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


class _Keep(SpanProcessor):
    def __init__(self, spans: deque[ReadableSpan]) -> None:
        self._spans = spans

    def on_end(self, span: ReadableSpan) -> None:
        self._spans.append(span)


class Telemetry:
    """Keeps the latest `keep` spans and log lines in memory, and the metrics in `registry`.

    Log lines also go to the standard logger "agent_runtime". Spans also go out over OTLP/HTTP when
    the standard variables name an endpoint. It sets nothing global, so a process can have several.
    """

    def __init__(self, keep: int = 2000) -> None:
        self.spans: deque[ReadableSpan] = deque(maxlen=keep)
        self.logs: deque[str] = deque(maxlen=keep)
        self.registry = CollectorRegistry()
        self._metrics = Metrics(self.registry)
        exporting = any(map(os.environ.get, _OTLP_VARIABLES))
        exporting &= os.environ.get("OTEL_TRACES_EXPORTER") != "none"
        self.provider = TracerProvider(shutdown_on_exit=exporting)
        self.provider.add_span_processor(_Keep(self.spans))
        if exporting:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

            self.provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self.tracer = self.provider.get_tracer("agent_runtime")
        self._stamp = structlog.processors.TimeStamper(fmt="iso", utc=True)
        self._render = structlog.processors.JSONRenderer()

    def record(
        self, trace_id: str | None, component: str, event: str, level: str, details: dict[str, Any]
    ) -> None:
        self._metrics.take(component, event, details)
        if level != "debug":  # those are only counted
            entry = {"trace_id": trace_id, "level": level, "component": component, "event": event}
            stamped = self._stamp(None, level, entry | {"details": details})
            self.logs.append(line := str(self._render(None, level, stamped)))
            getattr(logger, level)(line)

    def feedback(self, trace_id: str | None, helpful: bool) -> None:
        """A user's rating of a reply, whose metadata holds the trace id."""
        self.record(trace_id, "session", "feedback", "info", {"helpful": helpful})
