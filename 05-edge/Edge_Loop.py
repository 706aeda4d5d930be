# %% [markdown]
# # Loops that end
#
# The desk sends delivery notices as text messages of at most 60 characters. A draft that is too
# long is shortened and measured again, and nobody knows in advance how many rounds that will take.
# Some drafts may never fit. **How do you repeat a node, and make sure that the repeating stops?**
#
# In a real shop a model might do the shortening. Ours drops the last sentence, so that you can work
# out each run by hand.

# %%
from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import draw, expect_error, trace

FOR_ALICE = "Order A1001 arrives on Monday. A courier will ring your doorbell. Thank you."
FOR_BOB = "Order A1002 is held at the depot until someone pays the customs fee. Sorry."


class Notice(TypedDict, total=False):
    draft: str
    attempts: int
    outcome: str


def shorten(state: Notice) -> Notice:
    """Drop the last sentence, unless it is the only one."""
    kept = state["draft"].rsplit(". ", 1)[0].removesuffix(".")
    return {"draft": kept + ".", "attempts": state.get("attempts", 0) + 1}


def send(state: Notice) -> Notice:
    return {"outcome": "sent"}


def hand_over(state: Notice) -> Notice:
    return {"outcome": "passed to a person"}


# %% [markdown]
# ## An edge that points back
#
# A **loop** needs nothing new: it is an edge to a node that has already run. Here the router sends
# the draft back to `shorten` until it fits. The way out of a loop is its **exit**.


# %%
def fits(state: Notice) -> bool:
    return len(state["draft"]) <= 60


builder = StateGraph(Notice)
builder.add_node(shorten)
builder.add_node(send)
builder.add_edge(START, "shorten")
builder.add_conditional_edges("shorten", fits, {True: "send", False: "shorten"})
one_exit = builder.compile()

run = trace(one_exit, {"draft": FOR_ALICE})
run.show()

assert run.path == ["shorten", "shorten", "send"]

# %% [markdown]
# Each time round is a new step, which starts from the state that the last one left.
#
# Before Bob's notice, set `recursion_limit` in the config. Despite its name it has nothing to do
# with recursion in Python: it limits the number of steps in one run. The default is 10,007, so we
# set our own, of 10.
#
# **Predict:** a notice may have 60 characters, and the first sentence of Bob's has 68. How does
# his run end?

# %%
from langgraph.errors import GraphRecursionError

with expect_error(GraphRecursionError, "Recursion limit of 10"):
    one_exit.invoke({"draft": FOR_BOB}, {"recursion_limit": 10})

# %% [markdown]
# The draft never fits, so the exit is never taken, and the limit ends the run with an error.
# `invoke` returns no state, Bob gets no message, and nobody is asked to help him.
#
# The error suggests a higher limit. Here that would only buy more rounds of the same.
#
# ## A second exit
#
# "Good enough" is an exit that may never come. A loop also needs one that is sure to come: the
# attempts are spent. `shorten` already counts them in the state, since a router cannot write.

# %%
MAX_ATTEMPTS = 3
EXITS = {"good enough": "send", "give up": "hand_over", "again": "shorten"}


def review(state: Notice) -> str:
    if fits(state):
        return "good enough"
    if state["attempts"] >= MAX_ATTEMPTS:
        return "give up"
    return "again"


builder = StateGraph(Notice)
for node in (shorten, send, hand_over):
    builder.add_node(node)
builder.add_edge(START, "shorten")
builder.add_conditional_edges("shorten", review, EXITS)
two_exits = builder.compile()

draw(two_exits)

# %%
run = trace(two_exits, {"draft": FOR_BOB}, {"recursion_limit": 10})
print(run.path, run.result["outcome"], sep="\n")

assert run.path == ["shorten", "shorten", "shorten", "hand_over"]

# %% [markdown]
# Giving up is now a path through the graph like any other, and it ends with someone helping Bob.
#
# ## Choosing the limit
#
# Keep the limit as a backstop, for the day when a bug breaks an exit. To choose it, count the steps
# of the longest run that you intend. Here that is Bob's: three attempts and the hand-over.
#
# **Predict:** Bob's run takes four steps. Is a `recursion_limit` of 4 enough?

# %%
tight = trace(two_exits, {"draft": FOR_BOB}, {"recursion_limit": 4})
enough = trace(two_exits, {"draft": FOR_BOB}, {"recursion_limit": 5})
print("limit 4:", tight.path, type(tight.error).__name__)
print("limit 5:", enough.path, enough.error)

assert tight.path == enough.path
assert isinstance(tight.error, GraphRecursionError)
assert enough.error is None

# %% [markdown]
# Not quite. All four nodes ran, and the run failed all the same, because LangGraph checks the limit
# before it looks whether anything is left to do. A run of *n* steps needs a limit of *n* + 1.
#
# So set the limit a little above your longest run. Then `GraphRecursionError` tells you something
# about the design: the graph took a path that you did not intend. Trace it before you raise the
# number.
#
# ## When someone else sets the limit
#
# The limit belongs to the caller, who may allow fewer steps than your attempts need. A state key
# annotated with `RemainingSteps` lets the graph see the end coming. LangGraph fills it in with the
# limit minus the number of the current step; you never write it. The node below reads it in step
# 1: once with a limit of 10, and once with the default.

# %%
from langgraph.managed import RemainingSteps


class WatchedNotice(Notice):
    remaining_steps: RemainingSteps


def report(state: WatchedNotice) -> Notice:
    return {"outcome": f"{state['remaining_steps']} steps remain"}


one_step = StateGraph(WatchedNotice).add_node(report).add_edge(START, "report").compile()
limited = one_step.invoke({"draft": FOR_BOB}, {"recursion_limit": 10})["outcome"]
by_default = one_step.invoke({"draft": FOR_BOB})["outcome"]
print("limit of 10:", limited)
print("by default: ", by_default)

assert (limited, by_default) == ("9 steps remain", "10006 steps remain")

# %% [markdown]
# There is the default of 10,007. If `shorten` called a model and you had set no limit, Bob's first
# run would have made some ten thousand calls before it failed.
#
# Now use the number in the router. A run of *n* steps needs a limit of *n* + 1, so the one step of
# `hand_over` needs two to remain. Go round again only while more than two do.


# %%
def review_in_time(state: WatchedNotice) -> str:
    print(f"attempt {state['attempts']}: {state['remaining_steps']} steps remain")
    label = review(state)
    return "give up" if label == "again" and state["remaining_steps"] <= 2 else label


builder = StateGraph(WatchedNotice)
for node in (shorten, send, hand_over):
    builder.add_node(node)
builder.add_edge(START, "shorten")
builder.add_conditional_edges("shorten", review_in_time, EXITS)

result = builder.compile().invoke({"draft": FOR_BOB}, {"recursion_limit": 4})
print(result["outcome"])

assert (result["attempts"], result["outcome"]) == (2, "passed to a person")

# %% [markdown]
# Under the limit that broke the last graph, this one makes one attempt fewer and still hands over.
#
# ## Remember
#
# - A loop is an edge that points back. Give it two exits: good enough, and attempts spent.
# - `recursion_limit` counts steps and ends the run with an error. It is a backstop, never an exit.
#   The default is about ten thousand, so set your own, a little above your longest run.
# - `RemainingSteps` lets a router leave the loop before the limit is reached.
#
# **Try it:** break the counter by deleting `+ 1` in `shorten`, then build `two_exits` again and
# trace Bob's notice with a limit of 10. What stops the run? Where does `run.show()` give the bug
# away?

# %% [raw] tags=["teaching"]
# expect = """That `recursion_limit` is a way to leave a loop. It ends the run with an error and no
# result, so the loop needs an exit of its own that is sure to come."""
# demo = """Delete `+ 1` in `shorten`, build `two_exits` again and show the trace of Bob's notice
# with a limit of 10. `attempts` stays at 0, and the limit stops the run."""
#
# [[slide]]
# title = "A loop is an edge that points back"
# cell = "one_exit = builder"
# code = ["def fits", "builder.add_edge", "builder.add_conditional_edges", "run = trace"]
#
# [[slide]]
# title = "If the exit never comes, the limit ends the run with an error"
# cell = "one_exit.invoke"
# code = ["def shorten", "def fits", "builder.add_conditional_edges", "one_exit.invoke"]
#
# [[slide]]
# title = "Add an exit that is sure to come: the attempts are spent"
# cell = "def review("
# code = ["MAX_ATTEMPTS =", "EXITS =", "def review(", "builder.add_conditional_edges"]
#
# [[slide]]
# title = "A run of four steps needs a limit of five"
# cell = "tight ="
# code = ["MAX_ATTEMPTS =", "tight ="]
# output = ["limit 4", "limit 5"]
# note = "Bob's run is three attempts and the hand-over."
