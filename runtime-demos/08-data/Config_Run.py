# %% [markdown]
# # The settings of one run
#
# Alice complains about an answer that she got this morning, and the desk has made a thousand runs
# since. Nobody can tell which was hers, or what it did. The warehouse has a complaint too: the
# agent sends it several look-ups at once, and it can only take one. Neither is about what the agent
# should say. **How do you watch, label and limit a run without changing the agent?**
#
# ## One agent, left alone
#
# All of this goes in the **`RunnableConfig`**, the dictionary that is the second argument of
# `invoke`. You have used a few of its keys. This lesson goes through all eight.

# %%
from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain.tools import BaseTool, ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model, expect_error, watch_model
from graphcourse.shop import Shop

shop = Shop()


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


@tool
def find_order(order_id: str, runtime: ToolRuntime[Context]) -> str:
    """Find where an order is, by its id."""
    order = shop.order(runtime.context.tenant, runtime.context.user_id, order_id)
    return f"The {order.item} is {order.status}."


# %%
def desk(model: BaseChatModel, look_up: BaseTool = find_order) -> CompiledStateGraph:
    return create_agent(
        model, [look_up], context_schema=Context, checkpointer=InMemorySaver()
    ).with_config(recursion_limit=8)


alice = Context("teahouse", "alice")
QUESTION = {"messages": [("user", "Where is order A1004?")]}

# %% [markdown]
# ## Which conversation: `thread_id`
#
# The first key is `configurable`, which holds settings for the graph's own parts. The checkpointer
# reads `thread_id` from it to [choose the state to load](../../06-specialApi/CheckpointDemo.ipynb).

# %%
agent = desk(chat_model())
heard = []
for thread_id in ["call-1", "call-1", "call-2"]:
    result = agent.invoke(QUESTION, {"configurable": {"thread_id": thread_id}}, context=alice)
    heard.append(sum(message.type == "human" for message in result["messages"]))
    print(thread_id, "questions so far:", heard[-1])

assert heard == [1, 2, 1]

# %% [markdown]
# ## Watch it: `callbacks`
#
# A **callback handler** is an object whose methods LangChain calls when something starts or ends.
# Tracing services are built on these. Ours notes the start of each model call, tool and **chain**,
# which is LangChain's word for any other piece of work, such as a graph or a node. Of the chains we
# keep only the one with no parent: the agent itself.

# %%
from langchain_core.callbacks import BaseCallbackHandler


class RunLog(BaseCallbackHandler):
    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []

    def on_chain_start(self, serialized: Any, inputs: Any, **about: Any) -> None:
        if about["parent_run_id"] is None:
            self.entries.append({**about, "what": about["name"]})

    def on_chat_model_start(self, serialized: Any, messages: Any, **about: Any) -> None:
        self.entries.append({**about, "what": "model"})

    def on_tool_start(self, serialized: Any, input_str: str, **about: Any) -> None:
        self.entries.append({**about, "what": serialized["name"]})


# %%
thread: RunnableConfig = {"configurable": {"thread_id": "call-1"}}

log = RunLog()
desk(chat_model()).invoke(QUESTION, {**thread, "callbacks": [log]}, context=alice)
started = [entry["what"] for entry in log.entries]
print(started)

assert started == ["LangGraph", "model", "find_order", "model"]

# %% [markdown]
# We gave the handler only to the agent, and it heard from the model and the tool as well: the
# config is handed down to whatever a run calls. But every run in this log will be called
# `LangGraph`, and nothing says which is Alice's.
#
# ## Label it: `run_name`, `run_id`, `tags` and `metadata`
#
# `run_name` says what kind of run this is. `run_id` is a UUID, a unique id, for this one run.
# Choose it yourself and you can put it on the customer's ticket before the run begins. `tags` are
# words to filter by, and `metadata` holds named values.
#
# **Predict:** the run is given a name, an id, a tag and metadata. Which of the four reach the
# tool's entry in the log?

# %%
from uuid import uuid4

log, run_id = RunLog(), uuid4()
labelled: RunnableConfig = {
    **thread,
    "callbacks": [log],
    "run_name": "support-turn",
    "run_id": run_id,
    "tags": ["web-chat"],
    "metadata": {"request_id": "req-7"},
}
agent = desk(chat_model())
with watch_model() as seen:
    agent.invoke(QUESTION, labelled, context=alice)

print(f"{'name':14}{'our run_id':12}{'our tag':9}request_id")
for entry in log.entries:
    ours, tagged = entry["run_id"] == run_id, "web-chat" in entry["tags"]
    print(f"{entry['what']:14}{ours!s:12}{tagged!s:9}{entry['metadata']['request_id']}")

assert [entry["what"] for entry in log.entries] == ["support-turn", "model", "find_order", "model"]
assert [entry["run_id"] == run_id for entry in log.entries] == [True, False, False, False]
assert all("web-chat" in entry["tags"] for entry in log.entries)
assert all(entry["metadata"]["request_id"] == "req-7" for entry in log.entries)

# %% [markdown]
# The tag and the metadata. They are handed down, so a search for `req-7` finds everything that was
# done for Alice's request. The name and the id belong to the outermost run, and each part inside
# has its own.
#
# The labels are for you, and the model is sent none of them. But metadata is
# [saved with the checkpoints](Context_NotSaved.ipynb), so it can also pick one request out of a
# long thread.

# %%
thanks = {"messages": [("user", "Thanks")]}
agent.invoke(thanks, {**thread, "metadata": {"request_id": "req-8"}}, context=alice)
latest = next(agent.get_state_history(thread, filter={"request_id": "req-7"}))
asked = [message.text for message in latest.values["messages"] if message.type == "human"]
leaked = [word for word in ["support-turn", str(run_id), "web-chat", "req-7"] if word in seen.text]
print("the thread as req-7 left it:", asked)
print("labels sent to the model:   ", leaked)

assert asked == ["Where is order A1004?"]
assert leaked == []

# %% [markdown]
# ## Limit its length: `recursion_limit`
#
# [`recursion_limit`](../../05-edge/Edge_Loop.ipynb) ends a run that takes too many steps. `desk`
# sets a default of 8 with `with_config`, and a value passed to `invoke` wins over it.
#
# We need a model that never stops looking, so this one is the stand-in with a script.

# %%
from langgraph.errors import GraphRecursionError


def stubborn() -> BaseChatModel:
    return chat_model(script=[Call("find_order", {"order_id": "A1004"})] * 20)


# %% [markdown]
# **Predict:** the model never stops calling its tool, and the agent's default limit is 8 steps. We
# put a limit of 4 beside the `thread_id`. The model and the tools take a step each. How many model
# calls are made?

# %%
beside: RunnableConfig = {"configurable": {"thread_id": "call-1", "recursion_limit": 4}}
with watch_model() as seen, expect_error(GraphRecursionError, "limit of 8"):
    desk(stubborn()).invoke(QUESTION, beside, context=alice)
print("model calls:", len(seen))

assert len(seen) == 4
assert create_agent(stubborn()).config["recursion_limit"] == 9999

# %% [markdown]
# Four, where we meant to pay for two. `configurable` accepts any key, and nothing reads this one
# there. Only our default of 8 stopped the run. Without it, `create_agent` sets a limit of 9999 in
# place of a graph's usual 10,007. Of the settings in this lesson, only `thread_id` goes in
# `configurable`. The rest go at the top.

# %%
with watch_model() as seen, expect_error(GraphRecursionError, "limit of 4"):
    desk(stubborn()).invoke(QUESTION, {**thread, "recursion_limit": 4}, context=alice)
print("model calls:", len(seen))

assert len(seen) == 2

# %% [markdown]
# ## Limit its width: `max_concurrency`
#
# That leaves the warehouse. When a model asks for several tools in one reply, the agent runs them
# side by side, like the workers of a [Send](../../06-specialApi/SendDemo.ipynb).
#
# You may skip the next cell. It makes a slow `find_order` that notes, as each look-up starts, how
# many are in progress.

# %%
from threading import Event


def counted(counts: list[int]) -> BaseTool:
    busy: list[str] = []
    all_three = Event()

    @tool("find_order")
    def slow_find_order(order_id: str, runtime: ToolRuntime[Context]) -> str:
        """Find where an order is, by its id."""
        busy.append(order_id)
        counts.append(len(busy))
        if len(busy) == 3:
            all_three.set()
        all_three.wait(timeout=1)
        busy.remove(order_id)
        return find_order.func(order_id, runtime)

    return slow_find_order


# %% [markdown]
# The stand-in is scripted again, to ask for all three of Alice's orders in one reply.

# %%
three = [Call("find_order", {"order_id": order_id}) for order_id in ["A1001", "A1004", "A1006"]]
all_orders = {"messages": [("user", "Where are my orders?")]}

outcomes = []
for limit in [{}, {"max_concurrency": 1}]:
    counts: list[int] = []
    agent = desk(chat_model(script=[three, "Here they are."]), counted(counts))
    agent.invoke(all_orders, {**thread, **limit}, context=alice)
    outcomes.append((len(counts), max(counts)))
    print(f"{limit!s:23} look-ups: {len(counts)}, most at once: {max(counts)}")

assert outcomes == [(3, 3), (3, 1)]

# %% [markdown]
# The same three look-ups, one at a time. The cap is for one run: ten customers at once can still
# send the warehouse ten.
#
# | Key | Use it to | You see it in |
# |---|---|---|
# | `configurable`, with `thread_id` | Choose the conversation | The state that is loaded |
# | `callbacks` | Watch the run | Your handler's methods being called |
# | `run_name`, `run_id` | Name this run | The outermost entry of a log |
# | `tags`, `metadata` | Find all its parts | Every entry; metadata in checkpoints too |
# | `recursion_limit` | Cap the number of steps | `GraphRecursionError` |
# | `max_concurrency` | Cap the tasks that run at once | Tools taking turns |
#
# ## Remember
#
# - The config says how a run is carried out and recorded. What the agent works on is state, and
#   whom it works for is context.
# - Callbacks, tags and metadata are handed down to every part of a run. Its name and id are not.
# - `thread_id` goes in `configurable`. The limits go at the top, and are ignored in `configurable`.
# - `with_config` sets defaults for an agent, and `invoke` sets values for one run.
#
# **Try it:** add `tags=["desk-v2"]` to `with_config` in `desk`. Run the labelled cell again and
# print `log.entries[0]["tags"]`. Does the tag passed to `invoke` replace the default, as a limit
# does?

# %% [raw] tags=["teaching"]
# expect = """That every setting goes in `configurable`. Of those in this lesson only `thread_id`
# does. A limit put there is ignored without a word."""
# demo = """Add `tags=["desk-v2"]` to `with_config` in `desk`, run the labelled cell and print
# `log.entries[0]["tags"]`. Both tags are there: tags add up, where a limit is replaced."""
#
# [[slide]]
# title = "Tags and metadata are handed down, the name and id are not"
# cell = "labelled: Runnable"
# code = ["labelled: Runnable", "agent.invoke(QUESTION"]
# note = """`log` is a callback handler. It notes four starts: the agent, the model, the tool and
# the model again."""
#
# [[slide]]
# title = "A limit inside `configurable` is ignored"
# cell = "beside: Runnable"
# code = ["def desk", "beside: Runnable", "desk(stubborn())"]
# note = "`stubborn()` is the stand-in, scripted to ask for the tool again and again."
#
# [[slide]]
# title = "At the top of the config, the limit holds"
# cell = '"limit of 4"'
# code = ["thread: RunnableConfig", "desk(stubborn())"]
#
# [[slide]]
# title = "`max_concurrency` makes the tools of one run take turns"
# cell = "outcomes = []"
# code = ["three = ", "for limit in"]
