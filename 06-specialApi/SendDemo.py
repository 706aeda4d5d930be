# %% [markdown]
# # One worker for each item
#
# The teahouse puts a card in every parcel, with one joke about each thing in the order. A model
# writes the jokes, and no joke depends on another, so they could all be written at once. But you
# draw the edges before you know the order, and it may hold one item or twenty. **How do you run a
# node once for each item of a list?**

# %%
import operator
from collections.abc import Callable
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Send

from graphcourse import chat_model, draw, expect_error, trace

model = chat_model()


class Card(TypedDict, total=False):
    customer: str
    subjects: list[str]
    jokes: Annotated[list[str], operator.add]
    text: str


def write_joke(job: dict[str, str]) -> Card:
    joke = model.invoke(f"Tell {job['customer']} a joke about {job['subject']}.")
    return {"jokes": [joke.text]}


def print_card(state: Card) -> Card:
    return {"text": "\n".join([f"Thank you, {state['customer']}!", *state["jokes"]])}


# %% [markdown]
# ## A router that hands out work
#
# So far a router has returned names of nodes. It can also return a list of **Sends**.
# `Send("write_joke", job)` means "in the next step, run `write_joke` with this argument". Each Send
# starts its own run of the node, which we will call a **worker**. All the workers write to `jokes`
# in the same step, so that key needs its reducer.


# %%
def send_subjects(state: Card) -> list[Send]:
    return [Send("write_joke", {"subject": subject}) for subject in state["subjects"]]


def card_graph(router: Callable, worker: Callable = write_joke) -> CompiledStateGraph:
    builder = StateGraph(Card)
    builder.add_node("write_joke", worker)
    builder.add_node(print_card)
    builder.add_conditional_edges(START, router, ["write_joke"])
    builder.add_edge("write_joke", "print_card")
    return builder.compile()


draw(card_graph(send_subjects))

# %% [markdown]
# The picture has one `write_joke`, because the number of workers is not known until the graph runs.
#
# **Predict:** `write_joke` reads `customer` and `subject`. The first is in the state and the second
# is in the Send. Does the worker find both?

# %%
order: Card = {"customer": "Alice", "subjects": ["teapots", "cups", "biscuits"]}

with expect_error(KeyError, "customer"):
    card_graph(send_subjects).invoke(order)

# %% [markdown]
# No. A worker gets the Send's argument *instead of* the state. Put everything it needs in there.


# %%
def send_jobs(state: Card) -> list[Send]:
    return [
        Send("write_joke", {"customer": state["customer"], "subject": subject})
        for subject in state["subjects"]
    ]


result = card_graph(send_jobs).invoke(order)
print(result["text"])

assert len(result["jokes"]) == 3

# %% [markdown]
# (A joke marked `[stand-in]` comes from a template.) To keep the trace short, swap in a worker
# whose "joke" is the bare subject.


# %%
def echo(job: dict[str, str]) -> Card:
    return {"jokes": [job["subject"]]}


run = trace(card_graph(send_jobs, echo), order)
run.show()

assert run.steps_of("write_joke") == [1, 1, 1]
assert run.steps_of("print_card") == [2]

# %% [markdown]
# Three workers ran in step 1, and `print_card` ran once, after all of them. This shape is called
# **map-reduce**: *map* the same work over every item, then *reduce* the results to one.
#
# ## Whose joke comes first?
#
# A real model answers some requests sooner than others. The helper below makes workers that finish
# in reverse order, and note it in `finished`. Run it; you may skip reading it.

# %%
import threading
from itertools import pairwise


def last_one_first(subjects: list[str], finished: list[str]) -> Callable:
    """A worker that waits for the one sent after it."""
    done = {subject: threading.Event() for subject in subjects}
    waits_for = dict(pairwise(subjects))

    def worker(job: dict[str, str]) -> Card:
        subject = job["subject"]
        if subject in waits_for:
            assert done[waits_for[subject]].wait(timeout=60)
        finished.append(subject)
        done[subject].set()
        return echo(job)

    return worker


# %% [markdown]
# **Predict:** the workers are sent for teapots, cups and biscuits, and finish in the reverse
# order. Which joke is first on the card?

# %%
finished: list[str] = []
result = card_graph(send_jobs, last_one_first(order["subjects"], finished)).invoke(order)
print("finished:   ", finished)
print("on the card:", result["jokes"])

assert finished == ["biscuits", "cups", "teapots"]
assert result["jokes"] == ["teapots", "cups", "biscuits"]

# %% [markdown]
# The teapots. The workers' writes are merged when the step ends, in the order of the Sends, so you
# need not sort the results. (The order by name in [chapter 3](../chapters/03-supersteps.ipynb) is
# for nodes that were started by edges.)
#
# ## Not too many at once
#
# A model's provider limits how many requests you may make, and a large order could pass that limit.
# Here is another helper that you may skip. Its workers note in `counts` how many of them are busy.

# %%
import time


def head_count(counts: list[int]) -> Callable:
    """A worker that notes how many are busy as it starts."""
    busy: set[str] = set()
    pair = threading.Barrier(2)

    def worker(job: dict[str, str]) -> Card:
        busy.add(job["subject"])
        counts.append(len(busy))
        pair.wait(timeout=60)  # wait until another worker is busy too
        time.sleep(0.1)  # leave time for a third to start, if it is allowed to
        busy.remove(job["subject"])
        return echo(job)

    return worker


# %% [markdown]
# `max_concurrency`, at the top level of the config, caps how many workers run at a time.

# %%
counts: list[int] = []
large: Card = {"customer": "Bob", "subjects": ["tea", "cups", "jugs", "trays", "tins", "spoons"]}

run = trace(card_graph(send_jobs, head_count(counts)), large, {"max_concurrency": 2})
print("most at once:", max(counts))
print("steps of the workers:", run.steps_of("write_joke"))

assert max(counts) == 2
assert run.steps_of("write_joke") == [1] * 6

# %% [markdown]
# The six workers took turns, two at a time, and it was still a single step.
#
# ## No subjects
#
# Chen's parcel holds only a gift voucher, so there is nothing to joke about.
#
# **Predict:** Chen's list of subjects is empty. Does he still get a card that says "Thank you,
# Chen!"?

# %%
voucher: Card = {"customer": "Chen", "subjects": []}
result = card_graph(send_jobs).invoke(voucher)
print(result)

assert "text" not in result

# %% [markdown]
# There is no card, and no error either. Only a finished worker triggers `print_card`, and there
# were no workers. Give the router another way to go when the list is empty.


# %%
def send_or_skip(state: Card) -> list[Send] | str:
    if not state["subjects"]:
        return "print_card"
    return send_jobs(state)


builder = StateGraph(Card)
builder.add_sequence([write_joke, print_card])
builder.add_conditional_edges(START, send_or_skip, ["write_joke", "print_card"])

result = builder.compile().invoke(voucher)
print(result["text"])

assert result["text"] == "Thank you, Chen!"

# %% [markdown]
# ## When plain edges are better
#
# Send is for work whose *amount* comes from the data. Otherwise there is something plainer:
#
# - **Always the same branches,** such as a payment check and a parcel check: use
#   [plain edges and a join](../05-edge/Edge_Join.ipynb). Each branch sees the state and has its own
#   place in the picture.
# - **Each item needs the result of the one before:** use a [loop](../05-edge/Edge_Loop.ipynb).
#   Workers cannot see each other's writes.
# - **Quick work on each item,** such as adding up prices: use a `for` loop in one node.
#
# ## Remember
#
# - A router that returns `[Send(node, argument), ...]` runs the node once for each Send, all in the
#   next step. `max_concurrency` caps how many run at a time.
# - A worker sees its argument and nothing else of the state.
# - A reducer gathers the results in the order of sending, whichever finishes first.
# - No Sends means no workers, and nothing after them. Route the empty list yourself.
#
# **Try it:** change `jokes` to a plain `list[str]` and run the lesson again. Why does Alice's order
# now fail, when an order with one subject still works?

# %% [raw] tags=["teaching"]
# expect = """That a worker sees the state as well as its Send. It gets the Send's argument and
# nothing else."""
# demo = """Add two subjects to `order` and run the trace again: five workers, and still one step.
# The assert that counts three fails."""
#
# [[slide]]
# title = "A router can return Sends: one worker for each"
# cell = "def send_subjects"
# code = ["def send_subjects", "builder.add_conditional_edges"]
#
# [[slide]]
# title = "A worker gets the Send's argument instead of the state"
# cell = "expect_error(KeyError"
# code = ["joke = model", "def send_subjects", "order: Card"]
#
# [[slide]]
# title = "All the workers run in one step"
# cell = "def echo"
# code = ["def send_jobs"]
# note = "To keep the trace short, each worker's joke is the bare subject."
#
# [[slide]]
# title = "No Sends means no workers, and nothing after them"
# cell = "voucher: Card"
# code = [
#     "builder.add_conditional_edges",
#     'add_edge("write_joke"',
#     "def print_card",
#     "voucher: Card",
#     "result =",
# ]
