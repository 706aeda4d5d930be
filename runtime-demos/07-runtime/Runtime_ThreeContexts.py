# %% [markdown]
# # Three things called context
#
# Alice asks, "What is my membership level?" One colleague is sure that the model knows, because the
# level "is in the context". A second worries that the courier's key is in the context too, where
# the model could read it. A third wants to keep the context small, because "a model's context is
# limited". They are using one word for three things. **What does the model really get?**
#
# ## Look at the request
#
# A model usually runs on someone else's server, and all that it learns of your run arrives in an
# HTTP request. So we can settle the matter by reading the request. The course's helper
# `watch_model` collects every request that is sent inside its `with` block.
#
# The object that you pass as `context=` is the **runtime context**. Here is Alice's.

# %%
from dataclasses import asdict, dataclass, field, replace

from langchain.agents import create_agent
from langchain.tools import BaseTool, ToolRuntime, tool
from langgraph.graph.state import CompiledStateGraph

from graphcourse import bar_chart, chat_model, watch_model


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str
    membership: str
    courier_key: str = field(repr=False)  # so that printing a Context does not show it


def make_agent(*tools: BaseTool) -> CompiledStateGraph:
    prompt = "You work at a shop's support desk. Be brief."
    agent = create_agent(chat_model(), tools, system_prompt=prompt, context_schema=Context)
    return agent.with_config(recursion_limit=8)


alice = Context("teahouse", "alice", "gold", courier_key="made-up-1")
question = {"messages": [("user", "What is my membership level?")]}

# %% [markdown]
# **Predict:** an agent with no tools is passed Alice's context. Which of its four values are in
# the request to the model?

# %%
with watch_model() as seen:
    make_agent().invoke(question, context=alice)
seen.show()


def fields_in(text: str) -> list[str]:
    """The fields of Alice's context whose values appear in the text."""
    return [name for name, value in asdict(alice).items() if value in text]


print("from the context:", fields_in(seen.text))

assert fields_in(seen.text) == []

# %% [markdown]
# None of them. (`seen.text` is everything that was sent.) The request holds the system prompt and
# the messages, and it would hold a description of each tool if there were any. That is **what the
# model sees**, which is also called the model context. The runtime context stayed in your process.
#
# So the first colleague is wrong. However good the model, it could only guess at Alice's level.
#
# ## Telling the model
#
# If the model needs a fact, your code has to put it in a request. A tool can do that. This one
# saves effort by returning the whole context as a dictionary.
#
# **Predict:** the model is called twice, before `get_account` runs and after it. Which values from
# Alice's context are in each request?


# %%
@tool
def get_account(runtime: ToolRuntime[Context]) -> dict[str, str]:
    """Look up the membership level of the signed-in customer."""
    return asdict(runtime.context)


with watch_model() as seen:
    make_agent(get_account).invoke(question, context=alice)

print("before the tool:", fields_in(seen[0].text))
print("after the tool: ", fields_in(seen[-1].text))

assert fields_in(seen[0].text) == []
assert fields_in(seen[-1].text) == ["tenant", "user_id", "membership", "courier_key"]

# %% [markdown]
# None in the first, and all four in the second. Whatever a tool returns becomes a message, and the
# messages go to the model. The courier's key has now left your server, and the model could repeat
# it to Alice. `repr=False` was no help, since it only affects printing.
#
# So the second colleague's key is as safe as your tools keep it. Return what the answer needs, and
# no more.


# %%
@tool
def get_membership(runtime: ToolRuntime[Context]) -> str:
    """Look up the membership level of the signed-in customer."""
    return runtime.context.membership


agent = make_agent(get_membership)
with watch_model() as seen:
    agent.invoke(question, context=alice)
seen.show()
print("from the context:", fields_in(seen.text))

assert fields_in(seen.text) == ["membership"]

# %% [markdown]
# ## The limit
#
# Each request above has a count of its [tokens](../../06-specialApi/StreamDemo.ipynb). A model can
# handle only so many at once, request and reply together. That number is its **context window**.
# It is a size, fixed by the model, and a server refuses or cuts short a request that does not fit.
#
# **Predict:** we make the runtime context huge, with a courier's key of 100,000 words. How many
# tokens does that add to the first request to the model?

# %%
huge = replace(alice, courier_key="word " * 100_000)

with watch_model() as small_run:
    agent.invoke(question, context=alice)
with watch_model() as huge_run:
    agent.invoke(question, context=huge)

print("tokens with the small context:", small_run[0].input_tokens)
print("tokens with the huge context: ", huge_run[0].input_tokens)

assert huge_run[0].body == small_run[0].body

# %% [markdown]
# Not one. The two requests are identical, so the third colleague can stop worrying about the
# runtime context. What does fill the window is the conversation. The model remembers nothing
# between requests, so on a [thread](../../06-specialApi/CheckpointDemo.ipynb) the agent sends all
# the earlier messages again on every **turn**: one message from the customer, with the run that
# answers it.

# %%
from langgraph.checkpoint.memory import InMemorySaver

remembering = create_agent(
    chat_model(), tools=[get_membership], context_schema=Context, checkpointer=InMemorySaver()
).with_config(recursion_limit=8)
thread = {"configurable": {"thread_id": "monday"}}

tokens = {}
for text in ["Hello", "What is my membership level?", "Thank you", "Goodbye"]:
    with watch_model() as seen:
        remembering.invoke({"messages": [("user", text)]}, thread, context=alice)
    tokens[text] = seen[0].input_tokens

bar_chart("Size of the first request of each turn", tokens, unit="tokens")

sizes = list(tokens.values())
assert sizes[0] < sizes[1] < sizes[2] < sizes[3]
assert seen[0].messages[0]["content"] == "Hello"
assert "membership" in fields_in(seen[0].text)

# %% [markdown]
# "Goodbye" is one word, and makes the largest request. It carries the greeting and the tool's
# result along with it, as it would have carried a leaked key. (The stand-in counts a word as a
# token, and has no window. A real model's counts differ, and grow for the same reason.)
#
# | Name | What it is | Who decides it | Does the model read it? |
# |---|---|---|---|
# | Runtime context | Your object, passed as `context=` | The caller, for each run | No |
# | What the model sees | System prompt, messages, tool descriptions | The agent | Yes |
# | Context window | The most tokens that fit at once | The model | It is only a size |
#
# In this course, "the context" on its own always means the first.
#
# ## Remember
#
# - The runtime context is for your code. It is not sent to the model, and costs no tokens.
# - Whatever a tool returns is sent, and on a thread it is sent again with every later request.
# - The context window limits what the model sees, and a conversation grows towards it.
# - When in doubt, read the request.
#
# **Try it:** put `Levels: basic, silver, gold.` at the end of the docstring of `get_membership`,
# and run that cell again. Which request is the first to contain `gold` now? Does the model learn
# Alice's level from it?

# %% [raw] tags=["teaching"]
# expect = """That the model can read whatever is in the context. The runtime context stays in your
# process, until your code puts some of it in a prompt or a tool's result."""
# demo = """Add `Levels: basic, silver, gold.` to the docstring of `get_membership` and run that
# cell. `gold` is now in the first request, since a tool's description is sent too."""
#
# [[slide]]
# title = "The runtime context is not sent to the model"
# cell = "def fields_in"
# code = ["alice = Context", "question =", "with watch_model"]
#
# [[slide]]
# title = "Whatever a tool returns is sent, the courier's key too"
# cell = "def get_account"
# code = ["alice = Context", "def get_account", "with watch_model"]
#
# [[slide]]
# title = "A huge runtime context costs no tokens"
# cell = "huge = replace"
# code = ["huge = replace", "as small_run", "as huge_run"]
#
# [[slide]]
# title = "It is the conversation that fills the context window"
# cell = "remembering ="
# code = []
# note = "Four turns on one thread. The stand-in counts a word as a token."
