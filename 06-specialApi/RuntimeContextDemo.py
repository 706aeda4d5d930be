# %% [markdown]
# # Keys, databases and saved state
#
# The teahouse and the bikeshop each have a database, a choice of model and an API key, which is
# their password for the courier's service. A colleague would keep all three in the state, and hide
# them from the result with an output schema. But the desk is about to start saving its
# conversations. **What goes wrong once the state is saved?**

# %%
import sqlite3
from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import chat_model, expect_error


def open_orders(status: str) -> sqlite3.Connection:
    """A database in memory with one order, which any node may use."""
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
# ## Saving the state
#
# A **checkpointer** stores the state after each step. It files it under a **thread**, which is one
# conversation. You name the thread in `configurable`, the part of the config for settings that the
# graph's own parts read. [Remembering between runs](CheckpointDemo.ipynb) goes into this. Here we
# only look at what gets stored, so the graph's one node does nothing.

# %%
from langgraph.checkpoint.memory import InMemorySaver


class Everything(TypedDict, total=False):
    order_id: str
    model_name: str
    api_key: str
    database: sqlite3.Connection


class Public(TypedDict):
    order_id: str


crowded = StateGraph(Everything, output_schema=Public)
crowded.add_node("nothing", lambda state: None).add_edge(START, "nothing")
thread = {"configurable": {"thread_id": "alice"}}

with expect_error(TypeError, "not msgpack serializable"):
    crowded.compile(checkpointer=InMemorySaver()).invoke({"database": tea_orders}, thread)

# %% [markdown]
# The checkpointer turns the state into bytes, in a format called msgpack, and an open connection
# cannot be turned into bytes. So leave out the database and try the API key. `saver.list` reads
# back what was stored.
#
# **Predict:** the state holds the API key, and the output schema has only `order_id`. Is the API
# key in the result? Is it in what the checkpointer saved?

# %%
saver = InMemorySaver()
with_key: Everything = {"order_id": "A1001", "api_key": TEA_KEY}
result = crowded.compile(checkpointer=saver).invoke(with_key, thread)

stored = str(list(saver.list(thread)))
print("result:", result)
print("key in storage:", TEA_KEY in stored)

assert result == {"order_id": "A1001"}
assert TEA_KEY in stored

# %% [markdown]
# The result is clean, but the key is in storage, and nothing warned you. An output schema filters
# what `invoke` returns, and not what is saved.
#
# ## A model, a key and a database in the context
#
# The context holds what a run works *with*, and the state what it works *on*. As in
# [chapter 4](../04-node/Node_Parameters.ipynb), a dataclass is the graph's `context_schema`, and
# nodes read it from `runtime.context`.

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
    model = chat_model(model=runtime.context.model_name, script=[])  # always the stand-in
    reply = model.invoke(f"Summarise: the order is {state['status']}, due on {state['day']}.")
    return {"reply": reply.text, "written_by": model.model_name}


# %%
builder = StateGraph(Ticket, context_schema=Shop)
builder.add_sequence([look_up, write_reply])
builder.add_edge(START, "look_up")
graph = builder.compile()

# %% [markdown]
# The same graph gets the same input twice, each time with another shop as its `context=`.

# %%
teahouse = Shop(tea_orders, TEA_KEY)
bikeshop = Shop(bike_orders, BIKE_KEY, model_name="large-model")

tea = graph.invoke({"order_id": "A1001"}, context=teahouse)
bike = graph.invoke({"order_id": "A1001"}, context=bikeshop)
for key in tea:
    print(f"{key}\n  teahouse: {tea[key]}\n  bikeshop: {bike[key]}")

assert (tea["status"], tea["day"], tea["written_by"]) == ("shipped", "Friday", "small-model")
assert (bike["status"], bike["day"]) == ("being packed", "Monday")
assert bike["written_by"] == "large-model"
assert TEA_KEY not in str(tea)

# %% [markdown]
# Each run used its own shop's database, key and model, and the result holds only the ticket. (The
# model names are made up, and a provider would refuse them. A `script`, even an empty one, keeps
# the model on the offline stand-in, which answers to any name.)
#
# ## What is saved now?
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
# The connection is no trouble now, and the key stays out of storage. The context is not saved, so
# pass it with every run, even on the same thread.
#
# The config also arrives with each run, and some code puts a key there, beside `thread_id`.
#
# **Predict:** the API key is in the config's `configurable`, and not in the state. Does the
# checkpointer save it?

# %%
saver = InMemorySaver()
config = {"configurable": {"thread_id": "alice", "api_key": TEA_KEY}}
builder.compile(checkpointer=saver).invoke({"order_id": "A1001"}, config, context=teahouse)

metadata = next(saver.list(thread)).metadata
print("key in storage:", TEA_KEY in str(metadata))

assert metadata["api_key"] == TEA_KEY

# %% [markdown]
# It does. Strings in `configurable` are copied into the metadata that is stored with the state. Of
# the three places, only the context keeps a key out of storage.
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
# - State is saved, whatever the output schema says. A connection in it stops the run, and a key in
#   it ends up in storage. So does a key in `configurable`.
# - Put a model's name, a key and a database in the context: declare it with `context_schema`, pass
#   it with `context=` and read it from `runtime.context`.
# - Context is not saved. Pass it with every run, and freeze it so that no node reassigns a field.
#
# **Try it:** make `look_up` add `shop.api_key` to the end of `status`, as a careless debugging line
# might. Build the graph again and run the first cell under "What is saved now?". Does the context
# still protect the key?

# %% [raw] tags=["teaching"]
# expect = """That an output schema keeps a key secret. It filters what `invoke` returns, and the
# checkpointer saves the key all the same."""
# demo = """Make `look_up` add `shop.api_key` to the end of `status`. Build the graph again and run
# the first cell under "What is saved now?". The key is in storage, and the assert fails."""
#
# [[slide]]
# title = "An output schema filters the result, not what is saved"
# cell = "with_key: Everything"
# code = ["class Public", "crowded = ", "with_key: Everything", "result = crowded"]
# note = "`Everything` is a state with `order_id` and `api_key` among its keys."
#
# [[slide]]
# title = "The context holds what a run works with"
# cell = "class Shop"
# code = ["class Shop", "def look_up"]
#
# [[slide]]
# title = "The state is saved, and the context is not"
# cell = "remembering ="
# code = ["teahouse =", "remembering =", "remembering.invoke", "stored ="]
#
# [[slide]]
# title = "A key in configurable is saved too"
# cell = "metadata = next"
# code = ["config =", "builder.compile(", "metadata =", 'print("key in']
