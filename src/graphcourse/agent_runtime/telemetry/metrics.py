"""Turns the parts' events into Prometheus metrics. No label holds a user, so they stay few."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(f"agent_{name}", about, labels, registry=registry)

        def histogram(name: str, about: str, buckets: list[float], *labels: str) -> Histogram:
            return Histogram(f"agent_{name}", about, labels, registry=registry, buckets=buckets)

        seconds = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60]
        self._sessions = counter("sessions", "Turns that ended", "outcome")
        self._rounds = histogram("session_rounds", "Model rounds in a turn", [1, 2, 3, 5, 8, 13])
        self._feedback = counter("feedback", "Users' ratings", "helpful")
        self._replies = counter("model_replies", "Replies received")
        self._format_failures = counter("format_failures", "Replies that could not be read as sent")
        self._model_errors = counter("model_errors", "Failed requests", "model", "error")
        self._tokens = counter("model_tokens", "Tokens used", "model", "kind")
        self._cost = counter("model_cost", "Cost, in the prices' currency", "model")
        self._latency = histogram("model_seconds", "Time to a whole reply", seconds, "model")
        self._lookups = counter("cache_lookups", "Cache look-ups", "cache", "result")
        self._calls = counter("tool_calls", "Tool calls, by how they ended", "tool", "status")
        self._tool_errors = counter("tool_errors", "Crashes and timeouts", "tool", "failure")
        self._tool_time = histogram("tool_seconds", "Time in a tool call", seconds, "tool")
        self._checks = counter("gate_checks", "Things that a gate examined", "gate")
        self._failures = counter("gate_failures", "Verdicts", "gate", "rule", "action")

    def take(self, component: str, event: str, details: dict[str, Any]) -> None:
        match component, event:
            case "session", "finished":
                self._sessions.labels(details["outcome"]).inc()
                self._rounds.observe(details["rounds"])
            case "session", "feedback":
                self._feedback.labels("yes" if details["helpful"] else "no").inc()
            case "model", "reply":
                model = details["model"]
                self._replies.inc()
                self._latency.labels(model).observe(details["seconds"])
                self._cost.labels(model).inc(details["cost"])
                for kind in ("input", "output"):
                    self._tokens.labels(model, kind).inc(details[f"{kind}_tokens"])
            case "model", "error":
                self._model_errors.labels(details["model"], details["error"]).inc()
            case "model", "format_failure":
                self._format_failures.inc()
            case "cache", "lookup":
                self._lookups.labels(details["cache"], "hit" if details["hit"] else "miss").inc()
            case "tool", "end":
                self._calls.labels(details["tool"], details["status"]).inc()
                self._tool_time.labels(details["tool"]).observe(details["seconds"])
            case "tool", "failure":  # counted even where a retry or a fallback hides it
                self._tool_errors.labels(details["tool"], details["failure"]).inc()
            case "gate", "check":
                self._checks.labels(details["gate"]).inc()
            case "gate", "failure":
                self._failures.labels(details["gate"], details["rule"], details["action"]).inc()
