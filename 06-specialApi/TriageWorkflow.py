# %% [markdown]
# # Sorting a message and answering all of it
#
# Alice writes: "Where is my parcel? I want a refund for the broken cup." The desk has a specialist
# for deliveries, one for refunds, and a clerk for anything else. She does not know that, and she
# expects one reply. **How do you get each request to the right specialist, and one answer back?**
#
# The job is called **triage**, and it has four stages: classify, route, work in parallel, combine.
# Only the first needs something new.
#
# ## A label that code can use
#
# Ask a model for the topic of a message, and it may say "Delivery", or "This seems to be about
# shipping." A router needs an exact label. With **structured output** you describe the answer as a
# Pydantic class. That description is sent too, and you get back an instance of the class.

# %%
from typing import Literal

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field

from graphcourse import chat_model, draw, trace

TOPICS = (
    "delivery: where a parcel is, when it will arrive. "
    "refund: money back for broken or unwanted goods. "
    "other: anything else."
)


class Label(BaseModel):
    """What a customer's request is about."""

    topic: Literal["delivery", "refund", "other"] = Field(description=TOPICS)


classifier = chat_model().with_structured_output(Label)


def label_of(text: str) -> Label:
    return classifier.invoke([SystemMessage(f"Label the request. {TOPICS}"), HumanMessage(text)])


label = label_of("Where is my parcel?")
print(repr(label))

assert label == Label(topic="delivery")

# %% [markdown]
# The `Literal` lists the allowed labels, and `TOPICS` says what each one means. It is in the
# system message too, because some servers use the class only to restrict the reply, and never show
# it to the model. Always offer a label such as `other`, or the model has to force every message
# into a topic.
#
# The offline stand-in picks the label whose description shares most words with the message. That is
# enough to test the wiring, and says nothing about how well a real model would classify. Each
# sentence in this lesson has one right label. If you use a real model and an assert fails, it has
# chosen a wrong one, as a very small model may.
#
# ## The specialists
#
# Each specialist is a [Send](SendDemo.ipynb) worker, which gets one request and adds one answer.
# Facts about the order come from the [context](RuntimeContextDemo.ipynb), where a real desk would
# have its database.

# %%
import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langgraph.runtime import Runtime


@dataclass(frozen=True)
class Order:
    arrives: str
    price: int


class Request(TypedDict):
    text: str
    topic: str


class Ticket(TypedDict, total=False):
    message: str
    requests: list[Request]
    answers: Annotated[list[str], operator.add]
    reply: str


# %%
def delivery(request: Request, runtime: Runtime[Order]) -> Ticket:
    return {"answers": [f"Your parcel arrives on {runtime.context.arrives}."]}


def refund(request: Request, runtime: Runtime[Order]) -> Ticket:
    return {"answers": [f"We can refund {runtime.context.price} euros."]}


def clerk(request: Request) -> Ticket:
    return {"answers": [f"A colleague will write to you about: {request['text']}"]}


def combine(state: Ticket) -> Ticket:
    return {"reply": " ".join(["Thank you for your message.", *state["answers"]])}


# %% [markdown]
# ## Classify, route, combine
#
# The model supplies a label and nothing more. A table in our code says which node each label leads
# to, and the router makes one Send for each request. If there are no requests it goes straight to
# `combine`, so there is always a reply.

# %%
from collections.abc import Callable

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Send

SPECIALISTS = {"delivery": "delivery", "refund": "refund", "other": "clerk"}


def route(state: Ticket) -> list[Send] | str:
    if not state["requests"]:
        return "combine"
    return [Send(SPECIALISTS[request["topic"]], request) for request in state["requests"]]


def triage(classify: Callable) -> CompiledStateGraph:
    builder = StateGraph(Ticket, context_schema=Order)
    builder.add_node("classify", classify)
    builder.add_node(combine)
    builder.add_edge(START, "classify")
    builder.add_conditional_edges("classify", route, [*SPECIALISTS.values(), "combine"])
    for specialist in [delivery, refund, clerk]:
        builder.add_node(specialist)
        builder.add_edge(specialist.__name__, "combine")
    return builder.compile()


# %% [markdown]
# Our first `classify` hands the message to the classifier.


# %%
def classify_message(state: Ticket) -> Ticket:
    text = state["message"]
    return {"requests": [{"text": text, "topic": label_of(text).topic}]}


draw(triage(classify_message))

# %% [markdown]
# **Predict:** Alice asks about her parcel and about a refund, in one message. How many of her two
# requests get an answer?

# %%
alice: Ticket = {"message": "Where is my parcel? I want a refund for the broken cup."}
order = Order(arrives="Friday", price=12)

result = triage(classify_message).invoke(alice, context=order)
print(result["reply"])

assert len(result["answers"]) == 1

# %% [markdown]
# One, and nothing shows that the other was dropped. A better model would not help: `Label` has room
# for one topic, and the message has two.
#
# ## One label for each request
#
# Split the message first, and classify each piece. We cut it into sentences, which is crude but
# easy to check.

# %%
import re


def classify_sentences(state: Ticket) -> Ticket:
    texts = [text for text in re.split(r"(?<=[.?!])\s+", state["message"].strip()) if text]
    return {"requests": [{"text": text, "topic": label_of(text).topic} for text in texts]}


graph = triage(classify_sentences)
run = trace(graph, alice, context=order)
run.show()
print(run.result["reply"])

assert run.steps == [["classify"], ["delivery", "refund"], ["combine"]]
assert run.result["answers"] == ["Your parcel arrives on Friday.", "We can refund 12 euros."]

# %% [markdown]
# Both specialists worked in step 2, and `combine` ran once. Separate edges into `combine` are right
# here, because every branch is one step long. A [list edge](../05-edge/Edge_Join.ipynb) would wait
# for all three specialists, including the clerk, who was never called.
#
# ## A message that nobody planned for
#
# **Predict:** Bob asks for a refund, then about gift wrapping, then about his parcel. Which nodes
# run in step 2, and in what order are the answers in his reply?

# %%
bob: Ticket = {"message": "I want my money back. Do you sell gift wrapping? Where is my parcel?"}
run = trace(graph, bob, context=Order(arrives="Monday", price=80))
print(run.steps)
print(*run.result["answers"], sep="\n")

assert run.steps[1] == ["clerk", "delivery", "refund"]
assert run.result["answers"] == [
    "We can refund 80 euros.",
    "A colleague will write to you about: Do you sell gift wrapping?",
    "Your parcel arrives on Monday.",
]

# %% [markdown]
# All three run; `run.steps` lists a step's names alphabetically. The answers follow his requests,
# because results are merged in the order of the Sends. The question that fitted no topic reached a
# person.
#
# Compare this with the [ReAct loop](../05-edge/Edge_ReAct.ipynb), where the model chose each next
# move. Here the stages are fixed and the model only fills in labels. Such a graph is called a
# **workflow**. Prefer one when you can list the kinds of request beforehand: you know how many
# steps it takes, and can test each path.
#
# ## Remember
#
# - After `model.with_structured_output(Class)`, a reply is an instance of the class. A `Literal`
#   field gives a router exact labels. Include one for "none of these".
# - The shape of the answer limits what the model can tell you. One label means one request.
# - Classify, route with Sends, gather with a reducer, and combine in one node.
#
# **Try it:** replace the three edges into `combine` with
# `builder.add_edge(["delivery", "refund", "clerk"], "combine")`. Who still gets a reply, Alice or
# Bob?

# %% [raw] tags=["teaching"]
# expect = """That a better model would answer both requests. `Label` has room for one topic, so one
# request is dropped whichever model fills it in."""
# demo = """Replace the three edges into `combine` with `builder.add_edge(["delivery", "refund",
# "clerk"], "combine")`. Bob, who needs all three, gets a reply. The result for Alice has no
# `reply`."""
#
# [[slide]]
# title = "Structured output gives a label that code can use"
# cell = "class Label"
# code = ["class Label", "classifier =", "label = label_of"]
# note = """The label comes from the offline stand-in, and says nothing about how well a real model
# classifies."""
#
# [[slide]]
# title = "The model gives the label, and our code picks the node"
# cell = "def classify_message"
# code = ["SPECIALISTS =", "def route"]
#
# [[slide]]
# title = "One label has room for one request"
# cell = "alice: Ticket"
# code = ["def classify_message", "alice: Ticket"]
#
# [[slide]]
# title = "Label each sentence, and both requests are answered"
# cell = "def classify_sentences"
# code = ["def classify_sentences"]
