# %% [markdown]
# # What a node is given
#
# The desk serves two shops, `teahouse` and `bikeshop`, and we want one compiled graph for both.
# Each shop has its own order book and a secret key for the courier. Each run has a request id that
# belongs in the log. **How do the shop and the request id reach a node?**
#
# ## Everything in the state
#
# In [the last lesson](DefNode.ipynb), `partial` needed a graph for each shop. The only way that we
# know to pass something to one run is the state, so we put the shop there.
#
# **Predict:** the shop goes in with the state, and the node returns only `parcel`. A web page gets
# whatever `invoke` returns. What does the page get?

# %%
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from graphcourse import expect_error


@dataclass(frozen=True)
class Shop:
    name: str
    book: dict[str, str]  # order id to parcel number
    courier_key: str


teahouse = Shop("teahouse", {"A1001": "TEA-17"}, courier_key="made-up-1")
bikeshop = Shop("bikeshop", {"A1001": "BIKE-90"}, courier_key="made-up-2")


# %%
class CrowdedTicket(TypedDict, total=False):
    order_id: str
    parcel: str
    shop: Shop


def find_from_state(state: CrowdedTicket) -> CrowdedTicket:
    return {"parcel": state["shop"].book[state["order_id"]]}


builder = StateGraph(CrowdedTicket)
builder.add_node(find_from_state)
builder.add_edge(START, "find_from_state")
builder.add_edge("find_from_state", END)

result = builder.compile().invoke({"order_id": "A1001", "shop": teahouse})
print("keys in the result:", list(result))
print("the secret is in it:", teahouse.courier_key in str(result))

assert teahouse.courier_key in str(result)

# %% [markdown]
# The parcel, and with it the shop's order book and its secret. The state is the data that a run
# works on: nodes change it, traces show it and the caller gets it back. The shop is not data of
# that kind. It is part of the surroundings in which the work is done.
#
# ## `runtime`: the run's environment
#
# Such things go in the run's **context**, an object that you pass beside the input. It takes three
# changes: declare its type with `context_schema=`, pass it with `context=`, and give the node a
# parameter called `runtime`. The node then finds it at `runtime.context`.

# %%
from langgraph.runtime import Runtime


class Ticket(TypedDict, total=False):
    order_id: str
    parcel: str


def find_parcel(state: Ticket, runtime: Runtime[Shop]) -> Ticket:
    return {"parcel": runtime.context.book[state["order_id"]]}


def desk(node: Callable) -> CompiledStateGraph:
    builder = StateGraph(Ticket, context_schema=Shop)
    builder.add_node("find_parcel", node)
    builder.add_edge(START, "find_parcel")
    builder.add_edge("find_parcel", END)
    return builder.compile()


graph = desk(find_parcel)
for_tea = graph.invoke({"order_id": "A1001"}, context=teahouse)
for_bikes = graph.invoke({"order_id": "A1001"}, context=bikeshop)
print(for_tea, for_bikes, sep="\n")

assert for_tea == {"order_id": "A1001", "parcel": "TEA-17"}
assert for_bikes == {"order_id": "A1001", "parcel": "BIKE-90"}

# %% [markdown]
# One graph serves both shops, and the results hold only the ticket. The graph does not remember
# the context, or check that you passed one. Leave it out and `runtime.context` is `None`.

# %%
with expect_error(AttributeError, "'NoneType' object has no attribute 'book'"):
    graph.invoke({"order_id": "A1001"})

# %% [markdown]
# ## `config`: the run's settings
#
# The request id is different again. It does not change the answer; it labels the run. `invoke`
# takes a second argument for settings of this kind, the **config**. It is a dictionary whose keys
# LangChain defines, such as `tags` (a list of labels) and `metadata` (a dictionary of them).
#
# A node that has a parameter called `config` receives it. LangGraph adds metadata of its own, such
# as the number of the step.

# %%
from langchain_core.runnables import RunnableConfig


def find_and_log(state: Ticket, config: RunnableConfig, runtime: Runtime[Shop]) -> Ticket:
    about = config["metadata"]
    log.append(f"{about['request_id']} {config['tags']} step {about['langgraph_step']}")
    return {"parcel": runtime.context.book[state["order_id"]]}


log: list[str] = []  # stands in for the desk's log file
settings: RunnableConfig = {"tags": ["chat"], "metadata": {"request_id": "req-7"}}
result = desk(find_and_log).invoke({"order_id": "A1001"}, settings, context=teahouse)
print(result)
print(log)

assert result == {"order_id": "A1001", "parcel": "TEA-17"}
assert log == ["req-7 ['chat'] step 1"]

# %% [markdown]
# ## How LangGraph knows what to pass
#
# `runtime` was the second parameter of `find_parcel` and the third of `find_and_log`, and both
# worked. LangGraph reads a node's signature and supplies what it asks for. This is called
# **injection**. Here are two nodes with all the right types.


# %%
def renamed_state(ticket: Ticket, runtime: Runtime[Shop]) -> Ticket:
    return {"parcel": runtime.context.book[ticket["order_id"]]}


def renamed_runtime(state: Ticket, rt: Runtime[Shop]) -> Ticket:
    return {"parcel": rt.context.book[state["order_id"]]}


# %% [markdown]
# **Predict:** one node calls its state `ticket`, and the other calls its runtime `rt`. Does either
# node run?

# %%
result = desk(renamed_state).invoke({"order_id": "A1001"}, context=teahouse)
print(result)

assert result["parcel"] == "TEA-17"

with expect_error(TypeError, "missing 1 required positional argument: 'rt'"):
    desk(renamed_runtime).invoke({"order_id": "A1001"}, context=teahouse)

# %% [markdown]
# Only the first. The state always goes to the first parameter, whatever you call it. The others
# are injected **by name**: `rt` means nothing to LangGraph, even with the right type.
#
# | Parameter | Holds | You pass it as | In the result? |
# |---|---|---|---|
# | `state`, always first | The data: the order id, the parcel | `invoke(input)` | Yes |
# | `config` | This run's settings: tags, metadata | `invoke(input, config)` | No |
# | `runtime` | Its environment: the shop, its order book | `invoke(input, context=...)` | No |
#
# [Runtime context](../06-specialApi/RuntimeContextDemo.ipynb) takes context further, with a model
# and a database.
#
# ## Remember
#
# - `state` is the data, `config` is this run's settings, and `runtime` is its environment.
# - The state comes first. Ask for `config` and `runtime` by those exact names, and only when you
#   need them. If you annotate `config`, the type must be `RunnableConfig`.
# - Use `partial` for what is fixed when the graph is built, and context for what changes from run
#   to run.
#
# **Try it:** swap `config` and `runtime` in the signature of `find_and_log`. Does it still run?
# Then change the annotation of `config` to `dict`, and read the warning and the error.

# %% [raw] tags=["teaching"]
# expect = """That LangGraph fills in a node's parameters by their type or position. Only the state
# goes by position: `config` and `runtime` go by those exact names."""
# demo = """Swap `config` and `runtime` in the signature of `find_and_log` and run the cell: the
# result and the log are the same."""
#
# [[slide]]
# title = "A secret in the state comes back to the caller"
# cell = "class CrowdedTicket"
# code = ["teahouse = ", "def find_from_state", "result = ", "print(\"keys", "print(\"the secret"]
# note = "The shop's `courier_key` is its secret."
#
# [[slide]]
# title = "Context reaches the node, and not the result"
# cell = "for_tea = "
# code = ["def find_parcel", "for_tea = ", "for_bikes = ", "print(for_tea"]
# note = "The graph declares the type with `StateGraph(Ticket, context_schema=Shop)`."
#
# [[slide]]
# title = "The state goes by position, and runtime by name"
# cell = "desk(renamed_state)"
# code = ["def renamed_state", "def renamed_runtime"]
#
# [[slide]]
# title = "Of the three, only the state is in the result"
# cell = "| Parameter | Holds |"
