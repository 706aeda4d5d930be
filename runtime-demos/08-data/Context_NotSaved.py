# %% [markdown]
# # What a thread remembers
#
# The teahouse wants an audit log: before every model call, one line that says whom the agent is
# working for. Alice signs in, asks about her kettle, and comes back after lunch to the same
# conversation. The colleague who writes the web page would like to look her up only once, when the
# conversation starts. **What comes back with a thread, and what do you have to bring again?**
#
# ## A hook that logs the name
#
# Who is signed in belongs in the [context](../07-runtime/Runtime_Context.ipynb). The hook logs the
# name from there, and beside it, from the state, how many messages the customer has sent.

# %%
from dataclasses import dataclass

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import AgentMiddleware, before_model
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from graphcourse import chat_model, expect_error
from graphcourse.shop import Shop

shop = Shop()
log: list[str] = []  # stands in for the audit log


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str
    name: str


def questions(state: AgentState) -> list[str]:
    return [message.text for message in state["messages"] if message.type == "human"]


@before_model
def log_name(state: AgentState, runtime: Runtime[Context]) -> None:
    log.append(f"message {len(questions(state))} from {runtime.context.name}")


# %% [markdown]
# The agent needs no tools for this lesson. `after_first_turn` builds a new one and sends it Alice's
# first message, so that each experiment below starts from the same point.


# %%
def sign_in(tenant: str, user_id: str) -> Context:
    return Context(tenant, user_id, shop.customer(tenant, user_id).name)


def desk(hook: AgentMiddleware) -> CompiledStateGraph:
    log.clear()
    return create_agent(
        chat_model(), middleware=[hook], context_schema=Context, checkpointer=InMemorySaver()
    ).with_config(recursion_limit=6)


alice = sign_in("teahouse", "alice")
thread = {"configurable": {"thread_id": "call-1"}}
LEAK, REMIND = "My kettle leaks.", "What did I say about my kettle?"
FIRST, SECOND = {"messages": [("user", LEAK)]}, {"messages": [("user", REMIND)]}


def after_first_turn() -> CompiledStateGraph:
    agent = desk(log_name)
    agent.invoke(FIRST, thread, context=alice)
    return agent


after_first_turn()
print(log)

assert log == ["message 1 from Alice Martin"]

# %% [markdown]
# ## After lunch
#
# The page does as the colleague wanted, and does not look her up again.
#
# **Predict:** Alice's first message was logged as "message 1 from Alice Martin". Her second has
# the same `thread_id`, and no `context=`. What is the second line of the log?

# %%
agent = after_first_turn()
with expect_error(AttributeError, "'NoneType' object has no attribute 'name'"):
    agent.invoke(SECOND, thread)
print(log)

assert len(log) == 1

# %% [markdown]
# There is none: `runtime.context` was `None`, and the hook failed. Look at what the checkpointer
# holds. Its `list` method reads back every checkpoint of the thread.

# %%
stored = str(list(agent.checkpointer.list(thread)))
print("her questions:      ", questions(agent.get_state(thread).values))
print("her name in storage:", "Alice Martin" in stored)
print("waiting to run:     ", agent.get_state(thread).next)

assert LEAK in stored and REMIND in stored
assert "Alice Martin" not in stored
assert agent.get_state(thread).next == ("log_name.before_model",)

# %% [markdown]
# The state is all there, even the message whose run failed. The name was never stored. So the fix
# is to pass the context with **every** call to `invoke`. That includes one that only
# [goes on from a checkpoint](../../06-specialApi/CheckpointDemo.ipynb), as here, and one that
# resumes after an [interrupt](../../06-specialApi/InterruptDemo.ipynb).

# %%
agent = after_first_turn()
with expect_error(AttributeError, "'name'"):
    agent.invoke(SECOND, thread)

agent.invoke(None, thread, context=alice)
print(log)

assert log == ["message 1 from Alice Martin", "message 2 from Alice Martin"]

# %% [markdown]
# "Message 2" came back with the thread, and "Alice Martin" came with the call. This is what you
# want: if she signs out over lunch, or loses a permission, no saved copy says otherwise.
#
# ## Someone else on the thread
#
# Alice used a shared computer. Bob signs in after her, and the page still has `call-1` open.
#
# **Predict:** Bob's run has his own context and Alice's `thread_id`. Is it refused? If not, whose
# name is logged, and whose messages does he get?

# %%
bob = sign_in("teahouse", "bob")

result = after_first_turn().invoke(SECOND, thread, context=bob)
print(log[-1])
print(questions(result))

assert log[-1] == "message 2 from Bob Keller"
assert LEAK in questions(result)

# %% [markdown]
# His name, and her messages. A thread has no owner: whoever gives its id gets its state. Keeping
# customers apart is your job. One way is to build the id on your server from the signed-in user, so
# that the page chooses only the last part.


# %%
def thread_of(user: Context, call: str) -> dict[str, dict[str, str]]:
    return {"configurable": {"thread_id": f"{user.tenant}/{user.user_id}/{call}"}}


agent = desk(log_name)
agent.invoke(FIRST, thread_of(alice, "call-1"), context=alice)
result = agent.invoke(SECOND, thread_of(bob, "call-1"), context=bob)
print(log[-1])
print(questions(result))

assert questions(result) == [REMIND]

# %% [markdown]
# ## Would the config do instead?
#
# The colleague has one more idea. [Chapter 6](../../06-specialApi/RuntimeContextDemo.ipynb) showed
# that a string in `configurable` is copied into the checkpoint. So why not put the customer there,
# on the first turn only? This hook reads the name from the config. A `Runtime` does not hold the
# config, so it calls **`get_config()`**, which returns the config of the run in progress.

# %%
from langgraph.config import get_config


@before_model
def log_from_config(state: AgentState, runtime: Runtime[Context]) -> None:
    name = get_config()["configurable"].get("name")
    log.append(f"message {len(questions(state))} from {name}")


crowded = {
    "configurable": {"thread_id": "call-1", "name": "Alice Martin", "pin": 4821, "roles": ["vip"]},
    "metadata": {"email": "alice.martin@example.com"},
    "tags": ["web-chat"],
}

# %% [markdown]
# **Predict:** the hook logs the name in `configurable`. The first turn has the `crowded` config,
# and the second only the `thread_id`. Is Alice's name logged the second time?

# %%
agent = desk(log_from_config)
agent.invoke(FIRST, crowded)
agent.invoke(SECOND, thread)
print(log)

assert log == ["message 1 from Alice Martin", "message 2 from None"]

# %% [markdown]
# No. A thread brings back its state and nothing else. Yet the first turn's values were written
# down. Each checkpoint has a `metadata` dictionary, a note on the run that made it. Here is the
# oldest.

# %%
oldest = list(agent.get_state_history(thread))[-1]
for key in ["name", "pin", "email", "roles", "tags"]:
    print(f"{key:6}", oldest.metadata.get(key, "(not saved)"))

stored = str(list(agent.checkpointer.list(thread)))
assert (oldest.metadata["name"], oldest.metadata["pin"]) == ("Alice Martin", 4821)
assert oldest.metadata["email"] == "alice.martin@example.com"
assert "'vip'" not in stored and "web-chat" not in stored

# %% [markdown]
# Strings and numbers in `configurable` and in `metadata` are copied; the list and the tags are not.
# So the config is the worst place for her details. The next turn does not get them, and anyone who
# can read the checkpoint database does.
#
# | You pass it in | Written to the checkpoint | Given to the next turn |
# |---|---|---|
# | The state | Yes | Yes |
# | The context | No | No |
# | `configurable` or `metadata` | Strings and numbers | No |
#
# ## Remember
#
# - A thread brings back its state. Pass the context with every call, also when you resume.
# - LangGraph does not check whose thread it is. Tie the `thread_id` to the signed-in user yourself.
# - Strings and numbers in `configurable` and `metadata` are saved, though not restored. Put labels
#   there, and never secrets or personal details.
#
# **Try it:** make `log_name` also return
# `{"messages": [("system", f"The customer is {runtime.context.name}.")]}`, and run the lesson
# again. Which assert fails first, and how did the name get into storage?

# %% [raw] tags=["teaching"]
# expect = """That the context comes back with the thread. Only the state does, so pass the context
# with every call, also when you resume."""
# demo = """Under "After lunch", call `agent.invoke(SECOND, thread, context=alice)` in place of the
# `with` block. The log gets "message 2 from Alice Martin", and the assert on its length fails."""
#
# [[slide]]
# title = "The context does not come back with the thread"
# cell = "has no attribute 'name'"
# code = ["def log_name", "agent.invoke(FIRST", "agent.invoke(SECOND", "print(log)"]
#
# [[slide]]
# title = "A thread has no owner: Bob gets Alice's messages"
# cell = "bob = sign_in"
# code = [
#     "agent.invoke(FIRST",
#     "bob = sign_in",
#     "result = after_first",
#     "print(log[-1])",
#     "print(questions",
# ]
# note = """The first line is what `after_first_turn` does. `FIRST` is Alice's "My kettle leaks."
# The fix is to build the thread's id on your server, from the signed-in user."""
#
# [[slide]]
# title = "The config does not come back either"
# cell = "agent = desk(log_from_config)"
# code = ["crowded = {", "agent.invoke(FIRST", "agent.invoke(SECOND", "print(log)"]
# note = "This hook reads the name from `configurable`."
#
# [[slide]]
# title = "Yet the config's strings and numbers are in the checkpoint"
# cell = "oldest = list"
# code = ["oldest = list", "for key in"]
