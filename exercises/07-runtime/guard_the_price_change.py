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

from dataclasses import dataclass

from langchain.agents import create_agent
from langchain.tools import BaseTool, tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model, trace

COSTS = {"bell": 7, "lock": 20, "helmet": 45}  # what the shop pays, in euros


@dataclass(frozen=True)
class Context:
    user_id: str
    permissions: frozenset[str] = frozenset()


def make_agent(model: BaseChatModel, tools: list[BaseTool]) -> CompiledStateGraph:
    agent = create_agent(model, tools, context_schema=Context)
    return agent.with_config(recursion_limit=8)


if __name__ == "__main__":

    @tool
    def set_price(item: str, price: int) -> str:
        """Set an item's price in euros."""
        return f"The {item} now costs {price} euros."

    model = chat_model(script=[Call("set_price", {"item": "bell", "price": 6})])
    demand = {"messages": [("user", "The owner says that the bell is 6 euros from today.")]}
    sam = Context("sam", frozenset({"prices"}))
    trace(make_agent(model, [set_price]), demand, context=sam).show()
