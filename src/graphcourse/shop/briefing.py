"""What the support agent's model is sent: its instructions, and a history that it will accept."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage, ToolMessage

from graphcourse.shop.context import require_context

INSTRUCTIONS = (
    "You work at a shop's support desk. Take facts from your tools, and answer briefly. "
    "If a tool refuses, give its reason and do not call it again."
)
Request = ModelRequest[Any]
Response = ModelResponse[Any]


class Briefing(AgentMiddleware[Any, Any]):
    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        return handler(_briefed(request))

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        return await handler(_briefed(request))


def _briefed(request: Request) -> Request:
    require_context(request.runtime.context)  # before a model call is paid for
    selected = request.state.get("selected_order")
    prompt = f"{INSTRUCTIONS} The selected order is {selected}." if selected else INSTRUCTIONS
    return request.override(
        system_message=SystemMessage(prompt), messages=list(_with_results(request.messages))
    )


def _with_results(messages: list[AnyMessage]) -> Iterator[AnyMessage]:
    """A customer who writes during an approval leaves a call with no result. APIs refuse that."""
    for at, message in enumerate(messages):
        yield message
        if isinstance(message, AIMessage) and message.tool_calls:
            answered = set()
            for later in messages[at + 1 :]:
                if not isinstance(later, ToolMessage):
                    break
                answered.add(later.tool_call_id)
            for call in message.tool_calls:
                if call["id"] not in answered:
                    text = "Error: The conversation moved on before this call had a result."
                    yield ToolMessage(text, tool_call_id=call["id"], status="error")
