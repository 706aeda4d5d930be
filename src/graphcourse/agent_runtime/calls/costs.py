"""Times and prices each call of a model."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from langchain.agents.middleware import ModelRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langgraph.constants import TAG_NOSTREAM

from ..core.events import observer, report, span
from ..core.layer import Flow, ModelLayer, either
from ..core.turn import reply_of


class Price(NamedTuple):
    """For a million tokens, in any one currency."""

    input: float
    output: float


Prices = Mapping[str, Price]
_account: ContextVar[tuple[Prices, list[float]] | None] = ContextVar("account", default=None)


def model_name(model: BaseChatModel) -> str:
    return str(getattr(model, "model_name", None) or getattr(model, "model", type(model).__name__))


@contextmanager
def account(prices: Prices) -> Iterator[list[float]]:
    """Collects the cost of each call made inside it, those whose reply is thrown away too."""
    costs: list[float] = []
    token = _account.set((prices, costs))
    try:
        yield costs
    finally:
        _account.reset(token)


def side_call(model: BaseChatModel, prompt: str) -> Flow[AIMessage]:
    """A call for the runtime's own use, which is paid for but not streamed to the user."""
    reply: AIMessage = yield from _metered(
        model, lambda extra: either(model, "invoke", prompt, {"tags": [TAG_NOSTREAM]}, **extra)
    )
    return reply


@dataclass(eq=False)
class Metering(ModelLayer):
    """Goes innermost, so that it sees every attempt. It writes `cost` in the reply's metadata."""

    prices: Prices = field(default_factory=dict)

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        def with_settings(extra: dict[str, Any]) -> ModelRequest[Any]:
            settings = dict(request.model_settings)
            if extra:
                settings["extra_headers"] = (
                    settings.get("extra_headers", {}) | extra["extra_headers"]
                )
            return request.override(model_settings=settings)

        return (yield from _metered(request.model, with_settings, self.prices))


def _metered(model: BaseChatModel, call: Any, prices: Prices | None = None) -> Flow[Any]:
    name, watching, (known, costs) = model_name(model), observer.get(), _account.get() or ({}, [])
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": name}
    with span(f"chat {name}", **attributes) as current:
        report("model", "request", model=name)
        takes_headers = hasattr(model, "default_headers")
        began = time.perf_counter()
        try:
            response = yield call(
                {"extra_headers": watching.headers()} if watching and takes_headers else {}
            )
        except Exception as error:
            report("model", "error", "error", model=name, error=type(error).__name__)
            raise
        reply = response if isinstance(response, AIMessage) else reply_of(response)
        usage: Mapping[str, Any] = reply.usage_metadata or {}
        tokens = {kind: usage.get(kind, 0) for kind in ("input_tokens", "output_tokens")}
        price = (prices or known).get(name, Price(0, 0))
        cost = (tokens["input_tokens"] * price.input + tokens["output_tokens"] * price.output) / 1e6
        costs.append(cost)
        reply.response_metadata["cost"] = cost
        if current:
            current.set_attributes({f"gen_ai.usage.{kind}": n for kind, n in tokens.items()})
        report(
            "model", "reply", model=name, seconds=time.perf_counter() - began, cost=cost, **tokens
        )
    return response
