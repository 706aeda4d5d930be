# %% [markdown]
# # Remembering across conversations
#
# On Monday, Alice tells the teahouse's desk that she wants its emails to be formal. On Friday she
# opens a new chat, and expects not to have to say it again. The context cannot hold her wish,
# because it is made anew for each run and tools only read it. **Where can an agent keep something
# about a customer from one conversation to the next?**
#
# ## With a checkpointer
#
# We already have [one kind of memory](../../06-specialApi/CheckpointDemo.ipynb). Each chat is a
# thread, and a checkpointer saves its messages.
#
# **Predict:** Alice asks for a formal tone on Monday's thread, and opens a new thread on Friday.
# The checkpointer and the context are the same. Is the word "formal" in what the model sees on
# Friday?

# %%
from dataclasses import dataclass

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from graphcourse import chat_model, expect_error, watch_model


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


alice = Context("teahouse", "alice")
SET, GET = "Set my email tone to formal.", "What is my email tone?"

# %%
agent = create_agent(chat_model(), context_schema=Context, checkpointer=InMemorySaver())

told = {}
for day, text in [("monday", SET), ("monday", GET), ("friday", GET)]:
    config = {"configurable": {"thread_id": day}, "recursion_limit": 8}
    with watch_model() as seen:
        agent.invoke({"messages": [("user", text)]}, config, context=alice)
    told[day] = "formal" in seen.text
print(told)

assert told == {"monday": True, "friday": False}

# %% [markdown]
# No. Later on Monday the model is still told, but Friday's thread starts empty. A checkpointer
# remembers a conversation, and knows nothing of customers.
#
# ## A store
#
# A **store** keeps dictionaries outside every thread. Each is filed under a **namespace**, which is
# a tuple of strings that works like the path of a folder, and a **key**, which is like a file's
# name. `put` writes one. `get` returns an item with the dictionary in its `value`.

# %%
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore


def namespace(context: Context) -> tuple[str, ...]:
    return ("preferences", context.user_id)


store = InMemoryStore()
store.put(namespace(alice), "email", {"tone": "formal"})
print(store.get(namespace(alice), "email").value)

# %% [markdown]
# Give a store to `create_agent`, and every tool finds it at `runtime.store`. Our `ask` starts a new
# thread for every message, so nothing below can be remembered by the checkpointer.

# %%
from uuid import uuid4

from langchain.tools import BaseTool, ToolRuntime, tool
from langgraph.graph.state import CompiledStateGraph


def make_agent(tools: list[BaseTool], store: BaseStore | None) -> CompiledStateGraph:
    return create_agent(
        chat_model(), tools, context_schema=Context, checkpointer=InMemorySaver(), store=store
    ).with_config(recursion_limit=8)


def ask(agent: CompiledStateGraph, context: Context, text: str) -> str:
    """Send one message on a new thread, and return what the last tool returned."""
    thread = {"configurable": {"thread_id": str(uuid4())}}
    messages = agent.invoke({"messages": [("user", text)]}, thread, context=context)["messages"]
    return [message.text for message in messages if message.type == "tool"][-1]


# %% [markdown]
# ## Reading
#
# A tool that reads the tone takes one line. We try it three times: for Alice, for Bob, who has
# saved nothing, and in an agent that was made without a store.


# %%
@tool
def read_tone(runtime: ToolRuntime[Context]) -> str:
    """Look up the customer's email tone."""
    return runtime.store.get(namespace(runtime.context), "email").value["tone"]


bob = Context("teahouse", "bob")
tone = ask(make_agent([read_tone], store), alice, GET)
print("Alice:", tone)

assert tone == "formal"

with expect_error(AttributeError, "'NoneType' object has no attribute 'value'"):
    ask(make_agent([read_tone], store), bob, GET)

with expect_error(AttributeError, "'NoneType' object has no attribute 'get'"):
    ask(make_agent([read_tone], store=None), alice, GET)

# %% [markdown]
# Only the first works, and the two errors come from different `None`s. With no entry, `get` returns
# `None`, as it will for every new customer. With no store, `runtime.store` itself is `None`. For
# reading, the shop's usual tone is a fair answer to both.


# %%
def tone_for(runtime: ToolRuntime[Context]) -> str:
    if runtime.store is None:
        return "friendly"
    item = runtime.store.get(namespace(runtime.context), "email")
    return "friendly" if item is None else item.value["tone"]


@tool
def get_email_tone(runtime: ToolRuntime[Context]) -> str:
    """Look up the customer's email tone."""
    return tone_for(runtime)


no_entry = ask(make_agent([get_email_tone], store), bob, GET)
no_store = ask(make_agent([get_email_tone], store=None), alice, GET)
print(f"no entry: {no_entry}, no store: {no_store}")

assert no_entry == no_store == "friendly"

# %% [markdown]
# ## Writing
#
# The model chooses *what* to save, so the tone is an argument. The context says *whose* it is. And
# with no store the tool must say so, or Alice would be promised something that was never saved.

# %%
from typing import Literal


@tool
def set_email_tone(tone: Literal["formal", "friendly"], runtime: ToolRuntime[Context]) -> str:
    """Save the tone that the customer wants in emails from now on."""
    if runtime.store is None:
        return "Not saved: preferences are unavailable."
    runtime.store.put(namespace(runtime.context), "email", {"tone": tone})
    return f"Saved: {tone}."


TOOLS = [get_email_tone, set_email_tone]
agent = make_agent(TOOLS, InMemoryStore())

three_chats = [ask(agent, alice, text) for text in (GET, SET, GET)]
print(three_chats)

assert (three_chats[0], three_chats[2]) == ("friendly", "formal")
assert ask(make_agent(TOOLS, store=None), alice, SET).startswith("Not saved")

# %% [markdown]
# Three threads, and the third knew what the second had saved.
#
# ## Other customers
#
# **Predict:** Alice at the teahouse has saved "formal". Bob has never chosen a tone, and nor has
# the bikeshop's `alice`, who is a different person. Which tone does each of those two get?

# %%
other_alice = Context("bikeshop", "alice")
tones = {"Bob": ask(agent, bob, GET), "the other Alice": ask(agent, other_alice, GET)}
print(tones)

assert tones == {"Bob": "friendly", "the other Alice": "formal"}

# %% [markdown]
# The other Alice gets a stranger's preference, and could overwrite it. A store does not know who is
# asking. The namespace is all that keeps customers apart, and ours left out the tenant. The tools
# all call `namespace`, so there is one function to correct.


# %%
def namespace(context: Context) -> tuple[str, ...]:
    return ("preferences", context.tenant, context.user_id)


store = InMemoryStore()
agent = make_agent(TOOLS, store)
ask(agent, alice, SET)

tones = {context.tenant: ask(agent, context, GET) for context in (alice, other_alice)}
print(tones)

assert tones == {"teahouse": "formal", "bikeshop": "friendly"}

# %% [markdown]
# ## Friday's email
#
# On Friday, Alice wants her complaint confirmed in writing. The draft needs three things: who she
# is, from the context; the tone that she likes, from the store; and what she has just said. That is
# in the agent's state, which a tool reads at `runtime.state`.

# %%
from graphcourse.shop import Shop

shop = Shop()


@tool
def draft_email(runtime: ToolRuntime[Context]) -> str:
    """Draft an email that confirms the customer's message. It needs no further details."""
    customer = shop.customer(runtime.context.tenant, runtime.context.user_id)
    formal = tone_for(runtime) == "formal"
    said = [message.text for message in runtime.state["messages"] if message.type == "human"]

    greeting = f"Dear {customer.name}," if formal else f"Hi {customer.name.split()[0]}!"
    return f"To: {customer.email}\n{greeting}\nWe have your message: {said[-1]}"


complaint = "My parcel came broken. Draft an email to confirm it."
writer = make_agent([draft_email], store)
drafts = [ask(writer, context, complaint) for context in (alice, other_alice)]
print(*drafts, sep="\n\n")

assert drafts[0].startswith("To: alice.martin@example.com\nDear Alice Martin,")
assert drafts[1].startswith("To: a.okafor@example.org\nHi Alice!")
assert drafts[0].endswith(complaint)

# %% [markdown]
# This was a new agent with a new checkpointer, and it found the tone because it was given the same
# store. `InMemoryStore` lasts only as long as your process. `SqliteStore` and `PostgresStore` have
# the same `get` and `put`, and keep the entries in a database.
#
# ## Remember
#
# - The context lasts for one run, and the state for one thread. A store outlasts both. Pass it as
#   `store=`, and use it through `runtime.store`.
# - `runtime.store` is `None` if there is no store, and `get` returns `None` if there is no entry.
# - Build the namespace from the context, in one function, and put the tenant in it.
#
# **Try it:** run `store.put(namespace(alice), "email", {"signature": "A. M."})`, and ask for her
# tone again. Does `put` merge the new dictionary with the old one, or replace it? Then sign in with
# the user id `"alice.martin"` and save a tone. What may a namespace not contain?

# %% [raw] tags=["teaching"]
# expect = """That a checkpointer remembers a customer. It remembers one thread. A store outlasts
# threads, and only its namespace keeps customers apart."""
# demo = """At the end, run `store.put(namespace(alice), "email", {"signature": "A. M."})` and
# `ask(agent, alice, GET)`. It raises a `KeyError`: `put` replaced the dictionary, and the tone has
# gone."""
#
# [[slide]]
# title = "A checkpointer remembers a conversation, not a customer"
# cell = "told = {}"
# code = ["SET, GET =", "for day, text in"]
#
# [[slide]]
# title = "What a tool puts in the store is there in the next thread"
# cell = "three_chats ="
# code = ["def set_email_tone", "three_chats ="]
# note = "`ask` starts a new thread for every message. With nothing saved, the tone is friendly."
#
# [[slide]]
# title = "Without the tenant, two Alices share one preference"
# cell = "other_alice = "
# code = ["def namespace", 'alice = Context("teahouse"', "other_alice =", "tones = "]
# note = "The teahouse's Alice has saved `formal`. With nothing saved, the tone is friendly."
#
# [[slide]]
# title = "Put the tenant in the namespace"
# cell = '"preferences", context.tenant'
# code = ["def namespace", "ask(agent, alice, SET)", "tones = "]
