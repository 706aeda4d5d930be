# %% [markdown]
# # Remembering between runs
#
# Alice writes that she wants to return a teapot, and the desk offers her a refund. A minute later
# she adds: "and the cups too". That message starts a second run of the graph. **How does the second
# run know about the teapot?**

# %%
import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import expect_error, trace

PRICES = {"teapot": 30, "cups": 12, "bell": 8}


class Return(TypedDict, total=False):
    items: Annotated[list[str], operator.add]
    total: int
    offer: str


def add_up(state: Return) -> Return:
    return {"total": sum(PRICES[item] for item in state["items"])}


def make_offer(state: Return) -> Return:
    return {"offer": f"{state['total']} euros for the {' and the '.join(state['items'])}"}


builder = StateGraph(Return)
builder.add_sequence([add_up, make_offer])
builder.add_edge(START, "add_up")
forgetful = builder.compile()

# %% [markdown]
# **Predict:** `items` has a reducer that appends. We run the graph with the teapot, and then with
# the cups. What is the second offer?

# %%
forgetful.invoke({"items": ["teapot"]})
result = forgetful.invoke({"items": ["cups"]})
print(result["offer"])

assert result["items"] == ["cups"]

# %% [markdown]
# Only the cups. The state lasts for one run, so the reducer had nothing to append to.
#
# ## Save the state
#
# A **checkpointer** saves the state after every step. Each saved copy is a **checkpoint**. You give
# the checkpointer to `compile`, and `InMemorySaver` is the one that needs no setting up.

# %%
from langgraph.checkpoint.memory import InMemorySaver

graph = builder.compile(checkpointer=InMemorySaver())

with expect_error(ValueError, "thread_id"):
    graph.invoke({"items": ["teapot"]})

# %% [markdown]
# One graph serves every customer, so it has to be told whose state to load. A **thread** is one
# conversation's series of checkpoints, and has nothing to do with Python's threads. You choose its
# name, and pass it as `thread_id` in the config, under `configurable`.
#
# **Predict:** Alice and Bob each have a thread. She returns the teapot, he returns a bell, and then
# she adds the cups. What is in her second offer?

# %%
graph = builder.compile(checkpointer=InMemorySaver())
alice = {"configurable": {"thread_id": "alice-return"}}
bob = {"configurable": {"thread_id": "bob-return"}}

graph.invoke({"items": ["teapot"]}, alice)
graph.invoke({"items": ["bell"]}, bob)
result = graph.invoke({"items": ["cups"]}, alice)

print("Alice:", result["offer"])
print("Bob:  ", graph.get_state(bob).values["offer"])

assert result["items"] == ["teapot", "cups"]
assert result["total"] == 42
assert graph.get_state(bob).values["items"] == ["bell"]

# %% [markdown]
# The teapot and the cups, and no bell. A run on a thread loads the latest state, merges the input
# into it through the reducers, and starts from START. So send only what is new. A chat remembers
# its `messages` in just this way.
#
# ## Look back
#
# `get_state` read Bob's latest checkpoint without running anything. `get_state_history` gives all
# the checkpoints of a thread, newest first. Each has the state in `values`, and in `next` the nodes
# that were about to run.

# %%
history = list(graph.get_state_history(alice))
for checkpoint in reversed(history):
    values = checkpoint.values
    print(f"next={checkpoint.next!s:17} items={values['items']!s:20} total={values.get('total')}")

one_run = [(START,), ("add_up",), ("make_offer",), ()]
assert [checkpoint.next for checkpoint in reversed(history)] == one_run * 2

# %% [markdown]
# Each of Alice's two runs left four: before the input was merged, after it, and after each of the
# two steps. An empty `next` means that the run had finished.
#
# ## Go on from an earlier step
#
# A checkpoint holds all that is needed to carry on, and its `config` points at it. Run the graph
# with that config and `None` as the input, which means "nothing new, go on from here".
#
# **Predict:** the latest offer was 42 euros. We raise the teapot's price from 30 to 50, and go on
# from the checkpoint just before `make_offer`. Is the offer now 42 euros or 62?

# %%
before_offer = next(checkpoint for checkpoint in history if checkpoint.next == ("make_offer",))
PRICES["teapot"] = 50

run = trace(graph, None, before_offer.config)
PRICES["teapot"] = 30
print(run.path, "->", run.result["offer"])

assert run.path == ["make_offer"]
assert run.result["total"] == 42

# %% [markdown]
# Still 42. `add_up` came before the checkpoint, so its saved result was used. `make_offer` came
# after it and really ran again. Had it sent an email, Alice would now have two.
#
# You can also change the state before you go on. One cup is chipped, so a clerk takes 4 euros off.
# `update_state` saves the change as a new checkpoint and returns its config. `as_node` says whose
# write it counts as, and so which edges lead on from it.

# %%
corrected = graph.update_state(before_offer.config, {"total": 38}, as_node="add_up")
result = graph.invoke(None, corrected)

print("the thread now says:", graph.get_state(alice).values["offer"])
print("the old checkpoint: ", graph.get_state(history[0].config).values["offer"])

assert graph.get_state(alice).values["offer"].startswith("38 euros")
assert graph.get_state(history[0].config).values["offer"].startswith("42 euros")

# %% [markdown]
# Nothing was overwritten. The history has **forked**: the thread goes on from the new branch, and
# the old one can still be read.
#
# ## Survive a restart
#
# `InMemorySaver` forgets everything when the process ends. `SqliteSaver` writes to a file. Here
# each message gets a new saver and a newly compiled graph, as it would after a restart.

# %%
from tempfile import TemporaryDirectory

from langgraph.checkpoint.sqlite import SqliteSaver

with TemporaryDirectory() as folder:
    for item in ["teapot", "cups"]:
        with SqliteSaver.from_conn_string(f"{folder}/threads.db") as saver:
            result = builder.compile(checkpointer=saver).invoke({"items": [item]}, alice)
        print(result["offer"])

assert result["items"] == ["teapot", "cups"]

# %% [markdown]
# ## Remember
#
# - `compile(checkpointer=...)` saves the state after every step, under the config's `thread_id`.
#   Use one id for one conversation.
# - A new input on a thread is merged into the saved state, and the run starts from START.
# - `invoke(None, config)` goes on from a checkpoint. Earlier nodes are skipped and later ones run
#   again, side effects included.
# - `get_state` and `get_state_history` read a thread. `update_state` adds a checkpoint to it.
#
# **Try it:** on a new thread, return a `"kettle"`, which has no price. After the `KeyError`, look
# at `get_state(...).next`. Then add the price and call `invoke(None, ...)` on that thread.

# %% [raw] tags=["teaching"]
# expect = """That a reducer remembers between runs. The state lasts for one run, unless a
# checkpointer saves it under a thread."""
# demo = """Give `bob` the same `thread_id` as `alice` and run that cell again. Her offer becomes 50
# euros for the teapot, the bell and the cups, and the assert fails."""
#
# [[slide]]
# title = "Without a checkpointer, the state lasts for one run"
# cell = "forgetful.invoke"
# code = ["PRICES =", "forgetful = ", 'forgetful.invoke({"items": ["teapot', "result = forgetful"]
#
# [[slide]]
# title = "A checkpointer keeps a state for each thread"
# cell = "bob = {"
# code = ["graph = ", "alice =", "bob =", '["teapot"]}, alice', '["bell"]}, bob', "result = graph"]
#
# [[slide]]
# title = "Every step leaves a checkpoint"
# cell = "history = list"
# code = ["history ="]
#
# [[slide]]
# title = "Going on from a checkpoint runs only the later nodes"
# cell = "before_offer = next"
# code = [
#     "builder.add_sequence",
#     "def add_up",
#     "before_offer =",
#     'PRICES["teapot"] = 50',
#     "run = trace",
# ]
