# %% [markdown]
# # A fixed chain
#
# Alice asks the support desk what her order will cost. The answer takes three jobs: look up the
# price, add the postage, write the reply. Each job needs the result of the one before it.
# **What makes the three run in that order?**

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
# ## Nodes alone
#
# Add the nodes in the right order, and tell the graph where to start.


# %%
def three_nodes() -> StateGraph:
    """The three nodes, with an edge from START to the first."""
    builder = StateGraph(Quote)
    builder.add_node(look_up)
    builder.add_node(add_postage)
    builder.add_node(write_reply)
    builder.add_edge(START, "look_up")
    return builder


# %% [markdown]
# **Predict:** does Alice get her reply, does the graph raise an error, or neither?

# %%
result = three_nodes().compile().invoke({"order_id": "A1001"})
print(result)

assert result == {"order_id": "A1001", "price": 24}

# %% [markdown]
# Neither. `add_node` makes a node available, and that is all it does. No edge leads on from
# `look_up`, so after one step there was nothing left to run and the graph returned what it had.
# `compile` does not mind nodes that cannot be reached.
#
# ## Connect them
#
# `add_edge(a, b)` means "whenever `a` finishes, run `b` in the next step". This is a **plain
# edge**, also called a normal or static edge. It is followed every time, whatever the state holds.
#
# Here are the missing edges, one of them with a slip of the finger.
#
# **Predict:** which call notices, `add_edge`, `compile` or `invoke`?

# %%
builder = three_nodes()
builder.add_edge("look_up", "add_postage")
builder.add_edge("add_postage", "write_replay")

with expect_error(ValueError, "unknown node `write_replay`"):
    builder.compile()

# %% [markdown]
# `compile` does. `add_edge` only notes down the two names, since you might add the node later.
# `compile` has the whole graph to check them against, so the slip never reaches a customer.
#
# Now with the name spelt correctly, and with the edges written last to first, to see whether that
# matters.

# %%
builder = three_nodes()
builder.add_edge("write_reply", END)
builder.add_edge("add_postage", "write_reply")
builder.add_edge("look_up", "add_postage")
chain = builder.compile()

draw(chain)

# %%
run = trace(chain, {"order_id": "A1001"})
run.show()

assert run.steps == [["look_up"], ["add_postage"], ["write_reply"]]
assert run.result["reply"] == "Order A1001 comes to 29 euros."

# %% [markdown]
# One node runs in each step, and each reads what the one before it wrote. The order comes from
# where the edges point. The order of the lines that add them plays no part.
#
# ## A shorter way to write it
#
# `add_sequence`, which you have met before, makes the same chain: it adds a list of nodes and a
# plain edge from each to the next. Here the order of the list does matter, and you still say where
# the chain starts.

# %%
builder = StateGraph(Quote)
builder.add_sequence([look_up, add_postage, write_reply])
builder.add_edge(START, "look_up")

short = trace(builder.compile(), {"order_id": "A1001"})
print(short.path)

assert short.steps == run.steps
assert short.result == run.result

# %% [markdown]
# This version has no edge to `END` and finishes all the same. A run is over when no node is due to
# run. An edge to `END` tells whoever reads your code that you meant the path to stop there.
#
# ## Remember
#
# - Edges decide what runs and when. The order in which you add things does not.
# - An edge to an unknown node fails at `compile`.
# - A missing edge does not fail: the run ends early. If a key is missing from a result, look at the
#   path that the run took.
#
# **Try it:** swap `add_postage` and `write_reply` in the list given to `add_sequence`. Does the
# graph still compile? Which key does the error name, and why that one?
