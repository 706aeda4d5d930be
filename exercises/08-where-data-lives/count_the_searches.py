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

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model, trace

CATALOGUE = ["teapot", "tea tray", "kettle", "tin of oolong", "tin of sencha"]


@tool
def search(word: str) -> str:
    """Search the catalogue for a word."""
    found = [item for item in CATALOGUE if word in item]
    return ", ".join(found) or "Nothing found."


def make_agent(model: BaseChatModel) -> CompiledStateGraph:
    agent = create_agent(model, [search], checkpointer=InMemorySaver())
    return agent.with_config(recursion_limit=12)


if __name__ == "__main__":
    calls = [Call("search", {"word": word}) for word in ("tin", "coffee", "tea")]
    agent = make_agent(chat_model(script=[calls, "We have no coffee."]))
    question = {"messages": [("user", "Do you sell tins, coffee or tea?")]}
    trace(agent, question, {"configurable": {"thread_id": "monday"}}).show()
