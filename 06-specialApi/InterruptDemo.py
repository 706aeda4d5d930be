# %% [markdown]
# # Pausing for a person
#
# A refund of 400 euros needs the manager's approval. The desk emails her, and she may answer in a
# minute or on Monday. A node that waits in `input()` would tie up the program until then, and lose
# the refund at the next restart. **How can a run stop, and go on when the answer comes?**

# %%
from collections.abc import Callable
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, interrupt

from graphcourse import expect_error, trace

outbox: list[str] = []  # stands for the emails that were sent


# %% [markdown]
# The desk has two nodes. The first emails the manager and asks her, and the second pays or does
# not.


# %%
class Refund(TypedDict, total=False):
    amount: int
    approved: bool
    paid: int


def email_and_ask(state: Refund) -> Refund:
    outbox.append(f"Please review a refund of {state['amount']} euros.")
    answer = interrupt(f"Refund {state['amount']} euros?")
    return {"approved": answer}


def settle(state: Refund) -> Refund:
    return {"paid": state["amount"] if state["approved"] else 0}


def desk(*nodes: Callable) -> CompiledStateGraph:
    """The nodes in a row, with a new, empty checkpointer."""
    builder = StateGraph(Refund)
    builder.add_sequence(nodes)
    builder.add_edge(START, nodes[0].__name__)
    return builder.compile(checkpointer=InMemorySaver())


# %% [markdown]
# ## Stop and ask
#
# `interrupt(question)` ends the run and hands the question to whoever called the graph. Such a
# pause is an **interrupt**. The run's place is kept in a [checkpoint](CheckpointDemo.ipynb), so the
# graph needs a checkpointer and a thread.
#
# With `version="v2"`, `invoke` returns an object with the state in `value` and the open questions
# in `interrupts`. Without it, they are in the returned dictionary under `"__interrupt__"`.

# %%
graph = desk(email_and_ask, settle)
thread = {"configurable": {"thread_id": "refund-A1001"}}
outbox.clear()

paused = graph.invoke({"amount": 400}, thread, version="v2")
print("state:   ", paused.value)
print("question:", paused.interrupts[0].value)
print("next:    ", graph.get_state(thread).next)

assert paused.value == {"amount": 400}
assert paused.interrupts[0].value == "Refund 400 euros?"
assert graph.get_state(thread).next == ("email_and_ask",)

# %% [markdown]
# `invoke` has returned and nothing is paid. No code is waiting: there is only a checkpoint, which
# says that `email_and_ask` has not finished.
#
# ## Answer
#
# To **resume**, run the same thread with `Command(resume=answer)` as the input. This time
# `interrupt` does not stop the run. It returns the answer.
#
# **Predict:** the run has paused in `email_and_ask`, and the manager approves. How many emails has
# she had by the end?

# %%
done = graph.invoke(Command(resume=True), thread, version="v2")
print(done.value)
print(*outbox, sep="\n")

assert done.value["paid"] == 400
assert not done.interrupts
assert len(outbox) == 2

# %% [markdown]
# Two. A checkpoint saves the state between steps, and knows nothing of the line that a function had
# reached. `interrupt` left the node by raising an exception, and on resume the node **started again
# from its first line**. Everything above the `interrupt` ran twice. If that had been the payment,
# the shop would have paid twice.
#
# ## Give the question a node of its own
#
# A node that has finished is not run again, so move the email into an earlier one.


# %%
def email(state: Refund) -> None:
    outbox.append(f"Please review a refund of {state['amount']} euros.")


def ask(state: Refund) -> Refund:
    return {"approved": interrupt(f"Refund {state['amount']} euros?")}


graph = desk(email, ask, settle)
outbox.clear()

first = trace(graph, {"amount": 400}, thread)
first.show()
second = trace(graph, Command(resume=True), thread)
second.show()
print("emails:", len(outbox))

assert first.path == ["email", "ask"]
assert second.path == ["ask", "settle"]
assert len(outbox) == 1

# %% [markdown]
# `ask` is still in both runs, but now it does nothing that matters twice. (Each trace numbers its
# own steps from 1.)
#
# ## An answer from a form
#
# The answer comes from outside your program, perhaps from a form.
#
# **Predict:** the manager refuses a refund of 400 euros, and her form sends the text `"rejected"`
# as the answer. How much is paid?

# %%
graph = desk(email, ask, settle)
assert "__interrupt__" in graph.invoke({"amount": 400}, thread)

result = graph.invoke(Command(resume="rejected"), thread)
print(result)

assert result["paid"] == 400

# %% [markdown]
# All of it. `interrupt` returns whatever it is given, and Python counts any text that is not empty
# as true. Say what you expect with `response_schema`: a type such as `bool`, or a Pydantic model
# for an answer with several fields.

# %%
from pydantic import ValidationError


def ask_yes_or_no(state: Refund) -> Refund:
    return {"approved": interrupt(f"Refund {state['amount']} euros?", response_schema=bool)}


graph = desk(email, ask_yes_or_no, settle)
graph.invoke({"amount": 400}, thread)

with expect_error(ValidationError, "valid boolean"):
    graph.invoke(Command(resume="rejected"), thread)
assert graph.get_state(thread).next == ("ask_yes_or_no",)

result = graph.invoke(Command(resume=False), thread)
print(result)

assert result["paid"] == 0

# %% [markdown]
# The bad answer was refused and the thread stayed paused, so the manager could answer again.
#
# ## Remember
#
# - `interrupt(question)` stops the run. `Command(resume=answer)` on the same thread goes on, and
#   needs a checkpointer. For a pause that must outlast the process, use one that writes to disk.
# - The paused node starts again from its first line. Keep side effects in other nodes, or below
#   the `interrupt`.
# - The answer is input from outside. Check it with `response_schema`.
#
# **Try it:** make `ask` approve refunds under 50 euros without calling `interrupt`. Run it with 20
# and with 400, on two threads. Which result has `interrupts`?

# %% [raw] tags=["teaching"]
# expect = """That a resumed node goes on from the line of its `interrupt`. It starts again from its
# first line, so everything above the `interrupt` runs twice."""
# demo = """In `email_and_ask`, move the email below the `interrupt`, then pause and resume again.
# There is one email, so the assert fails, but it asks for a review after the manager has
# answered."""
#
# [[slide]]
# title = "An interrupt ends the run and hands over a question"
# cell = "paused = graph"
# code = ["def email_and_ask", "paused ="]
# note = "The graph has a checkpointer, and `thread` is a config with a `thread_id`."
#
# [[slide]]
# title = "On resume, the node starts again from its first line"
# cell = "done = graph"
# code = ["def email_and_ask", "paused =", "done ="]
#
# [[slide]]
# title = "With a node of its own, the email is sent once"
# cell = "def email("
# code = ["def email(", "def ask(", "graph = desk", "first =", "second ="]
# output = ["emails:"]
#
# [[slide]]
# title = "An unchecked answer can turn a refusal into a yes"
# cell = 'assert "__interrupt__" in'
# code = ["def ask(", "def settle", "result = graph"]
# note = """The fix is `interrupt(question, response_schema=bool)`. It refuses this answer, and the
# thread stays paused."""
