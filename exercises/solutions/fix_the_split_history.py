"""Fix it: the stocktake that breaks off

A stocktake is one long turn: an instruction, and then round after round of counting shelves. To
keep requests small, `make_agent(model)` sends the instruction and only the latest messages. That
works while the model counts one shelf in each round. When it counts several at once, the run may
end with a 400 error from the model's server. Run the file to see it.

Mend it, so that no request is refused and each one holds:

- The instruction, which is the first message.
- As many of the latest rounds as fit in `KEEP` messages, in order. A round is a reply from the
  model with all its results, so counting three shelves at once makes a round of four messages.
- The very latest round in any case, even if it alone is longer than `KEEP`.

The agent's own `messages` must stay complete.
"""

from collections.abc import Callable

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain.messages import AnyMessage
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model, trace

KEEP = 6  # messages, besides the instruction


@tool
def count_shelf(shelf: int) -> str:
    """Count the tins on a shelf."""
    return f"Shelf {shelf} has {shelf * 7 % 20} tins."


def shortened(messages: list[AnyMessage]) -> list[AnyMessage]:
    instruction, *rest = messages
    # solution:
    # A cut by number can fall inside a round, and leave results whose call is gone. It is safe
    # only just before a reply from the model, so those are the places to choose from.
    starts = [at for at, message in enumerate(rest) if message.type == "ai"]
    fitting = [at for at in starts if len(rest) - at <= KEEP]
    # If none fits, send the latest round anyway. Without it the model would ask for it again.
    start = min(fitting, default=max(starts, default=0))
    return [instruction, *rest[start:]]
    # starter:
    # return [instruction, *rest[-KEEP:]]
    # end


@wrap_model_call
def shorten(request: ModelRequest, handler: Callable) -> ModelResponse:
    return handler(request.override(messages=shortened(request.messages)))


def make_agent(model: BaseChatModel) -> CompiledStateGraph:
    return create_agent(model, [count_shelf], middleware=[shorten]).with_config(recursion_limit=14)


if __name__ == "__main__":
    rounds = [[Call("count_shelf", {"shelf": n}) for n in some] for some in ([1, 2, 3], [4, 5])]
    agent = make_agent(chat_model(script=[*rounds, "All counted."]))
    trace(agent, {"messages": [("user", "Count shelves 1 to 5.")]}).show()
