# %% [markdown]
# # Writing a node
#
# Our desk now serves a small online marketplace with two shops, `teahouse` and `bikeshop`. Each has
# its own order book. When Alice asks `teahouse` where order A1001 is, the desk has to find her
# parcel, text her that it is looking, and ask the courier, whose line sometimes drops. **How do you
# write nodes that cope with two shops and a bad line?**
#
# ## A node for one shop
#
# As in chapter 1, a node returns an update, which is partial: it holds only the keys that change.
# `START` and `END` are markers with no function, and take no step. A node is an ordinary function,
# so you can test it without a graph.

# %%
from collections.abc import Callable
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from graphcourse import expect_error, run_async, trace


class Ticket(TypedDict, total=False):
    order_id: str
    parcel: str
    place: str


TEAHOUSE = {"A1001": "TEA-17"}  # order id to parcel number
BIKESHOP = {"A1001": "BIKE-90"}  # each shop numbers its own orders
orders = TEAHOUSE


def find_parcel(state: Ticket) -> Ticket:
    return {"parcel": orders[state["order_id"]]}


# %%
def one_node(name: str, node: Callable) -> CompiledStateGraph:
    builder = StateGraph(Ticket)
    builder.add_node(name, node)
    builder.add_edge(START, name)
    builder.add_edge(name, END)
    return builder.compile()


update = find_parcel({"order_id": "A1001"})
run = trace(one_node("find_parcel", find_parcel), {"order_id": "A1001"})
print("called directly:", update)
print("steps in a graph:", run.steps)

assert update == {"parcel": "TEA-17"}
assert run.steps == [["find_parcel"]]

# %% [markdown]
# ## A second shop
#
# `find_parcel` reads the global variable `orders`. To serve both shops, we try a graph for each.
#
# **Predict:** we set the global `orders` and compile a graph for `teahouse`, then do the same for
# `bikeshop`. Does the teahouse's graph find TEA-17 or BIKE-90?

# %%
orders = TEAHOUSE
teahouse = one_node("find_parcel", find_parcel)
orders = BIKESHOP
bikeshop = one_node("find_parcel", find_parcel)

result = teahouse.invoke({"order_id": "A1001"})
print(result)

assert result["parcel"] == "BIKE-90"

# %% [markdown]
# Somebody else's bicycle. Compiling keeps the function, not the values of the globals it reads,
# and by the time the node ran, `orders` had changed.
#
# Make the order book a parameter. LangGraph does not know what to pass for it, so fill it in first
# with `functools.partial`, which takes a function and returns one with some arguments already set.

# %%
from functools import partial


def find_in_book(state: Ticket, book: dict[str, str]) -> Ticket:
    return {"parcel": book[state["order_id"]]}


teahouse = one_node("find_parcel", partial(find_in_book, book=TEAHOUSE))
bikeshop = one_node("find_parcel", partial(find_in_book, book=BIKESHOP))

parcels = [shop.invoke({"order_id": "A1001"})["parcel"] for shop in (teahouse, bikeshop)]
print(parcels)

assert parcels == ["TEA-17", "BIKE-90"]

# %% [markdown]
# Always give such a node a name, as `one_node` does. `add_node` can take the name from a function,
# but a partial has none of its own.

# %%
builder = StateGraph(Ticket)
builder.add_node(find_parcel)
builder.add_node(partial(find_in_book, book=TEAHOUSE))
print(list(builder.nodes))

assert list(builder.nodes) == ["find_parcel", "partial"]

# %% [markdown]
# ## A node that waits
#
# Asking the courier is mostly waiting for the network. An ordinary function, called **sync**, holds
# up its caller for the whole wait. An **async** function can pause, so that the program serves
# other customers in the meantime. You need three rules:
#
# - Write `async def` in place of `def`.
# - Put `await` before a call to an async function. It means "pause here until the answer comes".
# - Only an async function may use `await`.
#
# Our pretend courier is async, as many network clients are, and `asyncio.sleep` stands for its
# wait. The node has to await the courier, so the node is async too.

# %%
import asyncio
from dataclasses import dataclass


@dataclass
class Courier:
    drops: int = 0  # how many calls fail before one gets through

    async def locate(self, parcel: str) -> str:
        await asyncio.sleep(0.01)
        if self.drops:
            self.drops -= 1
            raise ConnectionError("the line dropped")
        return "Lyon depot"


async def ask_courier(state: Ticket, courier: Courier) -> Ticket:
    return {"place": await courier.locate(state["parcel"])}


# %% [markdown]
# We try to run it in the usual way.

# %%
graph = one_node("ask_courier", partial(ask_courier, courier=Courier()))

with expect_error(TypeError, "No synchronous function"):
    graph.invoke({"parcel": "TEA-17"})

# %% [markdown]
# `invoke` can run only sync nodes. Once a graph has an async node, use its async twin, `ainvoke`.
# Inside an async function you would write `await graph.ainvoke(...)`. Our cells are not inside one,
# so the course's helper `run_async` does the waiting.

# %%
result = run_async(graph.ainvoke({"parcel": "TEA-17"}))
print(result)

assert result["place"] == "Lyon depot"

# %% [markdown]
# ## A node that is tried again
#
# Now for the dropped line. Give `add_node` a `retry_policy`, and LangGraph calls the node again
# when the connection fails. This policy allows three attempts, with a very short wait between them.
#
# Our first version does two jobs in one node.
#
# **Predict:** one node texts Alice and then asks the courier. It has three attempts, and the line
# drops twice. How many texts does Alice get?

# %%
from langgraph.types import RetryPolicy

retry = RetryPolicy(max_attempts=3, initial_interval=0.01, jitter=False)


async def text_and_ask(state: Ticket, courier: Courier, outbox: list[str]) -> Ticket:
    outbox.append(f"Looking for {state['parcel']}")
    return {"place": await courier.locate(state["parcel"])}


texts: list[str] = []
node = partial(text_and_ask, courier=Courier(drops=2), outbox=texts)

builder = StateGraph(Ticket)
builder.add_node("text_and_ask", node, retry_policy=retry)
builder.add_edge(START, "text_and_ask")
builder.add_edge("text_and_ask", END)

result = run_async(builder.compile().ainvoke({"parcel": "TEA-17"}))
print(result)
print(texts)

assert result["place"] == "Lyon depot"
assert texts == ["Looking for TEA-17"] * 3

# %% [markdown]
# Three. A retry starts the node again from its first line, and nothing takes back a text. Anything
# a node does besides returning its update is a **side effect**, and each attempt repeats it.
#
# Give each job a node of its own, and retry only the one that is safe to repeat. `send_text` has
# nothing to add to the state, so it returns `None`. Sync and async nodes can share a graph.


# %%
def send_text(state: Ticket, outbox: list[str]) -> None:
    outbox.append(f"Looking for {state['parcel']}")


texts = []
courier = Courier(drops=2)

builder = StateGraph(Ticket)
builder.add_node("find_parcel", partial(find_in_book, book=TEAHOUSE))
builder.add_node("send_text", partial(send_text, outbox=texts))
builder.add_node("ask_courier", partial(ask_courier, courier=courier), retry_policy=retry)
builder.add_edge(START, "find_parcel")
builder.add_edge("find_parcel", "send_text")
builder.add_edge("send_text", "ask_courier")
builder.add_edge("ask_courier", END)

run = trace(builder.compile(), {"order_id": "A1001"})  # trace runs async nodes too
run.show()
print(texts)

assert run.attempts_of("ask_courier") == 3
assert run.result["place"] == "Lyon depot"
assert texts == ["Looking for TEA-17"]

# %% [markdown]
# The courier still took three attempts, and Alice got one text.
# [Retries](Node_ExpErrRetry.ipynb) explains the policy in full.
#
# ## Remember
#
# - A node is a sync or async function from the state to an update. A graph with an async
#   node needs `ainvoke`.
# - A good node has clear inputs: everything it uses comes in through a parameter, not through a
#   global that can change. Bind extra arguments with `partial`, and name the node.
# - A good node has one job, because the whole node is what gets repeated.
# - Retry a node only if it is safe to repeat. Reading usually is. Sending and paying are not.
#
# **Try it:** in the last cell, make the line drop three times. What does the trace show, and how
# many texts went out? (The asserts will object.)

# %% [raw] tags=["teaching"]
# expect = """That a retry picks up at the line that failed. It starts the node again from its first
# line, and repeats every side effect on the way."""
# demo = """In the last cell, set `drops=3`: the three attempts are spent and the run ends in a
# `ConnectionError`, with still only one text sent. Reading `run.result` in the assert then raises
# that error."""
#
# [[slide]]
# title = "A node reads a global only when it runs"
# cell = "assert result[\"parcel\"] == \"BIKE-90\""
# code = [
#     "TEAHOUSE = ",
#     "BIKESHOP = ",
#     "def find_parcel",
#     "orders = TEAHOUSE",
#     "teahouse = ",
#     "orders = BIKESHOP",
#     "bikeshop = ",
#     "result = ",
# ]
#
# [[slide]]
# title = "partial gives each graph its own order book"
# cell = "def find_in_book"
#
# [[slide]]
# title = "A retry repeats the whole node, side effects and all"
# cell = "async def text_and_ask"
# code = ["retry = ", "async def text_and_ask", "node = partial", "builder.add_node"]
# output = ["Looking for"]
# note = """The line drops twice. The node is async because it awaits the courier, so this graph is
# run with `ainvoke`."""
#
# [[slide]]
# title = "Give each job a node, and retry only the safe one"
# cell = "def send_text"
# code = ["builder.add_node(\"send_text\"", "builder.add_node(\"ask_courier\""]
