"""How a part says what it did. Without an observer round it, that costs nothing.

Details are names, counts and kinds of error: never prompts, arguments, results or secrets.
"""

from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any, Protocol


class Observer(Protocol):
    trace_id: str

    def headers(self) -> dict[str, str]: ...

    def report(self, component: str, event: str, level: str, details: dict[str, Any]) -> None: ...

    def span(self, name: str, attributes: dict[str, Any]) -> AbstractContextManager[Any]: ...


observer: ContextVar[Observer | None] = ContextVar("observer", default=None)


def report(component: str, event: str, level: str = "info", **details: Any) -> None:
    if current := observer.get():
        current.report(component, event, level, details)


def span(name: str, **attributes: Any) -> AbstractContextManager[Any]:
    current = observer.get()
    return current.span(name, attributes) if current else nullcontext()


def trace_id() -> str | None:
    """The id of this run's trace, for a tool or a stored record to carry."""
    current = observer.get()
    return current.trace_id if current else None
