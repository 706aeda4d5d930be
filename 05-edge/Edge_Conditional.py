# %% [markdown]
# # Choosing between two paths
#
# The support desk pays every refund that it is asked for. The shops want a new rule: up to 50 euros
# is paid at once, and anything more is held for a person to review. The amount is not known until
# the order has been looked up. **How does a graph choose its next node while it runs?**

# %%
from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import draw, trace

PRICES = {"A1001": 24, "A1002": 180}


class Refund(TypedDict, total=False):
    order_id: str
    amount: int
    paid: int
    held: int
    reason: str


def look_up(state: Refund) -> Refund:
    return {"amount": PRICES[state["order_id"]]}


def pay(state: Refund) -> Refund:
    return {"paid": state["amount"]}


def hold(state: Refund) -> Refund:
    return {"held": state["amount"]}


# %% [markdown]
# ## A function that chooses
#
# Our **router** answers a yes-or-no question. It needs no graph, so you can test it by calling it.


# %%
def is_small(state: Refund) -> bool:
    return state["amount"] <= 50


answers = {amount: is_small({"amount": amount}) for amount in (24, 50, 51)}
print(answers)

assert answers == {24: True, 50: True, 51: False}

# %% [markdown]
# A **conditional edge** puts a router into a graph. `add_conditional_edges` takes three things:
#
# 1. the node after which to choose;
# 2. the router, as a function, without calling it;
# 3. a **mapping** from each answer of the router to the node that should run next.
#
# Take the desk as it was, with its edge from `look_up` to `pay`, and add the new rule.


# %%
def desk() -> StateGraph:
    """The three nodes, with no edge out of `look_up` yet."""
    builder = StateGraph(Refund)
    builder.add_node(look_up)
    builder.add_node(pay)
    builder.add_node(hold)
    builder.add_edge(START, "look_up")
    return builder


builder = desk()
builder.add_edge("look_up", "pay")  # the desk as it was
builder.add_conditional_edges("look_up", is_small, {True: "pay", False: "hold"})  # the new rule
both_edges = builder.compile()

# %% [markdown]
# **Predict:** Bob wants 180 euros back for order A1002. Is his refund paid or held?

# %%
run = trace(both_edges, {"order_id": "A1002"})
run.show()

assert run.steps == [["look_up"], ["hold", "pay"]]
assert run.result["held"] == run.result["paid"] == 180

# %% [markdown]
# Both. The router chose `hold`, as it should. But a plain edge is followed every time, and a
# conditional edge from the same node does not replace it. **Edges add up.** The money has gone
# before anyone has reviewed it, and the trace's finding names the edge to blame.
#
# ## Let the router decide alone
#
# Remove the plain edge. The mapping already has the way to `pay`.

# %%
builder = desk()
builder.add_conditional_edges("look_up", is_small, {True: "pay", False: "hold"})
refunds = builder.compile()

draw(refunds)

# %% [markdown]
# The dashed arrows are the router's choices, each with the answer that selects it. Send Alice's 24
# euros and Bob's 180 through.

# %%
alice = trace(refunds, {"order_id": "A1001"})
bob = trace(refunds, {"order_id": "A1002"})
print("Alice:", alice.steps, alice.result)
print("Bob:  ", bob.steps, bob.result)

assert alice.steps == [["look_up"], ["pay"]]
assert bob.steps == [["look_up"], ["hold"]]

# %% [markdown]
# Now each refund takes one path. Notice that `is_small` is not among the steps. A router runs at
# the end of its node's step and sees what that node has just written, which is how it could read
# `amount` when the input held only an order id.
#
# ## Recording the reason
#
# The person who reviews a refund would like to know why it was held. The router knows why, so have
# it leave a note: `state["reason"] = "over 50 euros"`.
#
# **Predict:** the router assigns to `state["reason"]` when a refund is over 50 euros. Bob's is
# 180. Will `reason` be in his result?


# %%
def is_small_with_note(state: Refund) -> bool:
    if state["amount"] > 50:
        state["reason"] = "over 50 euros"
    return state["amount"] <= 50


builder = desk()
builder.add_conditional_edges("look_up", is_small_with_note, {True: "pay", False: "hold"})

result = builder.compile().invoke({"order_id": "A1002"})
print(result)

assert result == {"order_id": "A1002", "amount": 180, "held": 180}

# %% [markdown]
# The note is gone, with no error. The router set a key in a dictionary that was made for that one
# call and then thrown away.
#
# Whatever should be kept belongs in a node: **nodes do the work, and edges choose the way.** Let a
# node judge the refund and write down its reason, and leave the router only to read the verdict.


# %%
def assess(state: Refund) -> Refund:
    return {"reason": "over 50 euros" if state["amount"] > 50 else ""}


def needs_review(state: Refund) -> bool:
    return state["reason"] != ""


builder = desk()
builder.add_node(assess)
builder.add_edge("look_up", "assess")
builder.add_conditional_edges("assess", needs_review, {True: "hold", False: "pay"})

run = trace(builder.compile(), {"order_id": "A1002"})
run.show()

assert run.path == ["look_up", "assess", "hold"]
assert run.result["reason"] == "over 50 euros"

# %% [markdown]
# The judgement now has a step of its own, and the trace shows why Bob's refund went the way it did.
# Treat a database query or a model call the same way: make it in a node, and route on the result.
#
# ## Remember
#
# - `add_conditional_edges(node, router, mapping)` calls the router after the node, and runs the
#   node that its answer maps to.
# - A plain edge and a conditional edge from the same node both fire.
# - A router reads the state and chooses. To change the state, use a node.
#
# **Try it:** order A1001 turns out to have been refunded once before. Have it held, with the reason
# "second refund", by changing only one function. Which one, and do any edges change?

# %% [raw] tags=["teaching"]
# expect = """That a conditional edge replaces the plain edge from the same node. Edges add up, so
# both fire."""
# demo = """Change 50 to 200 in `is_small`, and run only that cell, the one that builds `refunds`
# and the one after. Bob is now paid, on the same edges. The asserts for 51 and 180 euros fail, as
# they should."""
#
# [[slide]]
# title = "Edges add up: Bob's refund is both held and paid"
# cell = "trace(both_edges"
# code = [
#     "def is_small",
#     'add_edge("look_up", "pay")',
#     "builder.add_conditional_edges",
#     "run = trace",
# ]
#
# [[slide]]
# title = "Without the plain edge, the router decides alone"
# cell = "draw(refunds)"
# code = ["builder = desk", "builder.add_conditional_edges"]
#
# [[slide]]
# title = "What a router writes to the state is thrown away"
# cell = "def is_small_with_note"
# code = ["def is_small_with_note", "builder.add_conditional_edges", "result ="]
#
# [[slide]]
# title = "Let a node write the reason, and the router read it"
# cell = "def assess"
# code = ["def assess", "def needs_review", "builder.add_edge", "builder.add_conditional_edges"]
