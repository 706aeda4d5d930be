# %% [markdown]
# # A retry, or a second refund?
#
# The lid of Alice's teapot is chipped, and the desk refunds her 5 euros. The payment goes through,
# but the line drops before the confirmation arrives, so the desk tries again. Later she finds a
# crack in the spout and is promised another 5 euros: the same tool, with the same arguments. **How
# can the tool tell a repeat of the first refund from a second one?**
#
# ## Alice's teapot
#
# Payment services offer half of the answer. With each payment you may send an **idempotency key**,
# a string that names it. If the service has seen the key before, it pays nothing and confirms the
# earlier payment. `shop.refund` takes such a `key`. Our half is to choose it.
#
# This tool gets its key from a function, so that we can try several. The first two times that it
# runs, it loses the line after paying. It keeps each `runtime` for us to look at.

# %%
from collections.abc import Callable
from dataclasses import dataclass

from langchain.tools import BaseTool, ToolRuntime, tool

from graphcourse import Call, bar_chart, chat_model
from graphcourse.shop import Shop


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


KeyMaker = Callable[[str, int, ToolRuntime[Context]], str | None]


# %%
def refund_tool(shop: Shop, make_key: KeyMaker, runtimes: list[ToolRuntime[Context]]) -> BaseTool:
    @tool
    def refund_order(order_id: str, amount: int, runtime: ToolRuntime[Context]) -> str:
        """Refund an amount in euros on an order."""
        runtimes.append(runtime)
        who, key = runtime.context, make_key(order_id, amount, runtime)
        refund = shop.refund(who.tenant, who.user_id, order_id, amount, key=key)
        if len(runtimes) <= 2:
            raise ConnectionError("the line dropped")
        return f"Refunded {refund.amount} euros."

    return refund_order


# %% [markdown]
# An exception in a tool ends the run. To have the tool tried again, give the agent a
# `ToolRetryMiddleware`: a ready-made wrapper that sits round the tool, inside the `tools` node,
# catches the error and calls the tool again. ([A later lesson](Runtime_Middleware.ipynb) explains
# middleware.) Ours retries once, and then lets the error through. The model is the scripted
# stand-in, so that every experiment gets the same calls.

# %%
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph


def make_agent(refund_order: BaseTool) -> CompiledStateGraph:
    five_euros = Call("refund_order", {"order_id": "A1001", "amount": 5})
    retry = ToolRetryMiddleware(
        max_retries=1, retry_on=(ConnectionError,), initial_delay=0, on_failure="error"
    )
    return create_agent(
        chat_model(script=[five_euros, "Refunded.", five_euros, "Refunded again."]),
        [refund_order],
        middleware=[retry],
        context_schema=Context,
        checkpointer=InMemorySaver(),
    ).with_config(recursion_limit=8)


# %% [markdown]
# The story takes three **runs**, which are three calls of `invoke`, on one thread. The first fails.
# The second passes `None`, to [go on from the last
# checkpoint](../../06-specialApi/CheckpointDemo.ipynb). The third is about the spout. Each run gets
# a `run_id` in its config, as a name for the logs.

# %%
from contextlib import suppress
from uuid import uuid4

alice = Context("teahouse", "alice")
lid = {"messages": [("user", "The lid is chipped. Refund 5 euros on A1001.")]}
spout = {"messages": [("user", "The spout is cracked too. Refund 5 euros on A1001.")]}


def play_story(make_key: KeyMaker) -> tuple[int, list[ToolRuntime[Context]]]:
    """The euros that Alice is paid, and the runtime of each time that the tool ran."""
    shop, runtimes = Shop(), []
    agent = make_agent(refund_tool(shop, make_key, runtimes))
    thread = {"configurable": {"thread_id": "teapot"}}
    with suppress(ConnectionError):
        agent.invoke(lid, {**thread, "run_id": uuid4()}, context=alice)
    agent.invoke(None, {**thread, "run_id": uuid4()}, context=alice)
    agent.invoke(spout, {**thread, "run_id": uuid4()}, context=alice)
    return sum(refund.amount for refund in shop.refunds), runtimes


# %% [markdown]
# **Predict:** Alice is owed two refunds of 5 euros. The first loses the line after paying, loses
# it again on the retry, and is then resumed. With no idempotency key, how much is she paid in all?

# %%
paid, runtimes = play_story(lambda order_id, amount, runtime: None)
print(f"the tool ran {len(runtimes)} times and paid {paid} euros")

assert (len(runtimes), paid) == (4, 20)

# %% [markdown]
# Twenty. The lid was paid for three times: on the first try, on the retry and when the run was
# resumed. We need something that is the same on those three, and different for the spout.
#
# ## Where am I running?
#
# `runtime.execution_info` tells a tool, or a node, where it stands.
#
# | Field | Is |
# |---|---|
# | `thread_id` | The conversation, or `None` if the config names none |
# | `run_id` | This run, or `None` unless you pass a `run_id` at the top level of the config |
# | `task_id` | This task: one node's piece of work in one step |
# | `node_attempt` | Which attempt at the node this is, counting from 1 |
#
# The last one looks like the answer: pay on attempt 1, and never on a later one.
#
# **Predict:** the tool ran four times: a first try, the middleware's retry, a resumed run and a
# second refund. What was `node_attempt` each time?

# %%
infos = [runtime.execution_info for runtime in runtimes]
print([info.node_attempt for info in infos])

assert [info.node_attempt for info in infos] == [1, 1, 1, 1]

# %% [markdown]
# Always 1. The first error never leaves the `tools` node, so LangGraph sees a single attempt, and
# a resumed run starts counting afresh. Only a node's own
# [`RetryPolicy`](../../04-node/Node_ExpErrRetry.ipynb) moves the number, as in this small graph. We
# pass it no config, so it also shows the two ids that can be missing.

# %%
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import ExecutionInfo, Runtime
from langgraph.types import RetryPolicy

tries: list[ExecutionInfo] = []


def pay(state: MessagesState, runtime: Runtime) -> None:
    info = runtime.execution_info
    tries.append(info)
    print(f"attempt {info.node_attempt}, thread {info.thread_id}, run {info.run_id}")
    if info.node_attempt < 3:
        raise ConnectionError("the line dropped")


builder = StateGraph(MessagesState)
builder.add_node(pay, retry_policy=RetryPolicy(initial_interval=0.01, jitter=False))
builder.add_edge(START, "pay").compile().invoke({"messages": []})

assert [info.node_attempt for info in tries] == [1, 2, 3]
assert {(info.thread_id, info.run_id) for info in tries} == {(None, None)}
assert len({info.task_id for info in tries}) == 1

# %% [markdown]
# Even there, the number is for logs and not for deciding whether to pay. Attempt 2 knows that
# attempt 1 failed, but not whether it failed before or after the money left.
#
# ## Compare the ids
#
# Back to the teapot. Beside the ids in `execution_info`, a tool has `runtime.tool_call_id`, the id
# that came with the model's request. Ids are long and random, so we print a letter for each
# different value in a row.


# %%
def letters(values: list[str]) -> str:
    distinct = list(dict.fromkeys(values))
    return "".join("ABCD"[distinct.index(value)] for value in values)


patterns = {
    "thread_id": letters([info.thread_id for info in infos]),
    "run_id": letters([info.run_id for info in infos]),
    "task_id": letters([info.task_id for info in infos]),
    "tool_call_id": letters([runtime.tool_call_id for runtime in runtimes]),
}
for name, cells in {"": ["lid", "retry", "resume", "spout"], **patterns}.items():
    print(f"{name:14}" + "".join(f"{cell:8}" for cell in cells).rstrip())

assert list(patterns.values()) == ["AAAA", "AABC", "AAAB", "AAAB"]

# %% [markdown]
# Now try four keys: two of these ids, and two that need no runtime.
#
# **Predict:** one refund of 5 euros is tried, retried and resumed, and a second follows. How much
# is Alice paid if the key is the order and the amount? A new random id? The run's id? The task's
# id?

# %%
keys: dict[str, KeyMaker] = {
    "order and amount": lambda order_id, amount, runtime: f"{order_id}:{amount}",
    "a new random id": lambda order_id, amount, runtime: str(uuid4()),
    "run": lambda order_id, amount, runtime: runtime.execution_info.run_id,
    "task": lambda order_id, amount, runtime: runtime.execution_info.task_id,
}
totals = {name: play_story(make_key)[0] for name, make_key in keys.items()}
bar_chart("Paid to Alice, who is owed 10 euros", totals, unit="euros")

assert list(totals.values()) == [5, 20, 15, 10]

# %% [markdown]
# A key made of the order and the amount takes the spout for a repeat, and Alice is short of 5
# euros. A random id is new each time, so it protects nothing. The run's id survives the retry but
# not the resume.
#
# Only the last is right. `create_agent` makes a task of each tool call, and the task keeps its id
# until it is done, however many tries and runs that takes.
#
# `tool_call_id` had the same pattern, but it comes from the model's side, and nothing makes it
# unique. Play the story again, as a new conversation, and compare the first call of each.

# %%
first, other = runtimes[0], play_story(keys["task"])[1][0]
print("same tool_call_id:", first.tool_call_id == other.tool_call_id)
print("same task_id:     ", first.execution_info.task_id == other.execution_info.task_id)

assert first.tool_call_id == other.tool_call_id
assert first.execution_info.task_id != other.execution_info.task_id

# %% [markdown]
# The stand-in reuses its ids, and a real provider is free to. LangGraph makes `task_id` itself. (In
# a graph [built by hand](../../05-edge/Edge_ReAct.ipynb), one task may run several tool calls.
# There, join the two ids to make the key.)
#
# ## What the key does not cover
#
# The key names one *request by the model*. Leave out `on_failure="error"`, and the middleware hands
# the last error to the model instead of raising it. Here the stand-in is scripted to do as it is
# then told.

# %%
shop = Shop()
five_euros = Call("refund_order", {"order_id": "A1001", "amount": 5})
agent = create_agent(
    chat_model(script=[five_euros, five_euros, "Refunded."]),
    [refund_tool(shop, keys["task"], [])],
    middleware=[ToolRetryMiddleware(max_retries=1, retry_on=(ConnectionError,), initial_delay=0)],
    context_schema=Context,
).with_config(recursion_limit=8)

result = agent.invoke(lid, context=alice)
print(*(message.text for message in result["messages"] if message.type == "tool"), sep="\n")
print("payments for the lid:", len(shop.refunds))

assert len(shop.refunds) == 2

# %% [markdown]
# A new call is a new task, so the lid is paid for twice. When you cannot tell whether a payment
# went through, stop the run and resume it. Do not ask the model to try again.
#
# Nor is the key safe if the process is killed before it has saved its checkpoint.
# [Chapter 11](../11-gateway/Gateway_Recovery.ipynb) shows the setting, `durability="sync"`, that
# keeps `task_id` the same even then.
#
# ## Remember
#
# - `runtime.execution_info` gives the thread, run, task and attempt. `run_id` is `None` unless the
#   caller passes one.
# - `node_attempt` counts only a `RetryPolicy`'s attempts, and cannot tell you whether an earlier
#   one paid.
# - Make a payment safe to repeat with an idempotency key. `task_id` stays the same across retries
#   and resumes, and is new for each new request.
#
# **Try it:** make a key of `runtime.execution_info.thread_id`. Work out from the table what Alice
# is paid, then check with `play_story`.

# %% [raw] tags=["teaching"]
# expect = """That `node_attempt` tells a tool when it is being retried. Here it is 1 every time. It
# is `task_id` that stays the same across a retry and a resume."""
# demo = """Run `play_story(lambda order_id, amount, runtime: runtime.execution_info.thread_id)[0]`.
# Alice gets 5 euros: the spout is taken for a repeat of the lid."""
#
# [[slide]]
# title = "The tool pays first, and then the line can drop"
# cell = "def refund_tool"
# code = ["def refund_order"]
# note = """The line drops the first two times that the tool runs. The shop pays once for each
# different `key`, and every time if there is none."""
#
# [[slide]]
# title = "With no key, the retry and the resume each pay again"
# cell = "paid, runtimes ="
# code = ["retry = ToolRetry", "with suppress", "agent.invoke(None", "agent.invoke(spout"]
# note = "Each refund is 5 euros. The line drops the first two times that the tool runs."
#
# [[slide]]
# title = "`task_id` survives a resume, and `run_id` does not"
# cell = "def letters"
# code = []
# note = "A column for each time that the tool ran. The same letter in a row means the same id."
#
# [[slide]]
# title = "Only the task's id pays Alice what she is owed"
# cell = "keys: dict"
# code = ["keys: dict"]
# note = """Go back to the table of ids while the room works it out. The shop pays once for each
# different key."""
