# %% [markdown]
# # Caching a node
#
# Alice is waiting for a teapot, and asks where it is several times a minute. Each time, the desk
# asks the courier, who charges for every lookup and gives the same answer. **How can the desk reuse
# an answer, and when must it not?**

# %%
from typing import TypedDict

from langgraph.cache.base import BaseCache
from langgraph.cache.memory import InMemoryCache
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import CachePolicy

from graphcourse import trace


class Ticket(TypedDict, total=False):
    question: str
    order_id: str
    place: str


PLACES = {"A1001": "at Alice's door, 4 Mill Lane", "A1002": "in the Lyon depot"}
lookups: list[str] = []  # the courier's bill


def ask_courier(state: Ticket) -> Ticket:
    lookups.append(state["order_id"])
    return {"place": PLACES[state["order_id"]]}


# %% [markdown]
# ## A policy and a cache
#
# A **cache** keeps the update that a node returned. When the same input comes again, LangGraph
# applies the kept update and does not call the function. That is a **hit**. When nothing is kept
# for the input, it is a **miss**, and the node runs.
#
# There are two places to set it up: `cache_policy=` on the node, and `cache=` on the graph. It is
# easy to remember only one. We ask the same question twice, and count the lookups.


# %%
def desk(policy: CachePolicy | None, cache: BaseCache | None) -> CompiledStateGraph:
    builder = StateGraph(Ticket)
    builder.add_node(ask_courier, cache_policy=policy)
    builder.add_edge(START, "ask_courier")
    builder.add_edge("ask_courier", END)
    return builder.compile(cache=cache)


def cost(graph: CompiledStateGraph, *tickets: Ticket) -> int:
    """How many lookups these tickets take."""
    lookups.clear()
    for ticket in tickets:
        graph.invoke(ticket)
    return len(lookups)


where: Ticket = {"question": "Where is my parcel?", "order_id": "A1001"}
costs = {
    "policy only": cost(desk(CachePolicy(), None), where, where),
    "cache only": cost(desk(None, InMemoryCache()), where, where),
    "both": cost(desk(CachePolicy(), InMemoryCache()), where, where),
}
print(costs)

assert costs == {"policy only": 2, "cache only": 2, "both": 1}

# %% [markdown]
# The policy says that this node may be cached, and the cache is where the answers are kept. Either
# one alone does nothing, and no error says so. With both, the second run is a hit, and the state
# gets its `place` all the same.

# %%
graph = desk(CachePolicy(), InMemoryCache())
first, second = trace(graph, where), trace(graph, where)
second.show()

assert (first.cache_hits, second.cache_hits) == ([], ["ask_courier"])
assert second.result == first.result

# %% [markdown]
# ## What counts as the same input
#
# Answers are filed under a **cache key**. By default it is made from the node's whole input, so
# "Any news?" about the same order is a miss, although the node never reads the question. A
# `key_func` takes the node's input and returns a string to use instead.


# %%
def by_order(state: Ticket) -> str:
    return state["order_id"]


any_news: Ticket = {"question": "Any news?", "order_id": "A1001"}
costs = {
    "default key": cost(desk(CachePolicy(), InMemoryCache()), where, any_news),
    "by order": cost(desk(CachePolicy(key_func=by_order), InMemoryCache()), where, any_news),
}
print(costs)

assert costs == {"default key": 2, "by order": 1}

# %% [markdown]
# ## How long an answer is good for
#
# Parcels move, and so far our answers never expire. `ttl`, the **time to live**, is the number of
# seconds for which an answer may be reused.
#
# You may skip reading the next cell, but do run it. To spare you the wait, its helper `clock_at`
# sets the cache's clock by hand.

# %%
import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch


@contextmanager
def clock_at(seconds: int) -> Iterator[None]:
    """Inside the block, an InMemoryCache believes that it is this many seconds past noon."""
    noon = datetime.datetime(2030, 1, 1, 12, tzinfo=datetime.UTC)
    with patch("langgraph.cache.memory.datetime", wraps=datetime) as clock:
        clock.datetime.now.return_value = noon + datetime.timedelta(seconds=seconds)
        yield


# %% [markdown]
# **Predict:** with `ttl=8`, Alice asks the same question at 0, 7, 9 and 16 seconds. Which of the
# four are cache hits?

# %%
graph = desk(CachePolicy(key_func=by_order, ttl=8), InMemoryCache())

outcomes = {}
for seconds in (0, 7, 9, 16):
    with clock_at(seconds):
        outcomes[seconds] = "miss" if cost(graph, where) else "hit"
print(outcomes)

assert outcomes == {0: "miss", 7: "hit", 9: "miss", 16: "hit"}

# %% [markdown]
# The second and the fourth. The 8 seconds count from when the answer was stored, and the hit at 7
# did not extend them. The miss at 9 stored a new answer, which was still good at 16.
#
# ## Two customers
#
# Customers rarely quote an order id. So the next version takes the signed-in customer from the
# run's [context](Node_Parameters.ipynb), and looks up their latest order.
#
# **Predict:** a node reads the customer from the context, and is cached with the default key.
# Alice asks "Where is my parcel?", and then Bob does. What is Bob told?

# %%
from dataclasses import dataclass

from langgraph.runtime import Runtime


@dataclass(frozen=True)
class Customer:
    latest_order: str


def locate_latest(state: Ticket, runtime: Runtime[Customer]) -> Ticket:
    return {"place": PLACES[runtime.context.latest_order]}


builder = StateGraph(Ticket, context_schema=Customer)
builder.add_node(locate_latest, cache_policy=CachePolicy())
builder.add_edge(START, "locate_latest")
builder.add_edge("locate_latest", END)
leaky = builder.compile(cache=InMemoryCache())

alice, bob = Customer("A1001"), Customer("A1002")
for_alice = leaky.invoke({"question": "Where is my parcel?"}, context=alice)
for_bob = leaky.invoke({"question": "Where is my parcel?"}, context=bob)
print("Alice:", for_alice["place"])
print("Bob:  ", for_bob["place"])

assert for_bob["place"] == PLACES[alice.latest_order]

# %% [markdown]
# Alice's address. The key is made from the node's input, and the context is not part of the input.
# Both runs had the same state, so Bob's was a hit. A `key_func` is handed that same input and
# nothing more, so it cannot tell the two apart either.
#
# **Everything that the answer depends on must be in the key.** Let a cheap node with no cache copy
# what matters from the context into the state. The costly node then depends on its input alone.


# %%
def pick_order(state: Ticket, runtime: Runtime[Customer]) -> Ticket:
    return {"order_id": runtime.context.latest_order}


builder = StateGraph(Ticket, context_schema=Customer)
builder.add_node(pick_order)
builder.add_node(ask_courier, cache_policy=CachePolicy(key_func=by_order))
builder.add_edge(START, "pick_order")
builder.add_edge("pick_order", "ask_courier")
builder.add_edge("ask_courier", END)
graph = builder.compile(cache=InMemoryCache())

lookups.clear()
places = [
    graph.invoke({"question": "Where is my parcel?"}, context=customer)["place"]
    for customer in (alice, bob, alice)
]
for name, place in zip(["Alice:", "Bob:  ", "Alice:"], places, strict=True):
    print(name, place)
print("lookups:", lookups)

assert places == [PLACES["A1001"], PLACES["A1002"], PLACES["A1001"]]
assert lookups == ["A1001", "A1002"]

# %% [markdown]
# Each gets their own answer, and Alice's second question is still free. If two shops can both have
# an order A1001, the shop belongs in the key too.
#
# Some nodes should have no cache, whatever the key:
#
# - **Nodes that act.** A hit skips the function, so a cached refund reports success and pays
#   nothing.
# - **Answers that must be current,** such as a balance or a permission.
# - **Answers that should differ each time,** such as a new draft of a reply.
#
# ## Where the answers are kept
#
# An `InMemoryCache` is lost when the program stops. `SqliteCache` writes to a file.
#
# The next cell is another that you may run without reading. `scratch_file` gives us a path for that
# file, and tidies up afterwards.

# %%
import gc
from tempfile import TemporaryDirectory


@contextmanager
def scratch_file() -> Iterator[str]:
    """A path for a cache file, which is deleted at the end of the block."""
    with TemporaryDirectory() as folder:
        yield f"{folder}/cache.db"
        gc.collect()  # SqliteCache has no close(): it lets go of the file when it is collected


# %% [markdown]
# We imitate a restart by building a second graph with a new cache object.

# %%
from langgraph.cache.sqlite import SqliteCache

policy = CachePolicy(key_func=by_order)

in_memory = [cost(desk(policy, InMemoryCache()), where) for _ in range(2)]
with scratch_file() as file:
    on_disk = [cost(desk(policy, SqliteCache(path=file)), where) for _ in range(2)]

print("lookups before and after the restart")
print("memory:", in_memory)
print("SQLite:", on_disk)

assert in_memory == [1, 1]
assert on_disk == [1, 0]

# %% [markdown]
# | Back end | Choose it when |
# |---|---|
# | `InMemoryCache()` | There is one process, and starting empty costs little. |
# | `SqliteCache(path=...)` | There is one machine, and answers should outlive a restart. |
# | `RedisCache(client)` | Several machines should share their answers. |
#
# The last comes from `langgraph.cache.redis`. It needs a Redis server and a sync client for it, so
# this lesson does not run it.
#
# ## Remember
#
# - Caching takes both a `CachePolicy` on the node and `compile(cache=...)`.
# - `key_func` decides which inputs count as the same, and `ttl` how long an answer is reused.
# - The key ignores the context. Put everything that the answer depends on in the node's input, and
#   in its key.
# - Cache nodes that read, never nodes that act.
#
# **Try it:** make `by_order` return `state["question"]`, and run the cell with `pick_order` again.
# The order id is in the state now, so why does Bob get Alice's address?

# %% [raw] tags=["teaching"]
# expect = """That a cache tells customers apart because their contexts differ. The key is made from
# the node's input alone, so one customer can get another's answer."""
# demo = """Make `by_order` return the state's `question`, then run its cell and the one with
# `pick_order`: Bob gets Alice's address again. The asserts in both cells object."""
#
# [[slide]]
# title = "Caching takes both a policy and a cache"
# cell = "\"policy only\": cost"
# code = ["def desk", "print(costs)"]
# note = "The numbers are lookups, for the same question asked twice."
#
# [[slide]]
# title = "A hit does not extend the time to live"
# cell = "outcomes = {}"
# code = ["graph = "]
# note = "`by_order` makes the order id the cache key, so all four questions have the same key."
#
# [[slide]]
# title = "The key ignores the context, so Bob gets Alice's answer"
# cell = "def locate_latest"
# code = [
#     "PLACES = ",
#     "def locate_latest",
#     "builder.add_node",
#     "alice, bob = ",
#     "for_alice = ",
#     "for_bob = ",
# ]
#
# [[slide]]
# title = "Put everything that the answer depends on in the key"
# cell = "def pick_order"
# code = ["def by_order", "def pick_order", "add_node(pick_order", "add_node(ask_courier"]
