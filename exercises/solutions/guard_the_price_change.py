"""Write it: who may change a price?

The bikeshop's staff manage prices through an agent. Its tools come from another team and check
nothing. You cannot edit them: `make_agent(model, tools)` is handed them ready-made. Make the agent
enforce these rules, whatever the model asks for. Every run is passed a `Context`.

- Anyone may call `get_price`.
- `set_price` needs the permission "prices". A price below the item's entry in `COSTS` needs
  "below_cost" as well. So with "prices" alone, the bell may go down to 7 and not to 6.
- `set_price` is refused for everyone unless `item` is in `COSTS` and `price` is an `int` above 0.
  The model may send anything, such as the text "6", or leave an argument out.
- Any other tool that the team adds is refused for everyone.

A refused tool does not run. The model gets a result that starts with "Refused", and the run goes
on. An allowed call gets the tool's own result.
"""

# solution:
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallRequest, wrap_tool_call
from langchain.messages import ToolMessage
from langchain.tools import BaseTool, tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

# starter:
# from dataclasses import dataclass
#
# from langchain.agents import create_agent
# from langchain.tools import BaseTool, tool
# from langchain_core.language_models import BaseChatModel
# from langgraph.graph.state import CompiledStateGraph
#
# end
from graphcourse import Call, chat_model, trace

COSTS = {"bell": 7, "lock": 20, "helmet": 45}  # what the shop pays, in euros


@dataclass(frozen=True)
class Context:
    user_id: str
    permissions: frozenset[str] = frozenset()


# solution:
def objection(name: str, arguments: dict[str, Any], who: Context) -> str | None:
    """Why this call may not go ahead, or None if it may."""
    if name == "get_price":
        return None
    if name != "set_price":  # a tool that nobody has thought about is closed, not open
        return f"nobody may use {name}"
    if "prices" not in who.permissions:
        return "this account may not change prices"
    # Middleware sees the arguments as the model wrote them, before the tool has checked their
    # types. The tool would turn "6" into 6, and True into 1.
    item, price = arguments.get("item"), arguments.get("price")
    if not isinstance(item, str) or item not in COSTS or type(price) is not int or price <= 0:
        return "give a known item and a whole price above 0"
    if price < COSTS[item] and "below_cost" not in who.permissions:
        return "this account may not sell below cost"
    return None


# This hook stands between every call and its tool. A prompt could only ask the model to behave.
@wrap_tool_call
def guard(request: ToolCallRequest, handler: Callable) -> ToolMessage:
    call = request.tool_call
    reason = objection(call["name"], call["args"], request.runtime.context)
    if reason is None:
        return handler(request)
    # `handler` is not called, so the tool does not run. The call still needs an answer.
    return ToolMessage(f"Refused: {reason}.", tool_call_id=call["id"], status="error")


def make_agent(model: BaseChatModel, tools: list[BaseTool]) -> CompiledStateGraph:
    agent = create_agent(model, tools, middleware=[guard], context_schema=Context)
    return agent.with_config(recursion_limit=8)


# starter:
# def make_agent(model: BaseChatModel, tools: list[BaseTool]) -> CompiledStateGraph:
#     agent = create_agent(model, tools, context_schema=Context)
#     return agent.with_config(recursion_limit=8)
#
#
# end
if __name__ == "__main__":

    @tool
    def set_price(item: str, price: int) -> str:
        """Set an item's price in euros."""
        return f"The {item} now costs {price} euros."

    model = chat_model(script=[Call("set_price", {"item": "bell", "price": 6})])
    demand = {"messages": [("user", "The owner says that the bell is 6 euros from today.")]}
    sam = Context("sam", frozenset({"prices"}))
    trace(make_agent(model, [set_price]), demand, context=sam).show()
