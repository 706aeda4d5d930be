"""Middleware written once, for sync and async runs alike.

LangChain wants each wrap hook twice, as `def` and as `async def`. A layer writes it once, as a
generator, and `yield` stands where the call or the `await` would be:

    def around_model(self, request):
        response = yield request.override(tools=[])
        return response

Only wrap hooks are used in this package. A `before_*` or `after_*` hook adds a step to every round.
"""

from collections.abc import Awaitable, Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, TypeVar

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest

T = TypeVar("T")
Flow = Generator[Any, Any, T]
_STEP_HOOKS = [
    f"{when}_{what}"
    for when in ("before", "abefore", "after", "aafter")
    for what in ("agent", "model")
]


@dataclass(frozen=True)
class Either:
    """Yield this for other work that has a sync and an async form, such as a store's `get`."""

    sync: Callable[[], Any]
    asynchronous: Callable[[], Awaitable[Any]]


def either(target: Any, method: str, *args: Any, **kwargs: Any) -> Either:
    """`either(store, "get", ...)` is `store.get(...)` or `await store.aget(...)`."""
    return Either(
        lambda: getattr(target, method)(*args, **kwargs),
        lambda: getattr(target, f"a{method}")(*args, **kwargs),
    )


def drive(flow: Flow[T], handler: Callable[[Any], Any]) -> T:
    """Run a flow. What a yielded call returns or raises arrives at its `yield`."""
    try:
        wanted = next(flow)
        while True:
            try:
                result = wanted.sync() if isinstance(wanted, Either) else handler(wanted)
            except BaseException as error:
                wanted = flow.throw(error)
            else:
                wanted = flow.send(result)
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]


async def adrive(flow: Flow[T], handler: Callable[[Any], Awaitable[Any]]) -> T:
    try:
        wanted = next(flow)
        while True:
            try:
                call = wanted.asynchronous() if isinstance(wanted, Either) else handler(wanted)
                result = await call
            except BaseException as error:
                wanted = flow.throw(error)
            else:
                wanted = flow.send(result)
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]


class ModelLayer(AgentMiddleware[Any, Any, Any]):
    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        raise NotImplementedError

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return drive(self.around_model(request), handler)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Any]
    ) -> Any:
        return await adrive(self.around_model(request), handler)


class ToolLayer(AgentMiddleware[Any, Any, Any]):
    def around_tool(self, request: ToolCallRequest) -> Flow[Any]:
        raise NotImplementedError

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return drive(self.around_tool(request), handler)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return await adrive(self.around_tool(request), handler)


class Stack(AgentMiddleware[Any, Any, Any]):
    """Several middleware with wrap hooks as one, outermost first.

    `create_agent` wraps each middleware's hooks for tracing, which costs more than most layers do.
    """

    def __init__(self, layers: Sequence[AgentMiddleware[Any, Any, Any]]) -> None:
        self.layers = list(layers)
        for kind, hook in product(map(type, self.layers), _STEP_HOOKS):
            if getattr(kind, hook) is not getattr(AgentMiddleware, hook):
                raise TypeError(
                    f"{kind.__name__}.{hook} would never run here, where only wrap hooks do. "
                    "Put it in a middleware of its own, beside the runtime."
                )

    def _chain(self, hook: str, handler: Callable[..., Any]) -> Callable[..., Any]:
        for layer in reversed(self.layers):
            if getattr(type(layer), hook) is not getattr(AgentMiddleware, hook):
                handler = partial(getattr(layer, hook), handler=handler)
        return handler

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return self._chain("wrap_model_call", handler)(request)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Any]
    ) -> Any:
        return await self._chain("awrap_model_call", handler)(request)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return self._chain("wrap_tool_call", handler)(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return await self._chain("awrap_tool_call", handler)(request)
