# %% [markdown]
# # Entry and finish points
#
# You take over a colleague's graph, which saves a customer's new address and confirms the change.
# You have been asked to tidy the address before it is saved. But the code mentions neither `START`
# nor `END`: it calls `set_entry_point` and `set_finish_point`. **What do those two do, and how do
# you change where the graph begins?**

# %%
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from graphcourse import draw, expect_error, trace


class Change(TypedDict, total=False):
    address: str
    saved: Annotated[list[str], operator.add]
    reply: str


def save(state: Change) -> Change:
    return {"saved": [state["address"]]}


def confirm(state: Change) -> Change:
    return {"reply": f"We will deliver to {state['address']}."}


def inherited() -> StateGraph:
    """The graph as your colleague left it."""
    builder = StateGraph(Change)
    builder.add_sequence([save, confirm])
    builder.set_entry_point("save")
    builder.set_finish_point("confirm")
    return builder


draw(inherited().compile())

# %% [markdown]
# ## Two spellings of one graph
#
# `START` and `END` are in the picture after all. An **entry point** is a node with an edge from
# `START`, and a **finish point** is a node with an edge to `END`. Write the same graph with
# `add_edge`, and compare the edges that the two builders hold.

# %%
builder = StateGraph(Change)
builder.add_sequence([save, confirm])
builder.add_edge(START, "save")
builder.add_edge("confirm", END)

print(sorted(builder.edges))
print(sorted(inherited().edges))

assert builder.edges == inherited().edges

# %% [markdown]
# They are the same. `set_entry_point("save")` is `add_edge(START, "save")`, and
# `set_finish_point("confirm")` is `add_edge("confirm", END)`. Use whichever you like; this course
# uses `add_edge`.
#
# ## Moving the entry point
#
# Now for the job. Add a node `tidy` in front of `save`, and set the entry point to it.


# %%
def tidy(state: Change) -> Change:
    return {"address": state["address"].strip().title()}


builder = inherited()
builder.add_node(tidy)
builder.add_edge("tidy", "save")
builder.set_entry_point("tidy")
two_entries = builder.compile()

# %% [markdown]
# **Predict:** the entry point was set to `save`, and then to `tidy`. Chen types ` 7 mill lane`.
# What ends up in the list `saved`?

# %%
run = trace(two_entries, {"address": " 7 mill lane"})
run.show()

assert run.steps[0] == ["save", "tidy"]
assert run.result["saved"] == [" 7 mill lane", "7 Mill Lane"]

# %% [markdown]
# Two addresses, the untidy one first. Despite its name, `set_entry_point` replaced nothing. It
# added a second edge from `START`, and edges add up: `save` ran beside `tidy` in step 1, and again
# after it.
#
# To move the entry point, the old line has to go. Without any entry point, `compile` refuses the
# graph. With exactly one, the address is saved once.

# %%
builder = StateGraph(Change)
builder.add_sequence([tidy, save, confirm])
builder.set_finish_point("confirm")

with expect_error(ValueError, "must have an entrypoint"):
    builder.compile()

builder.set_entry_point("tidy")
run = trace(builder.compile(), {"address": " 7 mill lane"})
print(run.path, run.result["saved"])

assert run.result["saved"] == ["7 Mill Lane"]

# %% [markdown]
# ## Moving the finish point
#
# For a bulk import of addresses, the shop wants no confirmations. Take your colleague's graph and
# call `set_finish_point("save")`.
#
# **Predict:** `save` is now a finish point. Does `confirm` run?

# %%
builder = inherited()
builder.set_finish_point("save")

run = trace(builder.compile(), {"address": "7 Mill Lane"})
print(run.path)

assert run.path == ["save", "confirm"]

# %% [markdown]
# It does. `save` now has two edges, one to `END` and one to `confirm`. `END` is not a stop button:
# an edge to it starts nothing, and cancels nothing. The run goes on while any node is due.
#
# ## Remember
#
# - `set_entry_point(a)` is `add_edge(START, a)`, and `set_finish_point(z)` is `add_edge(z, END)`.
# - Both add an edge and remove none. Two entry points start two nodes side by side.
# - A graph needs a way in from `START`. Reaching `END` stops no other path.
#
# **Try it:** make the bulk import work. Add a key `quiet` to `Change`, and build a graph in which a
# conditional edge after `save` leads to `END` or to `confirm`. Which edge must you leave out?

# %% [raw] tags=["teaching"]
# expect = """That `set_entry_point` and `set_finish_point` replace the old setting. Each adds an
# edge and removes none."""
# demo = """Delete `builder.set_entry_point("save")` from `inherited`. Run that definition without
# the `draw`, build `two_entries` again and trace it: only the tidy address is saved."""
#
# [[slide]]
# title = "Entry and finish points are edges from START and to END"
# cell = "def inherited"
# code = ["def inherited"]
#
# [[slide]]
# title = "A second entry point adds an edge, so save runs twice"
# cell = "trace(two_entries"
# code = [
#     "def save",
#     "def tidy",
#     'set_entry_point("save")',
#     'add_edge("tidy"',
#     'set_entry_point("tidy")',
# ]
# note = "`saved` has a reducer that appends. The first `set_entry_point` is the colleague's."
#
# [[slide]]
# title = "With one entry point, the address is saved once"
# cell = "must have an entrypoint"
# code = [
#     "builder = ",
#     "builder.add_sequence",
#     "builder.set_entry_point",
#     "run = trace",
#     "print(run.path",
# ]
# output = ["7 Mill Lane"]
#
# [[slide]]
# title = "An edge to END cancels nothing"
# cell = 'builder.set_finish_point("save")'
# code = ["def inherited", "builder = inherited", 'set_finish_point("save")']
