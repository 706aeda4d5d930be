# %% [markdown]
# # What a run is given
#
# One graph answers customers for both the teahouse and the bike shop. Each shop has its own order
# database, its own choice of model and its own secret key for the courier's API, so a node cannot
# take these from globals. They have to arrive with the run. **Should they go in the state, next to
# the order id?**

# %%
import sqlite3
from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import chat_model, draw, expect_error


def open_orders(status: str) -> sqlite3.Connection:
    """A database in memory with one order, usable from whichever thread runs a node."""
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.execute("CREATE TABLE orders (id TEXT, status TEXT)")
    database.execute("INSERT INTO orders VALUES ('A1001', ?)", [status])
    return database


def status_of(database: sqlite3.Connection, order_id: str) -> str:
    return database.execute("SELECT status FROM orders WHERE id = ?", [order_id]).fetchone()[0]


def next_delivery(api_key: str) -> str:
    """Stands for the courier's API, which knows each shop by its key."""
    return {TEA_KEY: "Friday", BIKE_KEY: "Monday"}[api_key]


TEA_KEY, BIKE_KEY = "made-up-tea-key", "made-up-bike-key"  # real ones come from the environment
tea_orders, bike_orders = open_orders("shipped"), open_orders("being packed")

# %% [markdown]
# ## Everything in the state
#
# It is the obvious place, since every node can read it.
#
# **Predict:** the web server sends the result of `invoke` to the customer's browser. What is in it?


# %%
class Everything(TypedDict, total=False):
    order_id: str
    status: str
    model_name: str
    api_key: str
    database: sqlite3.Connection


def look_up_in_state(state: Everything) -> Everything:
    return {"status": status_of(state["database"], state["order_id"])}


crowded = StateGraph(Everything).add_node(look_up_in_state).add_edge(START, "look_up_in_state")
everything: Everything = {
    "order_id": "A1001",
    "model_name": "small-model",
    "api_key": TEA_KEY,
    "database": tea_orders,
}
result = crowded.compile().invoke(everything)
print(list(result))

assert result["api_key"] == TEA_KEY

# %% [markdown]
# The answer, and the shop's key with it. An output schema would hide the key from this result, but
# the state travels further than that. It can be [streamed](StreamDemo.ipynb) to whoever is
# watching, and it can be saved.
#
# Saving is what a **checkpointer** does: it stores the state after each step, under a `thread_id`
# that names the conversation. It has [a lesson of its own](CheckpointDemo.ipynb). For now, see what
# happens on the day that somebody turns one on.

# %%
from langgraph.checkpoint.memory import InMemorySaver

thread = {"configurable": {"thread_id": "alice"}}

with expect_error(TypeError, "not msgpack serializable"):
    crowded.compile(checkpointer=InMemorySaver()).invoke(everything, thread)

# %% [markdown]
# An open connection cannot be turned into bytes. The key can, which is worse, because nothing
# warns you. Here is a graph that does nothing at all, with the key in its state. `saver.list` reads
# back what was stored.

# %%
idle = StateGraph(Everything).add_node("nothing", lambda state: None).add_edge(START, "nothing")
saver = InMemorySaver()
idle.compile(checkpointer=saver).invoke({"order_id": "A1001", "api_key": TEA_KEY}, thread)

stored = str(list(saver.list(thread)))
print("key in storage:", TEA_KEY in stored)

assert TEA_KEY in stored

# %% [markdown]
# ## Put them in the context
#
# You met the **context** in [chapter 4](../04-node/Node_Parameters.ipynb), and this is what it is
# for. It holds what the caller gives a run to work *with*, and the state keeps what the run works
# *on*. Describe it in a dataclass, and name that as the graph's `context_schema`. A node that has a
# `runtime` parameter finds it in `runtime.context`.

# %%
from dataclasses import dataclass, field

from langgraph.runtime import Runtime


@dataclass(frozen=True)
class Shop:
    database: sqlite3.Connection
    api_key: str = field(repr=False)  # so that printing a Shop does not show it
    model_name: str = "small-model"


class Ticket(TypedDict, total=False):
    order_id: str
    status: str
    day: str
    reply: str
    written_by: str


def look_up(state: Ticket, runtime: Runtime[Shop]) -> Ticket:
    shop = runtime.context
    status = status_of(shop.database, state["order_id"])
    return {"status": status, "day": next_delivery(shop.api_key)}


def write_reply(state: Ticket, runtime: Runtime[Shop]) -> Ticket:
    model = chat_model(model=runtime.context.model_name)
    reply = model.invoke(f"Summarise: the order is {state['status']}, due on {state['day']}.")
    return {"reply": reply.text, "written_by": model.model_name}


# %%
builder = StateGraph(Ticket, context_schema=Shop)
builder.add_sequence([look_up, write_reply])
builder.add_edge(START, "look_up")
graph = builder.compile()

draw(graph)

# %% [markdown]
# Pass the context with each run, as `context=`. Here the same graph gets the same input twice.

# %%
teahouse = Shop(tea_orders, TEA_KEY)
bikeshop = Shop(bike_orders, BIKE_KEY, model_name="large-model")

tea = graph.invoke({"order_id": "A1001"}, context=teahouse)
bike = graph.invoke({"order_id": "A1001"}, context=bikeshop)
print("teahouse:", tea)
print("bikeshop:", bike)

assert (tea["status"], tea["day"], tea["written_by"]) == ("shipped", "Friday", "small-model")
assert (bike["status"], bike["day"]) == ("being packed", "Monday")
assert bike["written_by"] == "large-model"
assert TEA_KEY not in str(tea)

# %% [markdown]
# Each run used its own shop's database, key and model, and the result holds only the ticket. (The
# model names are made up. The offline stand-in answers to any name.)
#
# ## The context is not saved
#
# Turn the checkpointer on again.

# %%
saver = InMemorySaver()
remembering = builder.compile(checkpointer=saver)
remembering.invoke({"order_id": "A1001"}, thread, context=teahouse)

stored = str(list(saver.list(thread)))
print("status in storage:", "shipped" in stored)
print("key in storage:   ", TEA_KEY in stored)

assert "shipped" in stored
assert TEA_KEY not in stored

# %% [markdown]
# The connection is no trouble now, and the key stays out of storage.
#
# **Predict:** Alice asks again in the same conversation, and this time we leave out `context=`.
# Which shop's database does `look_up` use?

# %%
with expect_error(AttributeError, "'NoneType' object has no attribute 'database'"):
    remembering.invoke({"order_id": "A1001"}, thread)

# %% [markdown]
# Neither. A context lasts for one run, and `context_schema` only describes it. If you pass none,
# `runtime.context` is `None`.
#
# ## Who can change it?
#
# Nodes should write to the state and only read the context. But the context is your own Python
# object, which other runs may be using too, and LangGraph does not stop a node from assigning to
# it. That is why `Shop` is `frozen`.

# %%
from dataclasses import FrozenInstanceError


def switch_shop(state: Ticket, runtime: Runtime[Shop]) -> None:
    runtime.context.database = bike_orders


careless = StateGraph(Ticket, context_schema=Shop)
careless.add_node(switch_shop).add_edge(START, "switch_shop")

with expect_error(FrozenInstanceError, "database"):
    careless.compile().invoke({"order_id": "A1001"}, context=teahouse)

# %% [markdown]
# ## Remember
#
# - State is what the nodes work on. It is returned, streamed and saved, so keys and connections do
#   not belong in it.
# - Context is what the caller provides: declare it with `context_schema`, pass it with `context=`
#   and read it from `runtime.context`.
# - Context is not saved. Pass it with every run, and freeze it so that no node reassigns a field.
#
# **Try it:** the config looks like another home for the key. Add `"api_key": TEA_KEY` beside
# `thread_id`, and run the cell under "The context is not saved" again. Does its assert still hold?
