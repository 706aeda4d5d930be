# %% [markdown]
# # Timeouts and error handlers
#
# Chen asks where his parcel is. The courier accepts the call and then says nothing. There is no
# error, so a retry policy has nothing to react to, and Chen watches an empty chat window. **How do
# you stop waiting, and still give him an answer?**
#
# ## A time limit
#
# `add_node` takes a `timeout` in seconds. A real one would be several seconds long; ours is a
# twentieth of a second, to keep the lesson quick. First we try it on a plain function.

# %%
import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from graphcourse import expect_error, run_async, trace


class Ticket(TypedDict, total=False):
    order_id: str
    place: str
    reply: str


def write_reply(state: Ticket) -> Ticket:
    return {"reply": f"Order {state['order_id']} is {state['place']}."}


def desk(ask_courier: Callable, **options: Any) -> CompiledStateGraph:
    """Ask the courier, then reply. The options go to `add_node`."""
    builder = StateGraph(Ticket)
    builder.add_node("ask_courier", ask_courier, **options)
    builder.add_node(write_reply)
    builder.add_edge(START, "ask_courier")
    builder.add_edge("ask_courier", "write_reply")
    builder.add_edge("write_reply", END)
    return builder.compile()


# %%
def ask_sync(state: Ticket) -> Ticket:
    time.sleep(0.2)  # a slow courier
    return {"place": "in Lyon"}


with expect_error(ValueError, "only supported for async nodes"):
    desk(ask_sync, timeout=0.05)

# %% [markdown]
# The graph does not compile. Python has no safe way to stop a plain function from outside, so the
# node must be [async](DefNode.ipynb). We put `async` in front of the same code, and note in `calls`
# whether it gets to the end.

# %%
calls: list[str] = []


async def ask_blocking(state: Ticket) -> Ticket:
    time.sleep(0.2)
    calls.append("finished")
    return {"place": "in Lyon"}


# %% [markdown]
# **Predict:** `ask_blocking` is async, and takes four times its limit of 0.05 seconds. Is it
# stopped before its last line?

# %%
calls = []
trace(desk(ask_blocking, timeout=0.05), {"order_id": "A1003"})
print(calls)

assert calls == ["finished"]

# %% [markdown]
# No, it ran to its last line. LangGraph can stop a node only where it pauses at an `await`, and
# this one has none. The run usually goes on as if there were no limit. A busy machine may report a
# timeout afterwards, but either way Chen has waited the full time. The same goes for a sync HTTP
# client inside an async node. Use an async client, or set the sync client's own timeout.
#
# This node waits properly, for a courier who would take an hour.

# %%
from langgraph.errors import NodeTimeoutError


async def ask_courier(state: Ticket) -> Ticket:
    calls.append("started")
    await asyncio.sleep(3600)
    calls.append("finished")
    return {"place": "in Lyon"}


calls = []
run = trace(desk(ask_courier, timeout=0.05), {"order_id": "A1003"})
print(f"{type(run.error).__name__} in {run.error.node}, limit {run.error.timeout} s")
print(calls)

assert isinstance(run.error, NodeTimeoutError)
assert calls == ["started"]

# %% [markdown]
# The node was stopped at its `await`, and the silence became a `NodeTimeoutError`. That stops our
# waiting. It does not recall a request that the courier has already received.
#
# ## With retries
#
# An error is something that a [retry policy](Node_ExpErrRetry.ipynb) can act on.
#
# **Predict:** the policy allows two attempts, with the default `retry_on`. The first attempt uses
# up the whole time limit, and ends in a `NodeTimeoutError`. Is there a second attempt?

# %%
from langgraph.types import RetryPolicy

retry = RetryPolicy(max_attempts=2, initial_interval=0.01, jitter=False)
graph = desk(ask_courier, timeout=0.05, retry_policy=retry)

calls = []
with suppress(NodeTimeoutError):  # we only want to count the calls
    run_async(graph.ainvoke({"order_id": "A1003"}))
print(calls)

assert calls == ["started", "started"]

# %% [markdown]
# Yes. The default rule refuses Python's `TimeoutError`, but `NodeTimeoutError` is a separate class,
# and it is retried. And the limit is for each attempt, not for the node as a whole. The longest
# that Chen can wait is the timeout times the number of attempts, plus the waits between them.
#
# ## When every attempt has failed
#
# Chen still has no reply. An **error handler** is a function that LangGraph runs in place of ending
# the run, once the node has failed for the last time. It returns an update, as a node does. A
# parameter written `error: NodeError` tells it which node failed (`error.node`) and with what
# exception (`error.error`).
#
# This handler fills in the `place` that `write_reply` needs.

# %%
from langgraph.errors import NodeError


def fill_in(state: Ticket, error: NodeError) -> Ticket:
    calls.append(f"handled {type(error.error).__name__} from {error.node}")
    return {"place": "not traceable just now"}


graph = desk(ask_courier, timeout=0.05, retry_policy=retry, error_handler=fill_in)

calls = []
result = run_async(graph.ainvoke({"order_id": "A1003"}))
print(calls)
print(result)

assert calls == ["started", "started", "handled NodeTimeoutError from ask_courier"]
assert result == {"order_id": "A1003", "place": "not traceable just now"}

# %% [markdown]
# The handler ran once, after both attempts, and the run ended without an error. But look at the
# result: there is no `reply`. The edge to `write_reply` belongs to `ask_courier`, and a node that
# fails does not follow its edges.
#
# To go on, the handler must say where. It does so by returning a **Command**, which holds an
# `update` for the state and the name of the node to `goto`.
#
# `Literal["write_reply"]` is Python's type for exactly that string. In the return annotation it
# tells `draw` where to put an arrow. It does not restrict the handler: `goto` alone decides where
# the run goes. [Command](../06-specialApi/CommandDemo.ipynb) has a lesson of its own.

# %%
from typing import Literal

from langgraph.types import Command


def carry_on(state: Ticket, error: NodeError) -> Command[Literal["write_reply"]]:
    return Command(update={"place": "not traceable just now"}, goto="write_reply")


graph = desk(ask_courier, timeout=0.05, retry_policy=retry, error_handler=carry_on)

result = run_async(graph.ainvoke({"order_id": "A1003"}))
print(result["reply"])

assert result["reply"] == "Order A1003 is not traceable just now."

# %% [markdown]
# ## The same care for every node
#
# The courier is not the only thing that can fail. `set_node_defaults` gives a `timeout`, a
# `retry_policy`, an `error_handler` or a `cache_policy` to every node of a graph that does not set
# its own. Here the order book is down, and its node has no options at all.


# %%
async def find_order(state: Ticket) -> Ticket:
    calls.append("order book")
    raise ConnectionError("the order book is down")


async def apologise(state: Ticket, error: NodeError) -> Ticket:
    return {"reply": f"Sorry, {error.node} failed. A colleague will write to you."}


def guarded(name: str, node: Callable, **options: Any) -> CompiledStateGraph:
    builder = StateGraph(Ticket)
    builder.set_node_defaults(timeout=60, retry_policy=retry, error_handler=apologise)
    builder.add_node(name, node, **options)
    builder.add_edge(START, name)
    builder.add_edge(name, END)
    return builder.compile()


calls = []
result = run_async(guarded("find_order", find_order).ainvoke({"order_id": "A1003"}))
print(calls)
print(result["reply"])

assert calls == ["order book", "order book"]
assert result["reply"].startswith("Sorry, find_order failed")

# %% [markdown]
# It was retried and then handled, all by default. A node's own option replaces that one default and
# keeps the others. Give the same node a single attempt, and it still gets the apology.

# %%
graph = guarded("find_order", find_order, retry_policy=RetryPolicy(max_attempts=1))

calls = []
result = run_async(graph.ainvoke({"order_id": "A1003"}))
print(calls)
print(result["reply"])

assert calls == ["order book"]
assert result["reply"].startswith("Sorry, find_order failed")

# %% [markdown]
# A default timeout reaches every node, so every node must then be async, even one as quick as
# `write_reply`.

# %%
with expect_error(ValueError, "'write_reply' is sync"):
    guarded("write_reply", write_reply)

# %% [markdown]
# ## Remember
#
# - `timeout` needs an async node that really awaits. It limits each attempt, and raises
#   `NodeTimeoutError`.
# - `error_handler` runs after the last attempt. The failed node's edges are not followed, so return
#   a `Command` to go on.
# - `set_node_defaults` sets these for a whole graph, and a node's own options win.
#
# **Try it:** give `retry` the setting `retry_on=(ConnectionError, TimeoutError)` from the last
# lesson. How many attempts does the silent courier get now, and what must you add to the tuple?

# %% [raw] tags=["teaching"]
# expect = """That `timeout` stops any slow node. It can stop only an async node, and only where
# that node pauses at an `await`."""
# demo = """In `ask_blocking`, replace `time.sleep(0.2)` with `await asyncio.sleep(0.2)`, then run
# its cell and the next: the node is stopped, `calls` stays empty, and the assert objects."""
#
# [[slide]]
# title = "A timeout cannot stop a node that never awaits"
# cell = "trace(desk(ask_blocking"
# code = ["async def ask_blocking", "trace(desk", "print(calls)"]
# note = """`desk` puts the node before `write_reply`, and passes the options to `add_node`. With a
# plain `def` and a timeout, the graph would not compile."""
#
# [[slide]]
# title = "The limit is for each attempt, and a timeout is retried"
# cell = "with suppress(NodeTimeoutError)"
# code = ["async def ask_courier", "retry = ", "graph = ", "with suppress", "print(calls)"]
#
# [[slide]]
# title = "A handler saves the run, but the reply is never written"
# cell = "def fill_in"
# code = ["def fill_in", "graph = ", "result = ", "print(result)"]
# output = ["order_id"]
#
# [[slide]]
# title = "To go on, the handler returns a Command"
# cell = "def carry_on"
# code = ["def carry_on"]
