# %% [markdown]
# # Your own keys in an agent's state
#
# Alice cannot remember her order number, and keeps guessing. The desk has a rule for this: after
# two failed look-ups in a row, a person takes over. To apply it, the web page needs to know which
# step the conversation has reached and how many tries have failed. It would also like to know how
# many model calls each answer cost. **Where does an agent keep facts that change as it works?**
#
# ## The agent so far
#
# Here is an agent like those of [chapter 7](../../chapters/07-runtime.ipynb), with one tool, which
# catches the `ShopError` that the shop raises for an unknown order. `desk` builds the agent with a
# fresh checkpointer, and passes any other options on to `create_agent`.

# %%
from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

from graphcourse import chat_model, watch_model
from graphcourse.shop import Shop, ShopError

shop = Shop()
NOT_FOUND = "No such order. Ask the customer to check the number."


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


@tool
def find_order(order_id: str, runtime: ToolRuntime[Context]) -> str:
    """Find where an order is, by its id."""
    try:
        order = shop.order(runtime.context.tenant, runtime.context.user_id, order_id)
    except ShopError:
        return NOT_FOUND
    return f"The {order.item} is {order.status}."


# %%
def desk(**options: Any) -> CompiledStateGraph:
    return create_agent(
        chat_model(), [find_order], context_schema=Context, checkpointer=InMemorySaver(), **options
    ).with_config(recursion_limit=12)


alice = Context("teahouse", "alice")
thread = {"configurable": {"thread_id": "lost-number"}}

# %% [markdown]
# Facts that change during a conversation belong in the state, so we send their first values in
# with Alice's first message.
#
# **Predict:** the input has `messages`, `current_step` and `retry_count`. Which keys does the
# agent's result have?

# %%
opening = {"messages": [("user", "Hello")], "current_step": "identify", "retry_count": 0}
result = desk().invoke(opening, thread, context=alice)
print(list(result))

assert list(result) == ["messages"]

# %% [markdown]
# Only `messages`. An agent is a graph, and a graph
# [drops a key that its schema does not declare](../../04-node/Node_PartialUpdate.ipynb), without a
# word. We never wrote a schema, so `create_agent` used its own.
#
# ## Declare the keys
#
# That schema is **`AgentState`**, a `TypedDict` that holds `messages` with the `add_messages`
# reducer. Extend it, and pass your class as `state_schema`. `NotRequired` says that a key may be
# absent, as each is until something writes it.

# %%
from typing import Literal, NotRequired

from langchain.agents import AgentState


class SupportState(AgentState):
    current_step: NotRequired[Literal["identify", "help", "hand over"]]
    retry_count: NotRequired[int]  # failed look-ups in a row
    model_calls: NotRequired[int]  # for the latest answer


with watch_model() as seen:
    result = desk(state_schema=SupportState).invoke(opening, thread, context=alice)
print(list(result))
print("the model was told the step:", "identify" in seen.text)

assert (result["current_step"], result["retry_count"]) == ("identify", 0)
assert "model_calls" not in result
assert "identify" not in seen.text

# %% [markdown]
# Both keys are kept. Nothing wrote `model_calls`, so it is missing and not zero: read such a key
# with `state.get`. The model saw none of this. Of the whole state, only `messages` is sent to it.
#
# ## Count the model calls
#
# A [`before_model` hook](../07-runtime/Runtime_Middleware.ipynb) is a node of the agent's graph. It
# changes the state as any node does, by returning the keys that it wants to write.

# %%
from langchain.agents.middleware import before_model
from langgraph.runtime import Runtime


@before_model
def count_calls(state: SupportState, runtime: Runtime[Context]) -> dict[str, int]:
    calls = state.get("model_calls", 0) + 1
    print(f"  call {calls}, after a {state['messages'][-1].type} message")
    return {"model_calls": calls}


# %% [markdown]
# **Predict:** a `before_model` hook counts the model calls. Two separate conversations have one
# message each: "Hello", and "Where is order A1004?". What does the counter read at the end of
# each?

# %%
counts = []
for text in ["Hello", "Where is order A1004?"]:
    print(text)
    agent = desk(state_schema=SupportState, middleware=[count_calls])
    result = agent.invoke({"messages": [("user", text)]}, thread, context=alice)
    counts.append(result["model_calls"])

assert counts == [1, 2]

# %% [markdown]
# 1 and 2. A greeting needs one call. The order needs one in which the model asks for the tool, and
# another in which it reads the result. The hook runs before each.
#
# ## A second turn
#
# **Predict:** Alice sends "Hello" and then "Where is order A1004?" on one thread. What does
# `model_calls` read after the second answer?


# %%
def two_turns(agent: CompiledStateGraph) -> int:
    for text in ["Hello", "Where is order A1004?"]:
        print(text)
        result = agent.invoke({"messages": [("user", text)]}, thread, context=alice)
    return result["model_calls"]


calls = two_turns(desk(state_schema=SupportState, middleware=[count_calls]))

assert calls == 3

# %% [markdown]
# 3, for an answer that cost 2. The checkpointer saves your keys along with the messages, and the
# next turn starts from them. A key that is meant for one run has to be reset. A **`before_agent`**
# hook is the place, since it runs once at the start of each turn.

# %%
from langchain.agents.middleware import before_agent


@before_agent
def reset_calls(state: SupportState, runtime: Runtime[Context]) -> dict[str, int]:
    return {"model_calls": 0}


calls = two_turns(desk(state_schema=SupportState, middleware=[reset_calls, count_calls]))

assert calls == 2

# %% [markdown]
# ## The step and the retries
#
# For `retry_count`, lasting from turn to turn is what we want: Alice makes one guess in each
# message. This hook looks at the latest message. If that is a tool's result, it moves the
# conversation on.


# %%
@before_model
def track_step(state: SupportState, runtime: Runtime[Context]) -> dict[str, Any] | None:
    latest = state["messages"][-1]
    if latest.type != "tool":
        return None
    if latest.text != NOT_FOUND:
        return {"current_step": "help", "retry_count": 0}
    retries = state.get("retry_count", 0) + 1
    return {"current_step": "hand over" if retries >= 2 else "identify", "retry_count": retries}


# %% [markdown]
# One agent serves everyone, so let Bob make a wrong guess of his own between Alice's two. A counter
# in a global variable would hand him over for her mistake.

# %%
agent = desk(state_schema=SupportState, middleware=[track_step])
guesses = [("alice", "A1040"), ("bob", "A1020"), ("alice", "A1400"), ("bob", "A1002")]

progress = []
for user_id, order_id in guesses:
    result = agent.invoke(
        {"messages": [("user", f"Where is order {order_id}?")]},
        {"configurable": {"thread_id": f"{user_id}-lost-number"}},
        context=Context("teahouse", user_id),
    )
    progress.append((result["retry_count"], result["current_step"]))
    print(f"{user_id:5} {order_id}", progress[-1])

assert progress == [(1, "identify"), (1, "identify"), (2, "hand over"), (0, "help")]

# %% [markdown]
# Each thread has its own count. The page reads `current_step` from the result and fetches a person
# for Alice, without having to interpret anything that the model wrote.
#
# ## Remember
#
# - To keep your own facts in an agent, extend `AgentState` and pass `state_schema=`. A key that is
#   not declared is dropped.
# - A hook writes a key by returning it. Read it with `state.get` until something has.
# - With a checkpointer, a key lasts as long as the thread. Reset in `before_agent` what is meant
#   for one turn.
# - The model is sent `messages`, and none of your keys.
#
# **Try it:** in `count_calls`, replace the `return` line with `state["model_calls"] = calls`, and
# run the cell with the two separate conversations. The hook still prints `call 1`. Why is there a
# `KeyError` when we read the result?

# %% [raw] tags=["teaching"]
# expect = """That a key in the state starts afresh with each message. With a checkpointer it lasts
# as long as the thread, so a count for one turn must be reset."""
# demo = """In `count_calls`, replace the `return` line with `state["model_calls"] = calls`, and run
# the two separate conversations. Reading the result raises a `KeyError`: only a returned update is
# written."""
#
# [[slide]]
# title = "An agent drops a key that its schema does not declare"
# cell = "opening = {"
# code = ["opening =", "result = desk", "print(list"]
# note = "`desk()` calls `create_agent` with one tool and a checkpointer, and no state schema."
#
# [[slide]]
# title = "Extend `AgentState` to keep keys of your own"
# cell = "class SupportState"
# code = ["class SupportState", "result = desk", "print(list"]
#
# [[slide]]
# title = "A key lasts as long as the thread"
# cell = "def two_turns"
# code = ["def count_calls", "for text in"]
# note = "A greeting takes one model call, and a look-up takes two."
#
# [[slide]]
# title = "Reset in `before_agent` what is meant for one turn"
# cell = "def reset_calls"
