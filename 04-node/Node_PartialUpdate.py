# %% [markdown]
# # Return only what changed
#
# Each refund ticket keeps a history for the shop's accountant. A ticket is opened, priced and paid,
# so its history should have three lines. The accountant has found tickets that say they were priced
# twice. **Where do the extra lines come from?**

# %%
import operator
from collections.abc import Callable
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from graphcourse import trace


class Refund(TypedDict, total=False):
    order_id: str
    amount: int
    history: Annotated[list[str], operator.add]


def refund_desk(price: Callable, pay: Callable) -> CompiledStateGraph:
    builder = StateGraph(Refund)
    builder.add_node("price", price)
    builder.add_node("pay", pay)
    builder.add_edge(START, "price")
    builder.add_edge("price", "pay")
    builder.add_edge("pay", END)
    return builder.compile()


def new_ticket() -> Refund:
    return {"order_id": "A1001", "amount": 0, "history": ["opened"]}


# %% [markdown]
# ## Returning the whole state
#
# These two nodes follow a habit that is good elsewhere in Python: copy what you were given, change
# the copy, and return it.


# %%
def price_whole(state: Refund) -> Refund:
    return {**state, "amount": 18, "history": [*state["history"], "priced"]}


def pay_whole(state: Refund) -> Refund:
    return {**state, "history": [*state["history"], "paid"]}


# %% [markdown]
# **Predict:** `history` starts with one line and has the reducer `operator.add`. Two nodes each
# return the whole history plus one new line. How many lines are there at the end?

# %%
run = trace(refund_desk(price_whole, pay_whole), new_ticket())
run.show()

assert run.state_after(1)["history"] == ["opened", "opened", "priced"]
assert run.result["history"] == ["opened", "opened", "priced"] * 2 + ["paid"]

# %% [markdown]
# Seven. What a node returns is not the new state. It is a set of writes, one for each key, and
# each write goes through that key's reducer. `price` wrote `["opened", "priced"]`, and the reducer
# added that to the `["opened"]` it already had. Then `pay` doubled the list again. `trace` knows
# this mistake, and reports a "Finding" for each of the two nodes.
#
# Return the new line and nothing else. Keys that you leave out keep their values.


# %%
def price(state: Refund) -> Refund:
    return {"amount": 18, "history": ["priced"]}


def pay(state: Refund) -> Refund:
    return {"history": ["paid"]}


result = refund_desk(price, pay).invoke(new_ticket())
print(result)

assert result == {"order_id": "A1001", "amount": 18, "history": ["opened", "priced", "paid"]}

# %% [markdown]
# ## Why the habit goes unnoticed
#
# Above, `order_id` came to no harm: it has no reducer, so it was replaced by itself. A list of
# messages is safe as well, because `add_messages` recognises a message by its id. A chat graph can
# return its whole state for months, until someone adds an ordinary list.

# %%
from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.graph import add_messages


class Chat(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]
    history: Annotated[list[str], operator.add]


def change_nothing(state: Chat) -> Chat:
    return state


builder = StateGraph(Chat)
builder.add_node(change_nothing)
builder.add_edge(START, "change_nothing")
builder.add_edge("change_nothing", END)

chat = builder.compile().invoke({"messages": [HumanMessage("Refund me")], "history": ["opened"]})
print("messages:", [message.text for message in chat["messages"]])
print("history: ", chat["history"])

assert len(chat["messages"]) == 1
assert chat["history"] == ["opened", "opened"]

# %% [markdown]
# The node changed nothing, and the history still doubled. To change nothing, return `None`.
#
# ## A key that the schema does not have
#
# The opposite fault loses a write. As [chapter 1](../chapters/01-first-graph.ipynb) showed, a key
# that the schema does not declare is dropped with no error. Call the amount `total`, and a refund
# of 0 is paid. Since the run will not tell you, let a test call the node and compare its keys with
# the schema's, which Python keeps in `__annotations__`.


# %%
def price_misnamed(state: Refund) -> Refund:
    return {"total": 18, "history": ["priced"]}


def undeclared_keys(node: Callable) -> list[str]:
    return [key for key in node(new_ticket()) if key not in Refund.__annotations__]


result = refund_desk(price_misnamed, pay).invoke(new_ticket())
print(result)
print("undeclared:", undeclared_keys(price_misnamed))

assert result == {"order_id": "A1001", "amount": 0, "history": ["opened", "priced", "paid"]}
assert undeclared_keys(price) == []
assert undeclared_keys(price_misnamed) == ["total"]

# %% [markdown]
# ## Remember
#
# - Return only the keys that changed. For a list with an adding reducer, return only the new items.
# - Returning the whole state duplicates an `operator.add` list. `add_messages` hides the mistake.
# - A key that the schema does not declare is dropped without an error.
#
# **Try it:** in `refund_desk`, start `pay` from `START` too, in place of the edge from `price`, so
# that the two run in the same step. Run it with `price` and `pay`, then with `price_whole` and
# `pay_whole`. Why does one pair fail, and on a key that neither node meant to change?

# %% [raw] tags=["teaching"]
# expect = """That what a node returns is the new state. It is a set of writes, and each goes
# through its key's reducer, so a list that is returned whole is added to itself."""
# demo = """Make `change_nothing` return `None` and run the cell: the history keeps its one line,
# and the last assert objects."""
#
# [[slide]]
# title = "Returning the whole state adds the history to itself"
# cell = "run = trace(refund_desk"
# code = ["def new_ticket", "def price_whole", "def pay_whole", "run = trace"]
#
# [[slide]]
# title = "Return only the new line, and the reducer adds it"
# cell = "def price(state"
#
# [[slide]]
# title = "add_messages hides the same mistake"
# cell = "class Chat"
# code = ["class Chat", "def change_nothing", "chat = "]
