# %% [markdown]
# # Where data lives
#
# **You will learn** to say where any piece of an agent's data belongs: in the state, the context,
# the config, the store or a local variable. In the last lesson you build the shop's support agent,
# with everything in its place.
#
# **You need** [chapter 7](07-runtime.ipynb) for agents, context and the store, and
# [checkpoints](../06-specialApi/CheckpointDemo.ipynb) from chapter 6 for threads.
#
# **Time:** about 15 minutes for this page, and 75 for its six lessons.
#
# Alice signs in at the teahouse and writes: "Where is A1004? Please answer by text from now on."
# To answer, the desk handles five pieces of data: the order's id, who she is, an id for the web
# request, her wish and her address. Forget one too soon and she has to repeat herself. Keep one
# too long and the desk acts on something that is no longer true. **Where does each piece belong?**
#
# | Piece | Value | The desk needs it |
# |---|---|---|
# | The order in question | `A1004` | For this conversation: she may say "refund it" |
# | Who is signed in | `alice` | For this request: by the next she may have signed out |
# | The web server's id for the request | `req-7` | For this request, and only in the log |
# | Her wish | `by text` | In every conversation from now on |
# | Her address, in the order's record | `4 Mill Lane` | Only while it reads that record |
#
# ## A test of how long things last
#
# We give her message to a graph of two nodes. The first handles it. The second does no work: it
# searches everything that a node is given, and notes where it finds each value. There is no model,
# since an agent is a graph and its data follows the same rules.

# %%
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore

from graphcourse import diagram
from graphcourse.shop import Shop

shop = Shop()
MESSAGE = "Where is A1004? Please answer by text from now on."


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


class Ticket(TypedDict, total=False):
    message: str
    status: str
    order_id: str
    user_id: str  # this key and the next three are for the first attempt only
    request_id: str
    contact: str
    address: str


# %% [markdown]
# The search is made at three moments:
#
# - **Same run:** one step after her message was handled.
# - **Next turn:** in a second run on the same thread.
# - **New thread:** in a run on another thread, as when she comes back next week.
#
# The two later runs are passed a greeting and a `thread_id`, and nothing else. Whatever they find
# has lasted on its own. You may skip the next cell, which makes the three runs and prints a table.

# %%
PIECES = {
    "order": "A1004",
    "customer": "alice",
    "request": "req-7",
    "wish": "by text",
    "address": "4 Mill Lane",
}


def lifetimes(
    handle: Callable, ticket: Ticket, labels: dict[str, str], context: Context | None = None
) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {piece: [] for piece in PIECES}

    def search(state: Ticket, config: RunnableConfig, runtime: Runtime[Context]) -> None:
        places = {
            "state": [value for key, value in state.items() if key != "message"],
            "context": runtime.context,
            "config": config["metadata"],
            "store": [item.value for item in runtime.store.search(())],
        }
        for piece, value in PIECES.items():
            holders = [place for place, held in places.items() if value in str(held)]
            found[piece].append("+".join(holders) or "-")

    builder = StateGraph(Ticket, context_schema=Context)
    builder.add_sequence([("handle", handle), search]).add_edge(START, "handle")
    graph = builder.compile(checkpointer=InMemorySaver(), store=InMemoryStore())

    today = {"configurable": {"thread_id": "call-1"}}
    graph.invoke(ticket, {**today, "metadata": labels}, context=context)
    graph.invoke({"message": "Hello"}, today)
    graph.invoke({"message": "Hello"}, {"configurable": {"thread_id": "call-2"}})

    for piece, row in {"": ["same run", "next turn", "new thread"], **found}.items():
        print(f"{piece:10}{row[0]:15}{row[1]:11}{row[2]}")
    return found


# %% [markdown]
# ## First attempt: all in the state
#
# The state takes anything, so it is tempting to put everything there.
#
# **Predict:** the state holds Alice's order id, who is signed in, the request id, her wish for
# texts and her address. How many of the five last as long as the desk needs them, and no longer?


# %%
def all_in_state(state: Ticket) -> Ticket:
    if not (named := re.search(r"A\d{4}", state["message"])):
        return {}
    order = shop.order("teahouse", state["user_id"], named.group())
    update: Ticket = {"order_id": order.order_id, "status": order.status, "address": order.address}
    if "by text" in state["message"]:
        update["contact"] = "by text"
    return update


found = lifetimes(all_in_state, {"message": MESSAGE, "user_id": "alice", "request_id": "req-7"}, {})

assert found == {piece: ["state", "state", "-"] for piece in PIECES}

# %% [markdown]
# One: the order. The state has a single lifetime, the thread's, and it is wrong for the other four.
# On the next turn nobody is signed in, yet the desk still believes that it is talking to Alice. It
# would log that turn under the old request id, and it has saved her address for no reason. Her
# wish, the one thing that she asked it to keep, is gone when she comes back.
#
# ## Second attempt: each in its place
#
# The customer now arrives in the context, and the request id in the config's `metadata`, a
# dictionary of labels for the run. The wish goes to the store, which a node finds at
# `runtime.store` if the graph was compiled with `store=`. The order's record stays in a local
# variable, and only what later steps need is returned.


# %%
def each_in_its_place(state: Ticket, runtime: Runtime[Context]) -> Ticket:
    if not (named := re.search(r"A\d{4}", state["message"])):
        return {}
    user = runtime.context
    order = shop.order(user.tenant, user.user_id, named.group())
    if "by text" in state["message"]:
        namespace = ("preferences", user.tenant, user.user_id)
        runtime.store.put(namespace, "contact", {"how": "by text"})
    return {"order_id": order.order_id, "status": order.status}


# %% [markdown]
# **Predict:** the order id is in the state, the customer in the context, the request id in the
# config, the wish in the store and the address in a local variable. Which does the next turn find?
# And a new thread?

# %%
alice = Context("teahouse", "alice")
found = lifetimes(each_in_its_place, {"message": MESSAGE}, {"request_id": "req-7"}, alice)

assert found == {
    "order": ["state", "state", "-"],
    "customer": ["context", "-", "-"],
    "request": ["config", "-", "-"],
    "wish": ["store", "store", "store"],
    "address": ["-", "-", "-"],
}

# %% [markdown]
# The next turn finds the order and the wish, and the new thread only the wish. The address did not
# outlive its function. Each piece now lasts as long as it is needed, and we wrote no code to
# delete anything. (Our search reads the whole store. A real run would be passed the context again,
# and read only that customer's namespace.)
#
# The context and the config both last one run, and differ in purpose. Change the customer and the
# answer changes. Change the request id and only the log does.
#
# ## Four questions
#
# For any other piece of data, start at the top and stop at the first yes.

# %%
ONE_FUNCTION = "Is it made and used up inside one function call?"
HOW = "Does it label, watch or limit the run, or name its thread?"
GIVEN = "Does your application supply it afresh for every run?"
LATER = "Will another conversation need it?"

diagram(
    [
        (ONE_FUNCTION, "yes", "Local variable"),
        (ONE_FUNCTION, "no", HOW),
        (HOW, "yes", "Config"),
        (HOW, "no", GIVEN),
        (GIVEN, "yes", "Context"),
        (GIVEN, "no", LATER),
        (LATER, "yes", "Store"),
        (LATER, "no", "State"),
    ]
)

# %% [markdown]
# The picture is for the agent's own data. Orders and refunds belong to the shop and stay in its
# database. The state keeps an order's id, and a tool looks up the rest when it needs it.
#
# **Try it:** make `each_in_its_place` also return `"user_id": user.user_id`, and predict the
# customer's row. Then take the courier's API key, a count of failed look-ups and "never offer me
# green tea" through the four questions.
#
# ## Lessons
#
# 1. [Your own keys in an agent's state](../runtime-demos/08-data/State_Custom.ipynb): the current
#    step, a retry count and a count of model calls.
# 2. [What a thread remembers](../runtime-demos/08-data/Context_NotSaved.ipynb): an audit log, and
#    a customer who comes back after lunch.
# 3. [The settings of one run](../runtime-demos/08-data/Config_Run.ipynb): watching, labelling and
#    limiting a run.
# 4. [One tool, three sources](../runtime-demos/08-data/ToolRuntime_Inspect.ipynb): state, context
#    and config from inside a tool.
# 5. [A tool that changes the state](../runtime-demos/08-data/ToolRuntime_Command.ipynb): a
#    customer changes the language of the conversation.
# 6. [The shop's support agent](../runtime-demos/08-data/SupportAgent.ipynb): orders, an address
#    change and a refund with approval.
#
# Do the lessons now, then come back for the table and the questions.
#
# ## Which to use
#
# | Place | Is for | Lasts | Written by | Saved |
# |---|---|---|---|---|
# | Local variable | Working values | One function call | That function | No |
# | `RunnableConfig` | Thread id, labels, callbacks, limits | One run | The caller | In part |
# | Context | User, tenant, keys, connections | One run | The caller | No |
# | State | Messages, step, selected order | The thread | Input, nodes, hooks, tools | Yes |
# | Store | Preferences, learnt facts | Until deleted | Any code, with `put` | Yes |
# | `Runtime` | Reaching context and store | One node or hook call | LangGraph | No |
# | `ToolRuntime` | The same, and state and config | One tool call | LangGraph | No |
#
# The last two rows are not places to keep anything. They are how your code reaches the others.
# "In part" means the strings and numbers in `configurable` and `metadata`, which are written to the
# checkpoints and never handed to a later run.
#
# Without a checkpointer the state lasts one run, and what `InMemorySaver` and `InMemoryStore` save
# ends with the process. Of all this data, the model is sent only the state's `messages`. Anything
# else reaches it only if your code puts it in a prompt or a tool's result.

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - Choose a place by how long the data should last and who may write it.
# - State is what changes during a conversation. Declare each key, and expect it back next turn.
# - Context is whom a run works for, and with what. It is never saved, so pass it every time.
# - The config is how a run is carried out and recorded. Parts of it are saved, so it holds no
#   secrets.
# - The store is for what must outlast the thread. Everything else can stay in a local variable.
# - `Runtime` and `ToolRuntime` give access to these places. A tool changes the state by returning a
#   `Command`.
#
# ## Next
#
# You can now build an agent and say where each piece of its data lives. So far its model and its
# tools have behaved. [Chapter 9](09-checked-action.ipynb) makes them fail, and puts checks round
# the support agent so that every conversation still ends well. Two things are worth doing first.
#
# **Run it on a real model.** The stand-in has shown you how data moves, and nothing about how well
# a model chooses its tools. Choose one (see `docs/models.md`), run
# [the support agent](../runtime-demos/08-data/SupportAgent.ipynb) again, and read the requests with
# `watch_model`.
#
# **Build a graph of your own.** Take one request from your own work, list its data as we listed
# Alice's, and put each piece through the four questions. Then test it as this page did: what does
# the next turn find, and what does a new thread? `draw` and `trace` work on any compiled graph.

# %% [raw] tags=["teaching"]
# expect = """That the state is the place for everything. It has one lifetime, the thread's, which
# is too long for who is signed in and too short for a preference."""
# demo = """Make `each_in_its_place` also return `"user_id": user.user_id`. The next turn now finds
# the customer in the state, though nobody is signed in, and the assert fails."""
#
# [[slide]]
# title = "One message brings five pieces of data, each with its own lifetime"
# cell = "| Piece | Value |"
#
# [[slide]]
# title = "The state has one lifetime, and it suits only the order"
# cell = "def all_in_state"
# code = ["class Ticket"]
# note = "The slide before says how long the desk needs each piece."
#
# [[slide]]
# title = "In its own place, each piece lasts as long as it is needed"
# cell = 'alice = Context("teahouse"'
# code = ["def each_in_its_place", "found = lifetimes"]
#
# [[slide]]
# title = "Four questions place any piece of data"
# cell = "ONE_FUNCTION ="
# code = []
