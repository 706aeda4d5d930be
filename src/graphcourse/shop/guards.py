"""What a tool call passes on its way to the shop, outermost first."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ToolCallRequest,
    ToolErrorMiddleware,
)
from langchain_core.messages import ToolCall, ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command

from graphcourse.shop.context import require_context
from graphcourse.shop.records import Shop, ShopError

Result = ToolMessage | Command[Any]


class RefundCheck(AgentMiddleware[Any, Any]):
    """Refuses before a person is asked. A resumed call passes through here again.

    The approval's own `when` cannot do this: where it is false, the tool runs unapproved.
    """

    def __init__(self, shop: Shop) -> None:
        self._shop = shop

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        return self._refusal(request) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        return self._refusal(request) or await handler(request)

    def _refusal(self, request: ToolCallRequest) -> ToolMessage | None:
        context, call = require_context(request.runtime.context), request.tool_call
        if call["name"] != "refund_order":
            return None
        try:
            if "refund" not in context.permissions:
                raise ShopError("You do not have permission to refund.")
            if not isinstance(order_id := call["args"].get("order_id"), str):
                raise ShopError("A refund needs an order_id, such as A1001.")
            self._shop.order(context.tenant, context.user_id, order_id)
        except ShopError as error:
            text = _for_the_model(error, request)
            return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")
        return None


# An agent takes one middleware of each class name, so subclasses leave the built-in names free.
class RefundApproval(HumanInTheLoopMiddleware[Any, Any, Any]):
    def __init__(self, shop: Shop) -> None:
        def describe(tool_call: ToolCall, state: object, runtime: Runtime[Any]) -> str:
            who, args = runtime.context, tool_call["args"]
            order = shop.order(who.tenant, who.user_id, args["order_id"])
            amount = "in full" if args.get("amount") is None else f"{args['amount']} euros"
            return f"Refund {who.user_id} of the {who.tenant} {amount}? {order}"

        super().__init__(
            {"refund_order": {"allowed_decisions": ["approve", "reject"], "description": describe}},
            interrupt_mode="per_call",  # pauses inside RefundCheck, and validates the answer
        )


class ShopRefusals(ToolErrorMiddleware[Any, Any]):
    def __init__(self) -> None:
        super().__init__(_for_the_model)


def _for_the_model(error: Exception, request: ToolCallRequest) -> str | None:
    """Any other exception is a fault, whose text is not for customers. It ends the run."""
    return f"Error: {error}" if isinstance(error, ShopError) else None
