# %% [markdown]
# # A fixed chain
#
# Alice asks what her order will cost. The desk looks up the price, adds the postage and writes the
# reply: three nodes in a row, as in chapter 1. Even so short a chain is easy to wire wrongly, and
# you would rather hear of that from `compile` than from Alice. **Which mistakes does `compile`
# catch?**

# %%
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

from graphcourse import draw, expect_error, trace

PRICES = {"A1001": 24, "A1002": 180}
POSTAGE = 5


class Quote(TypedDict, total=False):
    order_id: str
    price: int
    total: int
    reply: str


def look_up(state: Quote) -> Quote:
    return {"price": PRICES[state["order_id"]]}


def add_postage(state: Quote) -> Quote:
    return {"total": state["price"] + POSTAGE}


def write_reply(state: Quote) -> Quote:
    return {"reply": f"Order {state['order_id']} comes to {state['total']} euros."}


# %% [markdown]
# ## The chain
#
# `add_edge(a, b)` means "whenever `a` finishes, run `b` in the next step". This is a **plain
# edge**, also called a normal or static edge. It is followed every time, whatever the state holds.


# %%
def three_nodes() -> StateGraph:
    """The three nodes, with an edge from START to the first and from the last to END."""
    builder = StateGraph(Quote)
    for node in (look_up, add_postage, write_reply):
        builder.add_node(node)
    builder.add_edge(START, "look_up")
    builder.add_edge("write_reply", END)
    return builder


builder = three_nodes()
builder.add_edge("look_up", "add_postage")
builder.add_edge("add_postage", "write_reply")
chain = builder.compile()
draw(chain)

run = trace(chain, {"order_id": "A1001"})
print(run.result["reply"])

assert run.steps == [["look_up"], ["add_postage"], ["write_reply"]]
assert run.result["reply"] == "Order A1001 comes to 29 euros."

# %% [markdown]
# ## A misspelt edge
#
# Wire it again, with a slip of the finger in the last name. `edges` holds what the builder has so
# far, with `START` and `END` as the strings that they really are.

# %%
misspelt = three_nodes()
misspelt.add_edge("look_up", "add_postage")
misspelt.add_edge("add_postage", "write_replay")
print(*sorted(misspelt.edges), sep="\n")

# %% [markdown]
# **Predict:** an edge leads to `write_replay`, and no node has that name. `add_edge` raised no
# error. Does `compile` notice, or `invoke`, or neither?

# %%
with expect_error(ValueError, "unknown node `write_replay`"):
    misspelt.compile()

# %% [markdown]
# `compile` does. `add_edge` only notes down the two names, since you might add the node later.
# `compile` has the whole graph to check them against, so the slip never reaches a customer.
#
# ## A missing edge
#
# This time, forget the edge from `add_postage` to `write_reply`.

# %%
broken = three_nodes()
broken.add_edge("look_up", "add_postage")
print(*sorted(broken.edges), sep="\n")

# %% [markdown]
# **Predict:** no edge leads from `add_postage` to `write_reply`. Does `compile` notice, or
# `invoke`, or neither?

# %%
run = trace(broken.compile(), {"order_id": "A1001"})
run.show()

assert run.error is None
assert run.result == {"order_id": "A1001", "price": 24, "total": 29}

# %% [markdown]
# Neither, and Alice gets no reply. `compile` does not mind a node that cannot be reached. A run is
# over when no node is due, whether or not it has come to `END`, so after two steps the graph
# returned what it had. The finding under the trace comes from this course's helper. LangGraph
# itself says nothing.
#
# ## Leave no edge to forget
#
# For a plain chain, let `add_sequence` write the edges between the nodes. You still say where the
# chain starts. Then check the path in a test, since `compile` will not.

# %%
builder = StateGraph(Quote)
builder.add_sequence([look_up, add_postage, write_reply])
builder.add_edge(START, "look_up")

run = trace(builder.compile(), {"order_id": "A1001"})
print(run.path)

assert run.path == ["look_up", "add_postage", "write_reply"]

# %% [markdown]
# ## Remember
#
# - A plain edge is followed every time its node finishes.
# - An edge to an unknown node fails at `compile`.
# - A missing edge does not fail: the run ends early. If a key is missing from a result, look at the
#   path that the run took.
#
# **Try it:** swap `add_postage` and `write_reply` in the list given to `add_sequence`. Does the
# graph still compile? Which key does the error name, and why that one?

# %% [raw] tags=["teaching"]
# expect = """That a graph which compiles is wired correctly. `compile` catches an edge to an
# unknown node, but not a node that nothing leads to."""
# demo = """Swap `add_postage` and `write_reply` in `add_sequence`. The graph still compiles, and
# the run fails with a `KeyError` for `total`, which nobody has written yet."""
#
# [[slide]]
# title = "A plain edge is followed every time its node finishes"
# cell = "chain = builder"
# code = [
#     "add_edge(START",
#     'add_edge("look_up"',
#     'add_edge("add_postage"',
#     'add_edge("write_reply"',
# ]
#
# [[slide]]
# title = "An edge to an unknown node fails at compile"
# cell = "misspelt.compile()"
# code = ["misspelt = ", 'misspelt.add_edge("look_up"', 'misspelt.add_edge("add_postage"']
#
# [[slide]]
# title = "A missing edge is no error: the run ends early"
# cell = "broken.compile()"
# code = ["def three_nodes", "broken = ", "broken.add_edge"]
# note = "The edge from `add_postage` to `write_reply` is missing."
#
# [[slide]]
# title = "Let add_sequence write the edges, and test the path"
# cell = "builder.add_sequence"
# code = [
#     "builder = ",
#     "builder.add_sequence",
#     "builder.add_edge",
#     "run = trace",
#     "assert run.path",
# ]
