"""Write it: what could they not find?

The teahouse wants to know how often a customer searches the catalogue, and what they look for in
vain. Make the agent that `make_agent(model)` returns keep two more keys in its state:

- `searches`: how many times the tool `search` has been called in this conversation.
- `misses`: the words that found nothing, oldest first, repeats included.

After searches for "tin", "coffee" and "tea", `searches` is 3 and `misses` is `["coffee"]`.

Both keys carry on from turn to turn, and start afresh on a new thread. Until there is something to
record, a key may be missing. The model may ask for several searches in one reply, and each counts.
The caller sends only `messages`, and the model must get the same results from `search` as now.
"""

# solution:
import operator
from typing import Annotated, NotRequired

from langchain.agents import AgentState, create_agent
from langchain.messages import ToolMessage
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

# starter:
# from langchain.agents import create_agent
# from langchain.tools import tool
# from langchain_core.language_models import BaseChatModel
# from langgraph.checkpoint.memory import InMemorySaver
# from langgraph.graph.state import CompiledStateGraph
#
# end
from graphcourse import Call, chat_model, trace

CATALOGUE = ["teapot", "tea tray", "kettle", "tin of oolong", "tin of sencha"]


# solution:
# Searches in one reply run in the same step, so both keys need a reducer.
class SearchState(AgentState):
    searches: NotRequired[Annotated[int, operator.add]]
    misses: NotRequired[Annotated[list[str], operator.add]]


@tool
def search(word: str, runtime: ToolRuntime[None]) -> Command:
    """Search the catalogue for a word."""
    found = [item for item in CATALOGUE if word in item]
    # A tool that returns a Command has to answer the call itself.
    answer = ToolMessage(", ".join(found) or "Nothing found.", tool_call_id=runtime.tool_call_id)
    # Write only this call's share, and let the reducers add it up. Parallel calls all read the same
    # old count, so none of them could work out the new total.
    return Command(update={"searches": 1, "misses": [] if found else [word], "messages": [answer]})


def make_agent(model: BaseChatModel) -> CompiledStateGraph:
    # Without `state_schema`, the two writes would be dropped without an error.
    agent = create_agent(model, [search], state_schema=SearchState, checkpointer=InMemorySaver())
    return agent.with_config(recursion_limit=12)


# starter:
# @tool
# def search(word: str) -> str:
#     """Search the catalogue for a word."""
#     found = [item for item in CATALOGUE if word in item]
#     return ", ".join(found) or "Nothing found."
#
#
# def make_agent(model: BaseChatModel) -> CompiledStateGraph:
#     agent = create_agent(model, [search], checkpointer=InMemorySaver())
#     return agent.with_config(recursion_limit=12)
#
#
# end
if __name__ == "__main__":
    calls = [Call("search", {"word": word}) for word in ("tin", "coffee", "tea")]
    agent = make_agent(chat_model(script=[calls, "We have no coffee."]))
    question = {"messages": [("user", "Do you sell tins, coffee or tea?")]}
    trace(agent, question, {"configurable": {"thread_id": "monday"}}).show()
