# %% [markdown]
# # A graph inside a graph
#
# Before the desk refunds a return, the warehouse weighs the parcel and checks that the goods are in
# it. The warehouse team has its own graph for that, with its own tests, and changes it often. You
# do not want a copy of their nodes in yours. **Can their whole graph be one node of your graph?**

# %%
import operator
from collections.abc import Callable
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from graphcourse import draw, trace

SCALES = {"A1001": 900, "A1002": 40}  # what each returned parcel weighs, in grams


class Inspection(TypedDict, total=False):
    order_id: str
    grams: int
    complete: bool
    log: Annotated[list[str], operator.add]


def weigh(state: Inspection) -> Inspection:
    return {"grams": SCALES[state["order_id"]], "log": ["weighed"]}


def judge(state: Inspection) -> Inspection:
    return {"complete": state["grams"] > 500, "log": ["judged"]}


# %% [markdown]
# This builds the warehouse's graph, which runs on its own like any other. We will vary its last
# node and its input schema later.


# %%
def warehouse_graph(last: Callable, input_schema: type = Inspection) -> CompiledStateGraph:
    builder = StateGraph(Inspection, input_schema=input_schema)
    builder.add_sequence([("weigh", weigh), ("judge", last)])
    builder.add_edge(START, "weigh")
    return builder.compile()


print(warehouse_graph(judge).invoke({"order_id": "A1001"}))

# %% [markdown]
# ## Add it as a node
#
# `add_node` accepts a compiled graph in place of a function. The inner graph is then a
# **subgraph**, and the outer one is its **parent**. The desk has a state of its own, in which
# `order_id`, `complete` and `log` have the same names as in the warehouse's.


# %%
class Return(TypedDict, total=False):
    customer: str
    order_id: str
    complete: bool
    log: Annotated[list[str], operator.add]


def receive(state: Return) -> Return:
    return {"log": ["received"]}


def refund(state: Return) -> Return:
    return {"log": ["refunded" if state["complete"] else "refused"]}


def desk_graph(warehouse: CompiledStateGraph) -> CompiledStateGraph:
    builder = StateGraph(Return)
    builder.add_sequence([receive, ("warehouse", warehouse), refund])
    builder.add_edge(START, "receive")
    return builder.compile()


desk = desk_graph(warehouse_graph(judge))
draw(desk)

# %% [markdown]
# Keys with the same name are **shared**. Their values go in as the subgraph's input, and come back
# in its result, which the parent treats like any node's update.
#
# **Predict:** the desk logs `received`, the subgraph logs `weighed` and `judged`, and the desk
# logs `refunded`. What is in the desk's `log` at the end? And is the subgraph's `grams` in the
# result?

# %%
alice: Return = {"customer": "Alice", "order_id": "A1001"}
result = desk.invoke(alice)
print(result)

assert result["complete"]
assert "grams" not in result
assert result["log"] == ["received", "received", "weighed", "judged", "refunded"]

# %% [markdown]
# `grams` stayed inside, because the desk has no such key. But the log says that the parcel was
# received twice. The subgraph was given `["received"]`, added to it and returned the *whole* list,
# and the desk's reducer appended that to the list it already had. It is the mistake of
# [returning the whole state](../04-node/Node_PartialUpdate.ipynb), in a new place.
#
# ## Let in only what it needs
#
# Give the subgraph an input schema without `log`. Its log then starts empty, and it returns only
# its own entries.


# %%
class Parcel(TypedDict):
    order_id: str


run = trace(desk_graph(warehouse_graph(judge, input_schema=Parcel)), alice)
run.show()

assert run.result["log"] == ["received", "weighed", "judged", "refunded"]
assert run.steps_of("warehouse/weigh") + run.steps_of("warehouse/judge") == [1, 2]
assert run.steps_of("warehouse") == [2]
assert run.steps_of("refund") == [3]

# %% [markdown]
# The warehouse took two steps of its own, and for the desk they were a single step.
#
# If the two graphs use different names, there is nothing to share. Write an ordinary node that
# calls `warehouse.invoke(...)`, and translate the keys on the way in and out.
#
# ## Choosing the parent's next node
#
# Bob's parcel weighs 40 grams: the box is empty. The warehouse wants to send such cases to `clerk`,
# a new node of the desk, so its last node returns a [Command](CommandDemo.ipynb).
#
# The desk then has no plain edge out of `warehouse`, since that would fire as well. It lists the
# possible targets in `destinations`, for the picture.

# %%
from langgraph.types import Command


def judge_and_route(state: Inspection) -> Command:
    complete = state["grams"] > 500
    return Command(
        update={"complete": complete, "log": ["judged"]},
        goto="refund" if complete else "clerk",
    )


def clerk(state: Return) -> Return:
    return {"log": ["sent to a clerk"]}


def desk_with_clerk(last: Callable) -> CompiledStateGraph:
    builder = StateGraph(Return)
    builder.add_node(receive)
    builder.add_node("warehouse", warehouse_graph(last, Parcel), destinations=("refund", "clerk"))
    builder.add_node(refund)
    builder.add_node(clerk)
    builder.add_edge(START, "receive")
    builder.add_edge("receive", "warehouse")
    return builder.compile()


# %% [markdown]
# **Predict:** a node inside the subgraph returns `goto="clerk"`, and `clerk` is a node of the
# parent. Does Bob's return reach the clerk?

# %%
from unittest import TestCase

bob: Return = {"customer": "Bob", "order_id": "A1002"}
with TestCase().assertLogs("langgraph", "WARNING") as logged:
    result = desk_with_clerk(judge_and_route).invoke(bob)
print(result["log"], logged.output[0], sep="\n")

assert result["log"] == ["received", "weighed", "judged"]
assert "unknown channel branch:to:clerk" in logged.output[0]

# %% [markdown]
# No. A `goto` looks only in its own graph, and the warehouse has no `clerk`. Add
# `graph=Command.PARENT`, and the Command is applied to the parent.


# %%
def judge_for_parent(state: Inspection) -> Command:
    complete = state["grams"] > 500
    return Command(
        graph=Command.PARENT,
        update={"complete": complete, "log": ["judged"]},
        goto="refund" if complete else "clerk",
    )


routed = desk_with_clerk(judge_for_parent)
draw(routed)

# %% [markdown]
# **Predict:** Bob's empty box is received and weighed, and then the subgraph's Command goes to the
# parent's `clerk`. Which entries are in the desk's `log` at the end?

# %%
result = routed.invoke(bob)
print(result["log"])

assert result["log"] == ["received", "judged", "sent to a clerk"]

# %% [markdown]
# He reached the clerk, but `"weighed"` is lost. A subgraph that leaves by a Command never returns
# its result, so the parent gets only the `update`. Put in it everything that the parent should
# keep.


# %%
def judge_and_report(state: Inspection) -> Command:
    complete = state["grams"] > 500
    return Command(
        graph=Command.PARENT,
        update={"complete": complete, "log": [*state["log"], "judged"]},
        goto="refund" if complete else "clerk",
    )


result = desk_with_clerk(judge_and_report).invoke(bob)
print(result["log"])

assert result["log"] == ["received", "weighed", "judged", "sent to a clerk"]

# %% [markdown]
# There is a price: the warehouse now names the desk's nodes, so it works only inside a parent that
# has them. When a shared key can carry the decision, as `complete` could here, a conditional edge
# in the parent keeps the two graphs independent.
#
# ## Remember
#
# - A compiled graph can be a node. However many steps it takes, it is one step of its parent.
# - Keys with the same name pass in and out. The subgraph's other keys stay inside.
# - A subgraph returns whole values, so a shared list that appends is doubled. Keep it out with an
#   input schema.
# - `Command(graph=Command.PARENT, ...)` goes to a node of the parent, and takes only its `update`.
#
# **Try it:** [stream](StreamDemo.ipynb) `desk` with `stream_mode="updates"` and `version="v2"`.
# Can you see `weigh`? Add `subgraphs=True`, and look at each part's `ns`.

# %% [raw] tags=["teaching"]
# expect = """That a subgraph returns only what it added. It returns whole values, so a shared list
# that appends is doubled."""
# demo = """Stream `desk` with `stream_mode="updates"` and `version="v2"`: there is no part for
# `weigh`. Add `subgraphs=True` and there is, with `warehouse` in its `ns`."""
#
# [[slide]]
# title = "A compiled graph can be a node of another graph"
# cell = "def desk_graph"
# code = ["def desk_graph", "desk = desk_graph"]
#
# [[slide]]
# title = "Unshared keys stay inside, and a shared list is doubled"
# cell = "result = desk.invoke"
# code = ["class Return", "def receive", "def weigh"]
# note = """`Return` is the desk's state. The subgraph's state has `grams` and a `log` that appends.
# The desk runs `receive`, the subgraph (`weigh`, `judge`) and `refund`."""
#
# [[slide]]
# title = "An input schema stops the doubling"
# cell = "class Parcel"
# code = ["class Parcel", "run = trace"]
#
# [[slide]]
# title = "A Command to the parent takes only its update"
# cell = "routed.invoke"
# code = ["def weigh", "def judge_for_parent"]
# note = """Bob's box weighs 40 grams. `receive` logs `received` before the subgraph, and `clerk`
# logs `sent to a clerk`."""
