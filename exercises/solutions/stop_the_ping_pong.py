"""Write it: the ticket that goes back and forth

The agent routes tickets with `move_ticket(team, reason)`. Billing says "try delivery", delivery
says "try billing", and the model obliges until the run crashes. `LoopGuard` misses it, because the
model words a new `reason` each time. Add middleware in `make_agent(model, tools)` to stop it.

- Two calls are the same if they have the same tool and the same arguments, leaving out "reason".
- A ping-pong is four calls in a row that go A, B, A, B, where A and B are not the same. They may be
  to any tools. You may assume that the model makes one call at a time.
- The fourth call does not run, and is not kept in `messages`. In its place the turn ends with an
  `AIMessage` whose text is `STUCK`.
- Only calls since the user's latest message count.

So billing, delivery, billing, delivery is stopped. Billing, delivery, billing, repairs is not, and
nor is the same call four times.
"""

# solution:
from collections.abc import Callable
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain.messages import AIMessage, AnyMessage
from langchain.tools import BaseTool, tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

# starter:
# from langchain.agents import create_agent
# from langchain.tools import BaseTool, tool
# from langchain_core.language_models import BaseChatModel
# from langgraph.graph.state import CompiledStateGraph
#
# end
from graphcourse import Call, chat_model, trace

STUCK = "I am going back and forth, so I am passing this to a colleague."


# solution:
def calls_this_turn(messages: list[AnyMessage]) -> list[tuple[str, dict[str, Any]]]:
    """Read from the messages. A list kept in the middleware would mix up different customers."""
    calls: list[tuple[str, dict[str, Any]]] = []
    for message in messages:
        if message.type == "human":
            calls.clear()
        for call in getattr(message, "tool_calls", []):
            # The id and the reason are new each time, and would make every call look different.
            args = {name: value for name, value in call["args"].items() if name != "reason"}
            calls.append((call["name"], args))
    return calls


@wrap_model_call
def stop_ping_pong(request: ModelRequest, handler: Callable) -> ModelResponse:
    response = handler(request)
    last = calls_this_turn([*request.messages, *response.result])[-4:]
    if len(last) == 4 and last[:2] == last[2:] and last[0] != last[1]:
        # The reply is replaced before it is stored, so no call is left without a result. And a
        # reply with no tool calls ends the turn.
        return ModelResponse([AIMessage(STUCK)])
    return response


def make_agent(model: BaseChatModel, tools: list[BaseTool]) -> CompiledStateGraph:
    return create_agent(model, tools, middleware=[stop_ping_pong]).with_config(recursion_limit=24)


# starter:
# def make_agent(model: BaseChatModel, tools: list[BaseTool]) -> CompiledStateGraph:
#     return create_agent(model, tools).with_config(recursion_limit=24)
#
#
# end
if __name__ == "__main__":

    @tool
    def move_ticket(team: str, reason: str) -> str:
        """Pass the ticket to a team."""
        return "Not ours. Try delivery." if team == "billing" else "Not ours. Try billing."

    teams = enumerate(["billing", "delivery"] * 7, 1)
    script = [Call("move_ticket", {"team": team, "reason": f"Try {n}."}) for n, team in teams]
    agent = make_agent(chat_model(script=script), [move_ticket])
    trace(agent, {"messages": [("user", "I paid for a parcel that never came.")]}).show()
