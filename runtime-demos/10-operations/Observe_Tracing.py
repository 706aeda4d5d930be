# %% [markdown]
# # Following one turn
#
# Bob writes to say that the desk could not find his order. The desk answers many customers at once,
# and each turn is several model requests and tool calls, on different servers. They all write to
# their logs. **How do we find the lines that belong to Bob's turn?**
#
# ## A log that names nobody
#
# Our tool asks a warehouse, which keeps a log of its own. One shelf's scanner is broken. We script
# the stand-in to look an order up and then reply, so the replies are simulated.

# %%
from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel

from graphcourse import Call, chat_model

warehouse_log: list[str] = []


def warehouse(order_id: str) -> str:
    answer = "scanner offline" if order_id == "A1002" else "shipped"
    warehouse_log.append(answer)
    return answer


@tool
def find_order(order_id: str) -> str:
    """Find an order."""
    return warehouse(order_id)


def looks_up(order_id: str) -> BaseChatModel:
    return chat_model(script=[Call("find_order", {"order_id": order_id}), "I have looked."])


ORDERS = {"alice": "A1001", "bob": "A1002", "chen": "A1003"}
QUESTION = {"messages": [("user", "Where is my order?")]}
LIMIT = {"recursion_limit": 8}

for order_id in ORDERS.values():
    create_agent(looks_up(order_id), [find_order]).invoke(QUESTION, LIMIT)
print(warehouse_log)

assert warehouse_log == ["shipped", "scanner offline", "shipped"]

# %% [markdown]
# Something failed, but nothing says for whom. With three lines we can guess. With three million,
# from turns that overlap, we cannot. Writing names and questions into every log would help, and
# would also copy customers' data to every system that keeps one.
#
# ## One id for the turn
#
# Give each turn a random **trace id**, and have everything that works for that turn write it down.
# A `ContextVar` carries it without a parameter: each thread or async task sees its own value, and
# LangGraph passes the caller's on to nodes and tools.

# %%
import secrets
from contextvars import ContextVar

current_id: ContextVar[str] = ContextVar("current_id")
tagged_log: list[tuple[str, str]] = []


@tool("find_order")
def find_and_tag(order_id: str) -> str:
    """Find an order."""
    answer = warehouse(order_id)
    tagged_log.append((current_id.get(), answer))
    return answer


turn_of = {}
for customer, order_id in ORDERS.items():
    turn_of[customer] = secrets.token_hex(16)
    current_id.set(turn_of[customer])
    create_agent(looks_up(order_id), [find_and_tag]).invoke(QUESTION, LIMIT)

bobs_lines = [line for tag, line in tagged_log if tag == turn_of["bob"]]
print("Bob's lines:", bobs_lines)

assert bobs_lines == ["scanner offline"]

# %% [markdown]
# Keep the id with the reply, and a complaint about that reply leads to every line.
#
# ## Spans
#
# The id says what belongs together. To see what took the time, and what happened inside what, we
# record **spans**. A span is one piece of work, with a name, a start, an end and a parent. The
# spans that share a trace id are a **trace**. **OpenTelemetry** is the standard for them.
#
# The reference runtime's `Observe` part makes the id and the spans. `runtime[Observe]` fetches
# that part from the whole. This time the broken scanner raises an error.
#
# **Predict:** the tool crashes, and the `ToolManager` tells the model, which then replies. Which
# spans are marked as failed: the tool's, the whole run's, or both?

# %%
from graphcourse import waterfall
from graphcourse.agent_runtime import Observe, ToolManager, ToolPolicy, production_runtime, trace_id


@tool("find_order")
def find_or_crash(order_id: str) -> str:
    """Find an order."""
    raise ConnectionError(f"No scanner for {order_id}, with the password tea4two")


runtime = production_runtime(ToolManager({"find_order": ToolPolicy(read_only=True)}))
agent = create_agent(looks_up("A1002"), [find_or_crash], middleware=[runtime])
reply = agent.invoke(QUESTION, LIMIT)["messages"][-1]

crashed = runtime[Observe].telemetry
waterfall(crashed.spans, reply.response_metadata["trace_id"])

failed = [span.name for span in crashed.spans if not span.status.is_ok]
assert failed == ["execute_tool find_order"]

# %% [markdown]
# Only the tool's. The run ended in a reply, so a list of failed runs would never show Bob's.
#
# This picture is a **waterfall**. Time runs to the right, and each span is indented under its
# parent. You can see two rounds of render, gate, model and gate, with the tool between them. The
# stand-in's bars say nothing about how long a real model takes.
#
# ## What stays out
#
# Traces are read by more people than conversations are. The error's message held an order id and a
# password, so we search all the spans for them.

# %%
recorded = "".join(span.to_json() for span in crashed.spans)
words = ["find_order", "ConnectionError", "A1002", "tea4two", "Where is my order"]
found = [word for word in words if word in recorded]
print("In the trace:", found)

assert found == ["find_order", "ConnectionError"]

# %% [markdown]
# Spans hold names, counts and kinds of error. Questions, arguments, results and an exception's text
# stay out.
#
# ## Beyond this process
#
# A `ContextVar` does not cross a network. Between servers the id travels in an HTTP header named
# `traceparent`, whose four parts are a version, the trace id, the sending span's id and flags. The
# runtime adds it to each model request. You may skip the next cell: it is a callback that notes
# the headers that a model was given to send.

# %%
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler


class NoteHeaders(BaseCallbackHandler):
    def __init__(self) -> None:
        self.sent: list[str] = []

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        self.sent.append(kwargs["invocation_params"]["extra_headers"]["traceparent"])


# %% [markdown]
# Bob now asks for a refund, which the tool manager's ledger records in the store. In a tool,
# `trace_id()` takes the place of our `ContextVar`.
#
# **Predict:** a `traceparent` header holds the trace id and the sending span's id. One turn makes
# two model requests. Are their headers the same?

# %%
from langgraph.store.memory import InMemoryStore

in_tool, headers, store = [], NoteHeaders(), InMemoryStore()


@tool
def refund(order_id: str) -> str:
    """Refund an order."""
    in_tool.append(trace_id())  # a real tool would pass it to the payment service
    return "refunded"


model = chat_model(script=[Call("refund", {"order_id": "A1002"}), "It is refunded."])
agent = create_agent(model, [refund], middleware=[production_runtime()], store=store)
bob = {"tenant": "teahouse", "user_id": "bob"}
result = agent.invoke(
    {"messages": ["Refund A1002."]}, LIMIT | {"callbacks": [headers]}, context=bob
)

wanted = result["messages"][-1].response_metadata["trace_id"]
places = {
    "model requests": [header.split("-")[1] for header in headers.sent],
    "tool calls": in_tool,
    "ledger records": [item.value["trace_id"] for item in store.search(("ledger",))],
}
for place, ids in places.items():
    print(f"{place}: {ids.count(wanted)} of {len(ids)} carry the reply's trace id")
    assert set(ids) == {wanted}
print("Same header twice:", headers.sent[0] == headers.sent[1])
assert headers.sent[0] != headers.sent[1]

# %% [markdown]
# They share the trace id, and differ in the span id. So a server that reads the header can hang its
# own spans under the very request that caused them.
#
# Here the spans stayed in memory. In a service you set `OTEL_EXPORTER_OTLP_ENDPOINT`, and they are
# also sent to a tracing server such as Jaeger.
#
# ## Remember
#
# - One trace id a turn joins the reply, the model requests, the tools and the stored records.
# - Spans show what happened inside what. A run that ended well can hold a span that failed.
# - Record names, counts and kinds of error, never what the customer wrote.
#
# **Try it:** in the waterfall's cell, replace `looks_up("A1002")` with
# `chat_model(script=[Fault(429), "Hello."])`, import `Fault` from `graphcourse` and remove the
# assert. The stand-in now answers "too many requests" once. How many `chat` spans are there, and
# what is the long gap between them?

# %% [raw] tags=["teaching"]
# expect = """That a run which ended in a reply has no failure in it. A tool's span can fail inside
# a run that succeeds."""
# demo = """In the waterfall's cell, replace `looks_up("A1002")` with
# `chat_model(script=[Fault(429), "Hello."])`, import `Fault` from `graphcourse` and remove the
# assert. There are two `chat` spans, with the wait before the retry between them."""
#
# [[slide]]
# title = "One id for each turn picks out Bob's lines"
# cell = "def find_and_tag"
# code = ["def find_and_tag", "current_id.set", "bobs_lines = "]
#
# [[slide]]
# title = "A run that ends well can hold a span that failed"
# cell = "def find_or_crash"
# code = ["def find_or_crash", "runtime = "]
# note = "The model is simulated, so the bars say nothing about a real one's speed."
#
# [[slide]]
# title = "Spans hold names and kinds of error, not what was said"
# cell = "recorded = "
# code = ["raise ConnectionError", "recorded = ", "words = ", "found = ", 'print("In the']
#
# [[slide]]
# title = "Each request has the turn's trace id and its own span id"
# cell = "places = {"
# code = ["model = chat_model", "agent = ", 'print("Same header']
