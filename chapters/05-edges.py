# %% [markdown]
# # Edges
#
# **You will learn** how a graph chooses between paths, where it starts, how branches meet again,
# and how to write a loop that is sure to end. In the last lesson you put these together into an
# agent: a model that uses tools.
#
# **You need** [chapter 3](03-supersteps.ipynb) for steps and parallel nodes, and
# [chapter 4](04-nodes.ipynb) for what a node is given and what it returns.
#
# **Time:** about 15 minutes for this page, and 80 for its eight lessons.
#
# Alice's teapot arrived broken. The shop has three warehouses, and the desk asks them one at a
# time, nearest first. If one has a teapot, it ships a replacement. If none has, Alice gets her
# money back. **How does a graph take a path that depends on what it finds along the way?**
#
# ## The work
#
# There are three jobs, and so three nodes. `ask_warehouse` asks the nearest warehouse that has not
# been asked yet.

# %%
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from graphcourse import draw, trace

STOCK = {"Ghent": ["cup"], "Lille": ["teapot"], "Porto": ["teapot", "tray"]}  # nearest first


class Claim(TypedDict, total=False):
    item: str
    asked: Annotated[list[str], operator.add]
    in_stock: bool
    reply: str


def ask_warehouse(state: Claim) -> Claim:
    warehouse = next(name for name in STOCK if name not in state["asked"])
    return {"asked": [warehouse], "in_stock": state["item"] in STOCK[warehouse]}


def ship(state: Claim) -> Claim:
    return {"reply": f"A new {state['item']} is on its way from {state['asked'][-1]}."}


def refund(state: Claim) -> Claim:
    return {"reply": f"We have no {state['item']} left, so we have refunded it."}


# %% [markdown]
# ## With the edges that you know
#
# So far every edge has been a **plain edge**, from one node to another.
#
# **Predict:** Alice wants a new teapot. `ask_warehouse` asks Ghent, which has none, and writes
# `in_stock: False`. What is Alice told?

# %%
builder = StateGraph(Claim)
builder.add_sequence([ask_warehouse, ship])
builder.add_edge(START, "ask_warehouse")

result = builder.compile().invoke({"item": "teapot"})
print("in stock:", result["in_stock"])
print(result["reply"])

assert result["in_stock"] is False
assert result["reply"] == "A new teapot is on its way from Ghent."

# %% [markdown]
# She is promised a teapot that Ghent does not have. The state held the truth, but a plain edge
# never looks at the state.
#
# ## An edge that looks at the state
#
# Write the decision as a function of its own, called a **router**. It reads the state and returns a
# label. A **conditional edge** calls the router each time `ask_warehouse` finishes, and looks the
# label up in a mapping to find the next node.


# %%
def what_next(state: Claim) -> str:
    if state["in_stock"]:
        return "found"
    if len(state["asked"]) == len(STOCK):
        return "sold out"
    return "ask the next"


builder = StateGraph(Claim)
for node in (ask_warehouse, ship, refund):
    builder.add_node(node)
builder.add_edge(START, "ask_warehouse")
builder.add_conditional_edges(
    "ask_warehouse",
    what_next,
    {"found": "ship", "sold out": "refund", "ask the next": "ask_warehouse"},
)
builder.add_edge("ship", END)
builder.add_edge("refund", END)
claims = builder.compile()

draw(claims)

# %% [markdown]
# The dashed arrows are the router's choices, each with its label. One leads back to
# `ask_warehouse`, which makes a **loop**.
#
# **Predict:** with `what_next` choosing the way, how many steps does Alice's claim for a teapot
# take?

# %%
run = trace(claims, {"item": "teapot"})
run.show()

assert run.steps == [["ask_warehouse"], ["ask_warehouse"], ["ship"]]
assert run.result["asked"] == ["Ghent", "Lille"]

# %% [markdown]
# Three: two warehouses are asked, and the second ships. The router takes no step of its own. Other
# items take other paths through the same graph.

# %%
paths = {item: trace(claims, {"item": item}).path for item in ("cup", "kettle")}
for item, path in paths.items():
    print(f"{item:7}", " > ".join(path))

assert paths["cup"] == ["ask_warehouse", "ship"]
assert paths["kettle"] == ["ask_warehouse"] * 3 + ["refund"]

# %% [markdown]
# None of the three nodes changed, and none knows which node comes after it. That is the idea of
# this chapter: **nodes do the work, and edges choose the way.**
#
# **Try it:** give Porto a kettle, and predict the kettle's path. Then swap the two `if` statements
# in `what_next`. Which items now get the wrong reply?
#
# ## Lessons
#
# 1. [A fixed chain](../05-edge/Edge_Normal.ipynb): plain edges, and which mistakes `compile`
#    catches.
# 2. [Choosing between two paths](../05-edge/Edge_Conditional.ipynb): a yes-or-no router for
#    refunds.
# 3. [Routing by label](../05-edge/Edge_ConditionalV2.ipynb): three branches, and what becomes of a
#    misspelt label.
# 4. [Entry and finish points](../05-edge/Edge_EntryPoint.ipynb): changing where someone else's
#    graph begins and ends.
# 5. [Choosing the first node](../05-edge/Edge_ConditionalEntryPoint.ipynb): greetings, farewells
#    and questions.
# 6. [Joining branches](../05-edge/Edge_Join.ipynb): how to wait for parallel work.
# 7. [Loops that end](../05-edge/Edge_Loop.ipynb): repeating a node, and stopping.
# 8. [A model that uses tools](../05-edge/Edge_ReAct.ipynb): an agent, built by hand.
#
# Do the lessons now, then come back for the table and the questions.
#
# ## Which to use
#
# | To | Write | Watch for |
# |---|---|---|
# | Always run `b` after `a` | `add_edge(a, b)` | The other edges out of `a` |
# | Choose what follows `a` | `add_conditional_edges(a, ...)` | The spelling of labels |
# | Choose the first node | The same, from `START` | Which keys the router reads |
# | Run `b` and `c` side by side | An edge from `a` to each | A shared key needs a reducer |
# | Join branches that always run | `add_edge([b, c], d)` | Routers that come before it |
# | Join optional branches | Separate edges, and `defer=True` | What else is running |
# | Repeat until good enough | A conditional edge that points back | Its exits and its limit |
# | Repeat after an error | A [retry policy](../04-node/Node_ExpErrRetry.ipynb) | What it retries |

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - An edge means "when this node finishes, run that one in the next step". A conditional edge asks
#   a router which one.
# - Edges add up. No edge replaces another, and an edge to `END` cancels nothing.
# - A router reads the state and cannot change it. Tell LangGraph its possible answers, so that a
#   wrong one is an error.
# - Separate edges into a node do not wait for each other. A list edge or `defer=True` does.
# - A loop needs an exit that is sure to come, and a `recursion_limit` in case it does not.
# - An agent is such a loop, between a model and its tools.
#
# ## Next
#
# Every branch so far was drawn before the run began. In [chapter 6](06-send-command-context.ipynb)
# a graph starts one worker for each item of a list, and a node chooses its own successor.

# %% [raw] tags=["teaching"]
# expect = """That a router is a node, and takes a step. It runs at the end of its node's step, and
# only chooses what runs next."""
# demo = """Add a kettle to Porto's stock and run the cells again. The kettle's path now ends in
# `ship`, not `refund`, so the last assert fails. No edge has changed."""
#
# [[slide]]
# title = "A plain edge never looks at the state"
# cell = 'print("in stock:"'
# code = ["def ship", "builder.add_sequence", "builder.add_edge", "result ="]
#
# [[slide]]
# title = "A router's label picks the next node"
# cell = "def what_next"
# code = ["def what_next", "builder.add_conditional_edges"]
#
# [[slide]]
# title = "Three steps: the router takes none of its own"
# cell = "run = trace(claims"
# code = ["STOCK =", "def what_next", "run = trace"]
#
# [[slide]]
# title = "Other items take other paths through the same graph"
# cell = "paths = {"
# code = ["STOCK =", "paths =", "for item, path"]
