# %% [markdown]
# # A tool that changes the state
#
# Bob is showing the chat to a friend, and writes, "Set the language to French." That should hold
# for the rest of this conversation and no longer, so it belongs in the state. But what a tool
# returns goes into a message, and nowhere else. **How does a tool write to the state?**
#
# The desk has a `language` key in [its state](State_Custom.ipynb), and a
# [dynamic prompt](../07-runtime/Runtime_Middleware.ipynb) that reads it.

# %%
from typing import Annotated, NotRequired

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain.tools import BaseTool, ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model, expect_error, trace, watch_model


class DeskState(AgentState):
    language: NotRequired[str]


@dynamic_prompt
def in_their_language(request: ModelRequest) -> str:
    return f"Reply in {request.state.get('language') or 'English'}."


# %% [markdown]
# We will try several versions of one tool. So that each gets the same call, the model is the
# stand-in with a script: it calls `set_language` for French, then says "Done."


# %%
FRENCH = Call("set_language", {"language": "French"})


def desk(
    version: BaseTool, state_schema: type = DeskState, calls: Call | list[Call] = FRENCH
) -> CompiledStateGraph:
    return create_agent(
        chat_model(script=[calls, "Done."]),
        [version],
        state_schema=state_schema,
        middleware=[in_their_language],
        checkpointer=InMemorySaver(),
    ).with_config(recursion_limit=8)


request = {"messages": [("user", "Set the language to French.")]}
thread = {"configurable": {"thread_id": "bob-1"}}

# %% [markdown]
# ## Assigning to it
#
# [`runtime.state`](ToolRuntime_Inspect.ipynb) is a dictionary, so the short way is to assign to it.
# (This desk has no context, hence `ToolRuntime[None]`.)
#
# **Predict:** the model calls this tool for French. What does the tool report, and what is
# `language` in the state when the run ends?


# %%
@tool
def set_language(language: str, runtime: ToolRuntime[None]) -> str:
    """Set the language of this conversation."""
    runtime.state["language"] = language
    return f"The language is now {language}."


result = desk(set_language).invoke(request, thread)
print("tool: ", result["messages"][2].text)
print("state:", result.get("language"))

assert result["messages"][2].text == "The language is now French."
assert "language" not in result

# %% [markdown]
# The tool reports a change that never happened. It wrote to a dictionary that was made for this
# one call. Like a node, a tool changes the state only by returning an update.
#
# ## Returning a Command
#
# A tool wraps its update in a [`Command`](../../06-specialApi/CommandDemo.ipynb), to tell it from
# an ordinary result.

# %%
from langgraph.types import Command


@tool
def set_language(language: str) -> Command:
    """Set the language of this conversation."""
    return Command(update={"language": language})


with expect_error(ValueError, "Expected to have a matching ToolMessage"):
    desk(set_language).invoke(request, thread)

# %% [markdown]
# Every tool call needs [a `ToolMessage` with its id](../../05-edge/Edge_ReAct.ipynb). LangChain
# makes that message from a plain result. Return a Command, and making it is your job. The id is
# `runtime.tool_call_id`.

# %%
from langchain.messages import ToolMessage


@tool
def set_language(language: str, runtime: ToolRuntime[None]) -> Command:
    """Set the language of this conversation."""
    done = ToolMessage(f"The language is now {language}.", tool_call_id=runtime.tool_call_id)
    return Command(update={"language": language, "messages": [done]})


agent = desk(set_language)
with watch_model() as seen:
    run = trace(agent, request, thread)
(written,) = run.writes_of("tools")
print("path:    ", run.path)
print("language:", written["language"])
print("message: ", written["messages"][0].text)

assert run.state_after(2)["language"] == "French"
assert run.path == ["model", "tools", "model"]

# %% [markdown]
# The `tools` step wrote two keys. The Command needs no `goto`, since the agent's own edge leads
# back to the model. Here are the prompts of that run, then of Bob's next turn, and of a new thread.

# %%
hello = {"messages": [("user", "Hello")]}
with watch_model() as later:
    agent.invoke(hello, thread)
    agent.invoke(hello, {"configurable": {"thread_id": "bob-2"}})

print("before the tool:", seen[0].system)
print("after the tool: ", seen[1].system)
print("next turn:      ", later[0].system)
print("new thread:     ", later[1].system)

assert seen[1].system == later[0].system == "Reply in French."
assert seen[0].system == later[1].system == "Reply in English."

# %% [markdown]
# ## The same tool in another agent
#
# A colleague copies the working tool into another agent.
#
# **Predict:** the tool's Command sets `language` to French, in an agent with the plain
# `AgentState`. Is there an error? Which language does the last prompt ask for?

# %%
with watch_model() as seen:
    result = desk(set_language, AgentState).invoke(request, thread)
print("tool:  ", result["messages"][2].text)
print("state: ", result.get("language"))
print("prompt:", seen[-1].system)

assert result["messages"][2].text == "The language is now French."
assert "language" not in result
assert seen[-1].system == "Reply in English."

# %% [markdown]
# No error, and no French. The message was kept, but a key that the state schema does not declare is
# dropped, just as it is [from a node's update](../../04-node/Node_PartialUpdate.ipynb). So test
# such a tool by the state after a run, and not by what it says.
#
# ## Two calls in one reply
#
# A model may put several tool calls in one reply. They run in parallel, in one step.
#
# **Predict:** in one reply, the model calls `set_language` for French and for German. What
# happens?

# %%
from langgraph.errors import InvalidUpdateError

both = [FRENCH, Call("set_language", {"language": "German"})]

with expect_error(InvalidUpdateError, "language"):
    desk(set_language, calls=both).invoke(request, thread)

# %% [markdown]
# Two writes to one key in one step are a conflict, as between parallel nodes. You do not choose how
# many calls the model makes, so give a reducer to every key that a tool writes. This one keeps the
# value of the later call.


# %%
def newest(old: str, new: str) -> str:
    return new


class SafeState(AgentState):
    language: NotRequired[Annotated[str, newest]]


result = desk(set_language, SafeState, both).invoke(request, thread)
print(result["language"])

assert result["language"] == "German"

# %% [markdown]
# A reducer also gives its key a starting value, here the empty string, so the key is no longer
# missing from a new thread. That is why the prompt falls back with `or`, and not with a default for
# `get`.

# %%
fresh = create_agent(chat_model(script=["Hello!"]), state_schema=SafeState).invoke(
    hello, {"recursion_limit": 8}
)
print(repr(fresh["language"]))

assert fresh["language"] == ""

# %% [markdown]
# ## When a plain result is enough
#
# Most tools need none of this. Ask who has to read what the tool found or did.
#
# | Who reads it | The tool | Example |
# |---|---|---|
# | Only the model | Returns a plain value | An order's status |
# | Your code, later in this conversation | Returns a Command | The language, the selected order |
# | Your code, in other conversations | Writes to the store, returns a value | A preference |
# | The rest of the business | Calls the shop, returns a value | A new address |
#
# ## Remember
#
# - A tool changes the state by returning `Command(update=...)`. Assigning to a key of
#   `runtime.state` is lost.
# - The update must hold a `ToolMessage` with `runtime.tool_call_id`.
# - Declare the key in the state schema, or the write is dropped without a word. Give it a reducer,
#   or parallel calls end the run.
# - If only the model needs the result, return a plain value.
#
# **Try it:** the desk speaks only English, French and German. Make the last `set_language` return
# plain text for any other language, and call it for `"Dutch"`. Can one tool return both kinds of
# result? What is in the state?

# %% [raw] tags=["teaching"]
# expect = """That a tool changes the state by assigning to `runtime.state`. That write is lost. The
# tool must return a `Command` with the update and a `ToolMessage`."""
# demo = """Swap the two calls in `both`, and run the cell with `SafeState`. It prints French, as
# the reducer keeps the later call's value, and the assert fails."""
#
# [[slide]]
# title = "Assigning to `runtime.state` changes nothing"
# cell = 'runtime.state["language"] ='
# code = ["def set_language", "result = desk", 'print("tool', 'print("state']
#
# [[slide]]
# title = "Return a `Command` with the update and a `ToolMessage`"
# cell = "run = trace"
# code = ["def set_language"]
#
# [[slide]]
# title = "Two calls that write one key in one step end the run"
# cell = "both = ["
# code = ["class DeskState", "FRENCH = ", "both = [", "calls=both"]
#
# [[slide]]
# title = "Give a reducer to every key that a tool writes"
# cell = "def newest"
