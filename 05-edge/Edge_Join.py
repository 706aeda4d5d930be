# %% [markdown]
# # Joining branches
#
# Before a shop approves a refund it checks the payment and the parcel. The checks do not depend on
# each other, so they run side by side. But the parcel takes two steps (find it, inspect it) and
# the payment takes one. **How do you approve the refund once, after both checks?**

# %%
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from graphcourse import draw, trace


class Refund(TypedDict, total=False):
    item: str
    done: Annotated[list[str], operator.add]


def check_payment(state: Refund) -> Refund:
    return {"done": ["payment"]}


def find_parcel(state: Refund) -> Refund:
    return {"done": ["found"]}


def inspect_parcel(state: Refund) -> Refund:
    return {"done": ["inspected"]}


def approve(state: Refund) -> Refund:
    return {"done": ["approved"]}


# %% [markdown]
# Two edges leave `START`, so the run splits into two **branches**. That is a **fan-out**. The node
# where branches meet again, here `approve`, is a **join**.


# %%
def two_checks() -> StateGraph:
    """Both branches, not yet connected to `approve`."""
    builder = StateGraph(Refund)
    builder.add_node(check_payment)
    builder.add_sequence([find_parcel, inspect_parcel])
    builder.add_node(approve)
    builder.add_edge(START, "check_payment")
    builder.add_edge(START, "find_parcel")
    return builder


# %% [markdown]
# ## An edge from each branch
#
# Draw one edge from the end of each branch.

# %%
builder = two_checks()
builder.add_edge("check_payment", "approve")
builder.add_edge("inspect_parcel", "approve")
separate = builder.compile()

draw(separate)

# %% [markdown]
# **Predict:** each branch has its own edge to `approve`, and each run of `approve` pays a refund.
# How many refunds does the customer get?

# %%
run = trace(separate, {"done": []})
run.show()

assert run.steps_of("approve") == [2, 3]
assert run.steps_of("inspect_parcel") == [2]

# %% [markdown]
# Two, and the first goes out in step 2, while the parcel is still being inspected. An edge does
# not mean "wait for me". It means "when I finish, run that node in the next step", and each of the
# two edges did just that. The trace's finding names two fixes, and we will try both.
#
# The mistake is easy to miss, because branches of equal length hide it. Here is the desk before
# parcels were inspected. Both edges ask for the same step, so `approve` runs once. It breaks on the
# day that someone makes one branch longer.

# %%
builder = StateGraph(Refund)
builder.add_node(approve)
for check in (check_payment, find_parcel):
    builder.add_node(check)
    builder.add_edge(START, check.__name__)
    builder.add_edge(check.__name__, "approve")

run = trace(builder.compile(), {"done": []})
print(run.steps)

assert run.steps == [["check_payment", "find_parcel"], ["approve"]]

# %% [markdown]
# ## Wait for both
#
# Give `add_edge` a list, and the target waits for every node in it. We call this a **list edge**.

# %%
builder = two_checks()
builder.add_edge(["check_payment", "inspect_parcel"], "approve")
patient = builder.compile()

run = trace(patient, {"done": []})
run.show()

assert run.steps_of("approve") == [3]
assert run.result["done"] == ["payment", "found", "inspected", "approved"]

# %% [markdown]
# One refund, after both checks.
#
# ## When a branch is skipped
#
# The shop starts to sell gift cards, which come by email. There is no parcel to find, so a router
# now decides whether that branch runs. The payment is always checked: this time we want a plain
# edge and a conditional edge to fire together. (`defer` is off for now, and explained below.)


# %%
def has_parcel(state: Refund) -> bool:
    return state["item"] != "gift card"


def optional_parcel(*, defer: bool = False) -> StateGraph:
    """As `two_checks`, but the parcel branch runs only if there is a parcel."""
    builder = StateGraph(Refund)
    builder.add_node(check_payment)
    builder.add_sequence([find_parcel, inspect_parcel])
    builder.add_node(approve, defer=defer)
    builder.add_edge(START, "check_payment")
    builder.add_conditional_edges(START, has_parcel, {True: "find_parcel", False: END})
    return builder


builder = optional_parcel()
builder.add_edge(["check_payment", "inspect_parcel"], "approve")
optional = builder.compile()

# %% [markdown]
# **Predict:** Chen returns a gift card, which has no parcel. A list edge leads from both branches
# to `approve`. How many refunds go out?

# %%
run = trace(optional, {"item": "gift card"})
run.show()

assert run.error is None
assert run.path == ["check_payment"]

# %% [markdown]
# None, and there is no error. As the trace's finding says, the list edge was still waiting for
# `inspect_parcel` when the graph ran out of nodes to run. It does not know that a router skipped
# that branch.
#
# ## Wait until nothing else is running
#
# A node added with `defer=True` is **deferred**: once an edge has triggered it, it is held back
# until no other node is due, and then runs once. Go back to the two separate edges, so that either
# branch can trigger `approve`, and let `defer` do the waiting.

# %%
builder = optional_parcel(defer=True)
builder.add_edge("check_payment", "approve")
builder.add_edge("inspect_parcel", "approve")
deferred = builder.compile()

teapot = trace(deferred, {"item": "teapot"})
gift_card = trace(deferred, {"item": "gift card"})
print("teapot:   ", teapot.steps)
print("gift card:", gift_card.steps)

assert teapot.steps == [["check_payment", "find_parcel"], ["inspect_parcel"], ["approve"]]
assert gift_card.steps == [["check_payment"], ["approve"]]

# %% [markdown]
# One refund each, after whichever checks applied. The price is that a deferred node waits for the
# whole graph, even for work that does not lead to it. Add two nodes that put the teapot back on
# sale, and the refund waits for those too.


# %%
def clean(state: Refund) -> Refund:
    return {"done": ["cleaned"]}


def restock(state: Refund) -> Refund:
    return {"done": ["restocked"]}


builder = optional_parcel(defer=True)
builder.add_edge("check_payment", "approve")
builder.add_edge("inspect_parcel", "approve")
builder.add_sequence([clean, restock])
builder.add_edge("inspect_parcel", "clean")

run = trace(builder.compile(), {"item": "teapot"})
print(run.path)

assert run.steps[2:] == [["clean"], ["restock"], ["approve"]]

# %% [markdown]
# ## Remember
#
# - Separate edges into a node trigger it separately. Branches of equal length hide this, because
#   they arrive in the same step.
# - `add_edge([a, b], c)` runs `c` once, after both. Use it when both always run: if one is skipped,
#   so is `c`.
# - `defer=True` holds a node back until nothing else is due. Use it when the branches vary from run
#   to run.
#
# **Try it:** use both at once, `optional_parcel(defer=True)` and the list edge. Does Chen get a
# refund for the gift card? Explain it by what triggers `approve`.

# %% [raw] tags=["teaching"]
# expect = """That a node waits for all the edges that lead to it. Each edge triggers it separately,
# unless you use a list edge or `defer=True`."""
# demo = """Give the list edge `optional_parcel(defer=True)` and trace the gift card again. Chen
# still gets no refund: `defer` delays a node that was triggered, and nothing triggers `approve`."""
#
# [[slide]]
# title = "Separate edges do not wait for each other: two refunds"
# cell = "trace(separate"
# code = [
#     'add_edge(START, "check_payment"',
#     'add_edge(START, "find_parcel"',
#     "add_sequence([find_parcel",
#     'add_edge("check_payment"',
#     'add_edge("inspect_parcel"',
# ]
#
# [[slide]]
# title = "A list edge waits for every node in the list"
# cell = "patient ="
# code = ["builder = two_checks", "builder.add_edge([", "patient =", "run = trace"]
#
# [[slide]]
# title = "If a branch is skipped, the list edge never fires"
# cell = "trace(optional,"
# code = [
#     "def has_parcel",
#     'add_edge(START, "check_payment"',
#     "builder.add_conditional_edges",
#     "add_sequence([find_parcel",
#     "builder.add_edge([",
# ]
#
# [[slide]]
# title = "A deferred node runs once, when nothing else is due"
# cell = "deferred = builder"
# code = ["builder = optional_parcel", 'add_edge("check_payment"', 'add_edge("inspect_parcel"']
# note = "`optional_parcel` passes `defer` on: `add_node(approve, defer=True)`."
