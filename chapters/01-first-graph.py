# %% [markdown]
# # Your first graph
#
# **You will learn** to build, draw and run a LangGraph graph, and to call a language model from it.
#
# **You need** Python functions, dictionaries and classes. You need no account, key or network.
#
# **Time:** about 25 minutes.
#
# This course builds the support desk of an online shop. The desk will grow until it runs checks
# side by side, tries again when a service fails, and waits for a person to approve a refund.
# LangGraph is a library that does those things for you. We start with a job so small that three
# function calls would do.
#
# Alice writes to the support desk: "Where is my order A1001?" To answer, the desk must find the
# order id in her question, look the order up and write a reply. LangGraph takes the pieces of work
# and their order separately, as a **graph**. **What does the desk look like as a graph?**
#
# In the notebook, run each cell with Shift+Enter, from the top down.
#
# ## A desk in three nodes
#
# Start with the data. The **state** is a dictionary that holds what is known so far about one
# request. You describe it with a `TypedDict`, Python's way to list a dictionary's keys and their
# types. `total=False` says that keys may be missing: at first there is only the question.

# %%
from typing import TypedDict


class Ticket(TypedDict, total=False):
    question: str
    order_id: str
    status: str
    reply: str


# %% [markdown]
# Next, the work. A **node** is a function that takes the state and returns an **update**: a
# dictionary of only the keys it wants to change.

# %%
import re

ORDERS = {"A1001": "shipped", "A1002": "being packed"}


def find_order_id(state: Ticket) -> Ticket:
    match = re.search(r"A\d{4}", state["question"])  # an A and four digits
    return {"order_id": match.group() if match else "(no id)"}


def look_up(state: Ticket) -> Ticket:
    return {"status": ORDERS.get(state["order_id"], "not in our records")}


def write_reply(state: Ticket) -> Ticket:
    return {"reply": f"Order {state['order_id']} is {state['status']}."}


# %% [markdown]
# Last, the order. An **edge** says "after this node, run that one". Edges refer to nodes by name,
# and a node takes the name of its function. Two markers, **`START`** and **`END`**, stand for where
# a run begins and where it stops.
#
# A `StateGraph` collects the nodes and edges. **`compile`** then turns them into a graph that can
# run.

# %%
from langgraph.graph import END, START, StateGraph

from graphcourse import draw

builder = StateGraph(Ticket)
builder.add_node(find_order_id)
builder.add_node(look_up)
builder.add_node(write_reply)

builder.add_edge(START, "find_order_id")
builder.add_edge("find_order_id", "look_up")
builder.add_edge("look_up", "write_reply")
builder.add_edge("write_reply", END)

desk = builder.compile()
draw(desk)

# %% [markdown]
# `draw` shows any compiled graph. Like everything imported from `graphcourse`, it is a helper of
# this course and not a part of LangGraph.
#
# `add_node` and `add_edge` return the builder, so you will also see them chained, as in
# `builder.add_node(...).add_edge(...)`.
#
# No node has run yet. **`invoke`** runs the graph once, on the starting state that you give it.
#
# Wherever you see "Predict", decide on your answer before you read on. A wrong guess shows you
# what to read closely.
#
# **Predict:** the run starts with `question`, and its last node returns only `reply`. Which keys
# will the result have?

# %%
result = desk.invoke({"question": "Where is my order A1001?"})
for key, value in result.items():
    print(f"{key}: {value}")

assert list(result) == ["question", "order_id", "status", "reply"]
assert result["reply"] == "Order A1001 is shipped."

# %% [markdown]
# All four. LangGraph merges each update into the state and keeps the other keys as they were.
# `invoke` returns the final state.
#
# An `assert` does nothing if its condition is true, and raises an error if it is false. The course
# puts its claims about LangGraph in asserts, so you need not take them on trust: if a cell runs
# without an error, they hold for the version you have installed.
#
# ## Watching a run
#
# `invoke` shows only the end. The helper `trace` runs the graph in the same way and keeps a record
# of each **step**. `run.show()` gives the starting state, then the node of each step and what it
# wrote. `run.path` lists the nodes that ran, and `run.state_after(1)` is the state after step 1.

# %%
from graphcourse import trace

run = trace(desk, {"question": "Any news of A1002?"})
run.show()

assert run.path == ["find_order_id", "look_up", "write_reply"]
assert run.state_after(1) == {"question": "Any news of A1002?", "order_id": "A1002"}

# %% [markdown]
# The nodes never call each other. `look_up` finds the order id in the state, where the node before
# it left it. And nothing of Alice's request is there after step 1: this run began with its own
# input alone.
#
# **Try it:** ask about order A9999. The last assert will fail, since it describes the old question.
# Change it to say what you expect.
#
# ## Other ways to write the reply
#
# The state is a dictionary, so a node could assign to it. To try that, we put the wiring in a
# function that takes the last node as its argument. It passes `add_node` a name as well as a
# function, so that the edges fit whatever the function is called. `CompiledStateGraph` is the type
# of what `compile` returns.

# %%
from collections.abc import Callable

from langgraph.graph.state import CompiledStateGraph


def desk_with(last_node: Callable) -> CompiledStateGraph:
    builder = StateGraph(Ticket)
    builder.add_node(find_order_id)
    builder.add_node(look_up)
    builder.add_node("write_reply", last_node)
    builder.add_edge(START, "find_order_id")
    builder.add_edge("find_order_id", "look_up")
    builder.add_edge("look_up", "write_reply")
    builder.add_edge("write_reply", END)
    return builder.compile()


def assign_reply(state: Ticket) -> None:
    state["reply"] = f"Your order is {state['status']}."


# %% [markdown]
# **Predict:** the last node assigns to `state["reply"]` and returns nothing. Does Alice get her
# reply, an error, or neither?

# %%
from_alice: Ticket = {"question": "Where is my order A1001?"}

result = desk_with(assign_reply).invoke(from_alice)
print(result)

assert "reply" not in result

# %% [markdown]
# Neither. LangGraph makes a new dictionary for each node, and takes the update from what the node
# returns. This one returned `None`, which means "no change".
#
# So the node must return something. Here it returns the text. The helper `expect_error` marks code
# that is meant to fail: it prints the error and lets the page go on, and it complains if the error
# does not come.

# %%
from langgraph.errors import InvalidUpdateError

from graphcourse import expect_error


def return_text(state: Ticket) -> str:
    return f"Your order is {state['status']}."


with expect_error(InvalidUpdateError, "Expected dict"):
    desk_with(return_text).invoke(from_alice)

# %% [markdown]
# LangGraph cannot tell which key the text is for. An update has to be a dictionary, and its keys
# have to be keys of `Ticket`. The first node below gets that wrong, and the second gets it right.


# %%
def return_answer(state: Ticket) -> dict:
    return {"answer": f"Your order is {state['status']}."}


def return_reply(state: Ticket) -> Ticket:
    return {"reply": f"Your order is {state['status']}."}


wrong_key = desk_with(return_answer).invoke(from_alice)
right_key = desk_with(return_reply).invoke(from_alice)
print(list(wrong_key), list(right_key), sep="\n")

assert list(wrong_key) == ["question", "order_id", "status"]
assert right_key["reply"] == "Your order is shipped."

# %% [markdown]
# `Ticket` has no key `answer`, so LangGraph dropped it without a word. When a value is missing from
# a result, check first that the node returns it, and then that the state declares it.
#
# ## A first model call
#
# Our reply is one fixed sentence, whatever the customer asked. A **language model** is a program
# that writes text in answer to text, and it could word a reply to fit the question. Models usually
# run on a provider's servers. You send a list of **messages** and get one message back. Each
# message has a **role**, which says who is speaking.
#
# | Class | Role | Holds |
# |---|---|---|
# | `SystemMessage` | system | Your instructions and facts for the model |
# | `HumanMessage` | human, or "user" | What the customer wrote |
# | `AIMessage` | ai, or "assistant" | What the model answered |
#
# These classes come from LangChain, a companion library to LangGraph that talks to models. The
# helper `chat_model` gives you a model to call, and a model too is run with `invoke`. It takes a
# list of messages, or a plain string as short for a list of one `HumanMessage`.

# %%
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI

from graphcourse import chat_model

model = chat_model()

facts = SystemMessage("You work at a shop's support desk. Order A1001 is shipped.")
question = HumanMessage("Where is my order A1001?")
answer = model.invoke([facts, question])

for message in [facts, question, answer]:
    print(f"{message.type}: {message.text}")

assert isinstance(model, ChatOpenAI)
assert isinstance(answer, AIMessage)

# %% [markdown]
# **No language model wrote an answer that is marked `[stand-in]`.** `model` is a real `ChatOpenAI`,
# the LangChain class that talks to OpenAI and to services like it. But until you choose a service,
# its requests never leave Python. They go to the course's **offline model**, a small stand-in that
# follows fixed rules. Given these messages, it quotes the sentence that shares most words with the
# question.
#
# | The offline model | |
# |---|---|
# | is good for | seeing what your code sends to a model, and what it does with the answer |
# | gives | the same answer to the same request, at no cost |
# | does not | understand language or know anything about the world |
# | says nothing about | how well a real model would answer |
#
# That is enough for a course on control flow, because the code around the call is the same with a
# real model. In a project of your own, you would write this in place of `chat_model()`:
#
# ```python
# model = ChatOpenAI(
#     model="qwen-plus",
#     base_url="https://dashscope.aliyuncs.com/compatible-mode/v1",
#     api_key=os.environ["QWEN_API_KEY"],
#     timeout=60,
# )
# ```
#
# One setting has `chat_model()` make such a call in every lesson. Copy `.env.example` to `.env`,
# set `GRAPHCOURSE_MODEL=qwen:qwen-plus` or another `provider:model`, and add the provider's key.
# `python start.py doctor` checks the result. The saved outputs all come from the stand-in, so a
# real model's words will differ from them.
#
# ## The model in a node
#
# To use the model in the graph, call it from a node. This one passes on the customer's question,
# and keeps a copy of the messages in `sent` for us to look at.

# %%
sent: list[HumanMessage] = []


def ask_model(state: Ticket) -> Ticket:
    messages = [HumanMessage(state["question"])]
    sent.extend(messages)
    return {"reply": model.invoke(messages).text}


# %% [markdown]
# **Predict:** `look_up` puts the status in the state before `ask_model` runs. In an earlier call,
# we also told the same model that A1001 is shipped. Can the model tell Alice the status?

# %%
sent.clear()
result = desk_with(ask_model).invoke(from_alice)
print("status:", result["status"])
print("sent:", [message.text for message in sent])
print("reply:", result["reply"])

assert result["status"] == "shipped"
assert sent and not any(result["status"] in message.text for message in sent)

# %% [markdown]
# It cannot: the status is in none of the messages. The model has no access to the state, and it
# keeps nothing from one call to the next. That goes for the stand-in and a real model alike, and a
# real one may make up a status.
#
# Whatever a model should know, the node must put in the messages, every time.


# %%
def messages_for(state: Ticket) -> list[SystemMessage | HumanMessage]:
    facts = f"You work at a shop's support desk. Order {state['order_id']} is {state['status']}."
    return [SystemMessage(facts), HumanMessage(state["question"])]


def ask_model_with_facts(state: Ticket) -> Ticket:
    return {"reply": model.invoke(messages_for(state)).text}


result = desk_with(ask_model_with_facts).invoke(from_alice)
print("reply:", result["reply"])

assert result["status"] in messages_for(result)[0].text

# %% [markdown]
# To LangGraph this is a node like the others: state in, update out. Plain code finds the facts, and
# the model is left only the wording. The assert checks what we send and not what comes back, since
# a real model may word its answer differently each time.
#
# **Try it:** in the cell above, replace `from_alice` with `{"question": "Where is A1002?"}`. Then
# ask for a poem about A1002. If you are on the stand-in, that is where its rules end.
#
# ## How to use this course
#
# - **Run the cells in order.** Later cells use names from earlier ones. If a page gets into a
#   muddle, choose *Kernel*, then *Restart Kernel and Run All Cells*.
# - **Edit freely.** `python start.py` opens your own copy of the course. An assert that fails after
#   an edit has found something that your change made different.
# - **Use a terminal if you prefer.** Every page is also a Python script, with text in place of the
#   pictures: `python start.py run 01-first-graph`.
# - **Ask when you are stuck.** A known error gets advice under its traceback, and a trace points
#   out common mistakes. For a file of your own, `python start.py check FILE` does both.
#
# ## Which to use
#
# | You want to | Use | From |
# |---|---|---|
# | Say what the state holds | A `TypedDict` | Python |
# | Add a piece of work | `builder.add_node(function)` | LangGraph |
# | Say what runs next | `builder.add_edge("this", "that")` | LangGraph |
# | Get a graph that can run | `builder.compile()` | LangGraph |
# | Run it and get the final state | `graph.invoke(input)` | LangGraph |
# | Ask a model | `model.invoke(messages)` | LangChain |
# | See the wiring | `draw(graph)` | This course |
# | See what happened in a run | `trace(graph, input).show()` | This course |

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - A graph is a state, nodes that do the work, and edges that set the order. You build it, compile
#   it and invoke it.
# - A node returns an update, and LangGraph merges it into the state. Assigning to a key of `state`
#   changes nothing, and a key that the state does not declare is dropped.
# - A model takes a list of messages and returns one. It sees nothing of your graph but those
#   messages.
# - The offline model is a stand-in. It shows how the parts connect, and not how a real model
#   answers.
#
# ## Next
#
# Each node here wrote to a key of its own. [Chapter 2](02-state.ipynb) shows what happens when two
# write to the same one.

# %% [raw] tags=["teaching"]
# expect = """That a node changes the state by assigning to it, and that a model can see the state.
# Only the update that a node returns is merged, and a model sees only the messages sent to it."""
# demo = """In `return_answer`, change the key `answer` to `reply` and run the cell: the lost reply
# is now among the keys of both results, and the first assert objects."""
#
# [[slide]]
# title = "The state holds what is known about one request"
# cell = "class Ticket"
# note = """Give the problem first: Alice asks where order A1001 is. The desk must find the order
# id, look it up and write a reply."""
#
# [[slide]]
# title = "A node takes the state and returns only what changes"
# cell = "def find_order_id"
# code = ["ORDERS =", "def look_up", "def write_reply"]
# note = """A third node, `find_order_id`, runs before these two and takes `order_id` from the
# question."""
#
# [[slide]]
# title = "Edges say which node runs next"
# cell = "draw(desk)"
# code = [
#     "add_edge(START",
#     "add_edge(\"find_order_id\"",
#     "add_edge(\"look_up\"",
#     "add_edge(\"write_reply\"",
#     "desk = ",
# ]
# note = """Before these lines, `builder = StateGraph(Ticket)` makes the builder, and `add_node`
# gives it each function."""
#
# [[slide]]
# title = "Each update is merged, and the other keys stay"
# cell = "for key, value in"
# code = ["class Ticket", "def write_reply", "result = desk.invoke"]
#
# [[slide]]
# title = "Nodes never call each other: they meet in the state"
# cell = "Any news of A1002"
# code = []
#
# [[slide]]
# title = "Assigning to the state changes nothing"
# cell = "from_alice: Ticket"
# code = ["def assign_reply", "from_alice: Ticket", "result = desk_with", "print(result)"]
# note = "`desk_with(node)` is the same desk, with that node in place of `write_reply`."
#
# [[slide]]
# title = "A key that the state does not declare is dropped"
# cell = "def return_answer"
# code = ["def return_answer", "def return_reply", "wrong_key = ", "right_key = ", "print(list"]
#
# [[slide]]
# title = "A model takes a list of messages and returns one"
# cell = "facts = SystemMessage"
# code = ["model = chat_model", "facts = ", "question = ", "answer = "]
# note = """Say that the answer marked [stand-in] comes from fixed rules. It shows nothing about how
# a real model would answer."""
#
# [[slide]]
# title = "A model sees its messages, and nothing of the state"
# cell = "sent.clear()"
# code = ["def ask_model", "result = desk_with", "print(\"status", "print(\"sent"]
# output = ["status:", "sent:"]
#
# [[slide]]
# title = "The node must put the facts in the messages"
# cell = "def messages_for"
# code = ["def messages_for", "def ask_model_with_facts"]
