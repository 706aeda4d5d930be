# %% [markdown]
# # Choosing the first node
#
# Many messages in the shop's chat window say only "Hello" or "Thanks, bye". A set sentence answers
# those, and only a real question is worth a call to the model. So the desk has a node for
# greetings, one for farewells and one for questions, and none of them should always go first.
# **Can a graph choose before it has run any node?**

# %%
import re
from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import chat_model, draw, expect_error, trace

model = chat_model()


class Chat(TypedDict, total=False):
    message: str
    words: list[str]
    reply: str


def greet(state: Chat) -> Chat:
    return {"reply": "Hello! How can we help?"}


def say_goodbye(state: Chat) -> Chat:
    return {"reply": "Goodbye, and thank you for shopping with us."}


def answer(state: Chat) -> Chat:
    return {"reply": model.invoke(state["message"]).text}


# %% [markdown]
# ## With a node in front
#
# You can already solve this: put a node first, and a router after it. Here the node splits the
# message into words. The router calls it a greeting or a farewell only if it has no other words, so
# that "Hello, where is my order?" counts as a question.

# %%
GREETINGS = {"hello", "hi", "good", "morning"}
FAREWELLS = {"bye", "goodbye", "thanks"}
ROUTES = {"greeting": "greet", "farewell": "say_goodbye", "question": "answer"}


def words_in(message: str) -> list[str]:
    return re.findall(r"\w+", message.lower())


def kind_of(words: list[str]) -> str:
    if GREETINGS.issuperset(words):
        return "greeting"
    if FAREWELLS.issuperset(words):
        return "farewell"
    return "question"


def split(state: Chat) -> Chat:
    return {"words": words_in(state["message"])}


def by_words(state: Chat) -> str:
    return kind_of(state["words"])


# %%
def desk() -> StateGraph:
    """The three nodes that reply, with no edges yet."""
    builder = StateGraph(Chat)
    for node in (greet, say_goodbye, answer):
        builder.add_node(node)
    return builder


builder = desk()
builder.add_node(split)
builder.add_edge(START, "split")
builder.add_conditional_edges("split", by_words, ROUTES)

run = trace(builder.compile(), {"message": "Hello!"})
print(run.steps, run.result)

assert run.steps == [["split"], ["greet"]]

# %% [markdown]
# It works, but `split` is there only to give the router something to follow. It takes a step, and
# leaves `words` in the state, which no node reads.
#
# ## Route from START
#
# A conditional edge may begin at `START`. This is called a **conditional entry point**. Drop
# `split`, and move the router there.
#
# **Predict:** `split` is gone, and the router `by_words` now follows `START`. What happens to the
# message "Hello!"?

# %%
builder = desk()
builder.add_conditional_edges(START, by_words, ROUTES)
too_early = builder.compile()

with expect_error(KeyError, "words"):
    too_early.invoke({"message": "Hello!"})

# %% [markdown]
# No node has run, so the state holds the input and nothing else. `words` is declared in `Chat`, but
# nobody has written it. A router at `START` has to work from what the caller sent.


# %%
def by_message(state: Chat) -> str:
    return kind_of(words_in(state["message"]))


builder = desk()
builder.add_conditional_edges(START, by_message, ROUTES)
chat = builder.compile()

draw(chat)

# %% [markdown]
# **Predict:** three customers write "Good morning!", "Thanks, bye" and "Hello, where is my order?"
# Which node gets each message, and how many steps does each run take?

# %%
messages = ["Good morning!", "Thanks, bye", "Hello, where is my order?"]
runs = [trace(chat, {"message": message}) for message in messages]

for message, run in zip(messages, runs, strict=True):
    print(f"{message:26}", run.steps)

assert [run.steps for run in runs] == [[["greet"]], [["say_goodbye"]], [["answer"]]]

# %% [markdown]
# Each run is one step long, and only the question reaches `answer` and its model.
#
# As with [a plain entry point](Edge_EntryPoint.ipynb), there is a second spelling, which makes the
# same graph.

# %%
builder = desk()
builder.set_conditional_entry_point(by_message, ROUTES)
same_chat = builder.compile()

paths = [trace(same_chat, {"message": message}).path for message in messages]
print(paths)

assert paths == [run.path for run in runs]

# %% [markdown]
# Route from `START` when a glance at the input is enough. If the choice takes real work, such as
# asking a model what the customer wants, go back to a node in front. A node can have a retry policy
# and a cache, and what it finds out is kept in the state.
#
# ## Remember
#
# - `add_conditional_edges(START, router, mapping)` chooses the first node, and takes no step to do
#   so. `set_conditional_entry_point(router, mapping)` is the same thing.
# - That router runs before every node, so it cannot read what a node will write.
#
# **Try it:** send a message of nothing but spaces. Which node gets it, and why? Then give such
# messages a label of their own that leads to `END` (import it first). What does `invoke` return
# when no node runs?

# %% [raw] tags=["teaching"]
# expect = """That a key declared in the state is there to be read. A router at `START` runs before
# every node, so it cannot read what a node will write."""
# demo = """Run `trace(chat, {"message": "   "}).path`. The message goes to `greet`: it has no
# words, so it has none that is not a greeting."""
#
# [[slide]]
# title = "A node in front of the router costs a step"
# cell = "builder.add_node(split)"
# code = [
#     "def split",
#     "def by_words",
#     "builder.add_edge",
#     "builder.add_conditional_edges",
#     "run = trace",
# ]
#
# [[slide]]
# title = "A router at START cannot read what a node would write"
# cell = "too_early ="
# code = [
#     "class Chat",
#     "def by_words",
#     "builder.add_conditional_edges",
#     "too_early =",
#     "too_early.invoke",
# ]
#
# [[slide]]
# title = "Route from START on what the caller sent"
# cell = "def by_message"
# code = ["ROUTES =", "def by_message", "builder.add_conditional_edges"]
#
# [[slide]]
# title = "Each run is one step, and only the question reaches the model"
# cell = "runs = [trace"
# code = ["GREETINGS =", "FAREWELLS =", "ROUTES =", "def kind_of"]
