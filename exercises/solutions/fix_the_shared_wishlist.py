"""Fix it: a stranger's kettle on my wishlist

Customers keep wishlists with names of their own choosing, such as "birthday". There are two
complaints. Bob opened his birthday list for the first time, and found a kettle on it. And Alice
added a kettle and then a teapot, but her list shows only the teapot.

Repair the tools of the agent that `make_agent(model, store)` returns. Keep their names and the
parameters that the model fills in.

- `show_list` gives a list's items in the order they were added, such as "kettle, teapot", or
  "Empty." if it has none. An item that is added twice is on the list once.
- Each customer has their own lists. Each shop (the `tenant`) has its own customers.
- The lists live in `store`, so a later conversation finds them, even with a new agent.
"""

from dataclasses import dataclass

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from graphcourse import Call, chat_model


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


def namespace(who: Context) -> tuple[str, ...]:
    # solution:
    # The key is the list's name, and anyone can call a list "birthday". So the namespace alone has
    # to say whose it is, and that takes both the shop and the user.
    return ("wishlists", who.tenant, who.user_id)
    # starter:
    # return ("wishlists", who.tenant)
    # end


def items_on(list_name: str, runtime: ToolRuntime[Context]) -> list[str]:
    saved = runtime.store.get(namespace(runtime.context), list_name)
    return saved.value["items"] if saved else []


@tool
def add_wish(list_name: str, item: str, runtime: ToolRuntime[Context]) -> str:
    """Add an item to one of the customer's wishlists."""
    # solution:
    # A store has no reducers: `put` replaces the whole entry. So read it, add to it and write it
    # back. (Two calls at the same moment could both read the old list. A busy shop would give each
    # item an entry of its own.)
    items = items_on(list_name, runtime)
    if item not in items:
        runtime.store.put(namespace(runtime.context), list_name, {"items": [*items, item]})
    # starter:
    # runtime.store.put(namespace(runtime.context), list_name, {"items": [item]})
    # end
    return f"Added {item}."


@tool
def show_list(list_name: str, runtime: ToolRuntime[Context]) -> str:
    """Show one of the customer's wishlists."""
    return ", ".join(items_on(list_name, runtime)) or "Empty."


def make_agent(model: BaseChatModel, store: BaseStore) -> CompiledStateGraph:
    agent = create_agent(model, [add_wish, show_list], context_schema=Context, store=store)
    return agent.with_config(recursion_limit=8)


if __name__ == "__main__":
    store = InMemoryStore()
    for user_id, call in [
        ("alice", Call("add_wish", {"list_name": "birthday", "item": "kettle"})),
        ("bob", Call("show_list", {"list_name": "birthday"})),
        ("alice", Call("add_wish", {"list_name": "birthday", "item": "teapot"})),
        ("alice", Call("show_list", {"list_name": "birthday"})),
    ]:
        agent = make_agent(chat_model(script=[call, "Done."]), store)
        request = {"messages": [("user", "My birthday list, please.")]}
        result = agent.invoke(request, context=Context("teahouse", user_id))
        print(f"{user_id:5} {call.name:9} -> {result['messages'][-2].text}")
