# %% [markdown]
# # Progress from inside a tool
#
# The owner of the teahouse asks the desk for a sales report. One tool makes it in three stages:
# read the orders, add them up, write the report. With a real shop's orders that can take a minute,
# and an owner who sees nothing for a minute asks again. **How can a tool say how far it has got,
# before it has a result?**
#
# ## A first attempt
#
# A tool speaks through its return value, so this one keeps notes and returns them with the report.

# %%
from dataclasses import dataclass
from typing import Literal

from langchain.agents import create_agent
from langchain.tools import BaseTool, ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model, watch_model
from graphcourse.shop import Shop


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


Month = Literal["March", "April"]
shop = Shop()
owner = Context("teahouse", "owner")


# %%
@tool
def sales_report(month: Month, runtime: ToolRuntime[Context]) -> str:
    """Make the shop's sales report for one month."""
    notes = ["Reading the orders"]
    orders = [o for o in shop.sales(runtime.context.tenant) if f"{o.placed:%B}" == month]
    notes.append("Adding up")
    total = sum(order.price for order in orders)
    notes.append("Writing the report")
    return f"{'... '.join(notes)}... {month}: {len(orders)} orders, {total} euros"


def make_agent(model: BaseChatModel, report: BaseTool) -> CompiledStateGraph:
    return create_agent(model, [report], context_schema=Context).with_config(recursion_limit=8)


question = {"messages": [("user", "Make the sales report for March.")]}

# %% [markdown]
# An agent is a graph, so it has the same [stream modes](../../06-specialApi/StreamDemo.ipynb).
# `follow` prints what reaches the owner's window, in the order of arrival: any `custom` part, and
# the result of each tool.


# %%
def follow(agent: CompiledStateGraph) -> list[str]:
    """Print what arrives, and return the kind of each arrival."""
    kinds = []
    modes = ["custom", "updates"]
    for part in agent.stream(question, context=owner, stream_mode=modes, version="v2"):
        if part["type"] == "custom":
            kinds.append("progress")
            print("progress:", part["data"])
        elif "tools" in part["data"]:
            kinds.append("result")
            print("result:  ", part["data"]["tools"]["messages"][0].text)
    return kinds


with watch_model() as seen:
    kinds = follow(make_agent(chat_model(), sales_report))
print("notes sent to the model:", "Adding up" in seen.text)

assert kinds == ["result"]
assert "Adding up" in seen.text

# %% [markdown]
# The notes arrive all at once, when the wait is over. They also go to the wrong reader: a tool's
# result becomes a message, which the model is sent on every later call of the conversation. A
# `print` in the tool would be no better, since it writes to the terminal of the machine that runs
# the agent, and the owner is not sitting there.
#
# ## The stream writer
#
# `ToolRuntime` has the same `stream_writer` that a node gets. Call it with any value, and that
# value goes out at once as a `custom` part. Each of our **events** is a dictionary, so that the
# window can draw a bar without having to pick a sentence apart.


# %%
@tool
def sales_report(month: Month, runtime: ToolRuntime[Context]) -> str:
    """Make the shop's sales report for one month."""

    def begin(stage: int, text: str) -> None:
        runtime.stream_writer({"stage": stage, "of": 3, "text": text})

    begin(1, "Reading the orders")
    orders = [o for o in shop.sales(runtime.context.tenant) if f"{o.placed:%B}" == month]
    begin(2, "Adding up")
    total = sum(order.price for order in orders)
    begin(3, "Writing the report")
    return f"{month}: {len(orders)} orders, {total} euros"


agent = make_agent(chat_model(), sales_report)

# %% [markdown]
# **Predict:** the tool streams its three stages, and then the model is called again to word the
# answer. Can the model tell the owner which stages the report went through?

# %%
with watch_model() as seen:
    kinds = follow(agent)
print("report sent to the model:  ", "72 euros" in seen.text)
print("progress sent to the model:", "Adding up" in seen.text)

assert kinds == ["progress", "progress", "progress", "result"]
assert "72 euros" in seen.text
assert "Adding up" not in seen.text

# %% [markdown]
# It cannot. The tool now has two outlets, each with its own reader. The return value is for the
# model, and the stream writer is for whoever is watching the run. If the model needs to know
# something, such as "two orders could not be read", it belongs in the result.
#
# ## A progress display
#
# The tool says what is happening, and the caller decides how that looks. A web page would move a
# bar. Here we print a line for each event.


# %%
def bar(event: dict) -> str:
    blocks = "####" * event["stage"] + "...." * (event["of"] - event["stage"])
    return f"[{blocks}] {event['text']}"


lines = []
for part in agent.stream(question, context=owner, stream_mode="custom", version="v2"):
    lines.append(bar(part["data"]))
    print(lines[-1])

assert [line.count("#") for line in lines] == [4, 8, 12]

# %% [markdown]
# ## The nightly job
#
# At night a job asks for the same report with `invoke`, and nobody reads a stream.
#
# **Predict:** under `invoke`, does a tool fail when it calls `runtime.stream_writer`? If not, are
# its progress events in the result?

# %%
result = agent.invoke(question, context=owner)
reports = [message.text for message in result["messages"] if message.type == "tool"]
print(reports)
print("progress in the result:", "Adding up" in str(result))

assert reports == ["March: 3 orders, 72 euros"]
assert "Adding up" not in str(result)

# %% [markdown]
# No to both. The writer is always there, so a tool needs no `if` around it. When nobody asks for
# `custom` parts, the events are dropped. That makes the stream the wrong place for anything that
# must be kept, such as the record of a payment.
#
# ## Two reports at once
#
# "March and April, please." A model may ask for both reports in one reply, and the agent then runs
# the two calls side by side. A script makes the stand-in do that. We sort the events, since their
# order can change from run to run.

# %%
both = [Call("sales_report", {"month": "March"}), Call("sales_report", {"month": "April"})]


def events_of_both(report: BaseTool) -> list[dict]:
    agent = make_agent(chat_model(script=[both, "Here are both reports."]), report)
    request = {"messages": [("user", "March and April, please.")]}
    parts = agent.stream(request, context=owner, stream_mode="custom", version="v2")
    return [part["data"] for part in parts]


events = sorted(events_of_both(sales_report), key=lambda event: event["stage"])
for event in events:
    print(bar(event))

assert len(events) == 6
assert events[0::2] == events[1::2]

# %% [markdown]
# Six events on one stream, in identical pairs. The display cannot tell which report has got how
# far, and a single bar would jump backwards whenever the slower one spoke. So put
# `runtime.tool_call_id`, the id of the call that the tool is answering, in each event.


# %%
@tool
def sales_report(month: Month, runtime: ToolRuntime[Context]) -> str:
    """Make the shop's sales report for one month."""

    def begin(stage: int, text: str) -> None:
        event = {"stage": stage, "of": 3, "text": f"{month}: {text}"}
        runtime.stream_writer({"call": runtime.tool_call_id, **event})

    begin(1, "Reading the orders")
    orders = [o for o in shop.sales(runtime.context.tenant) if f"{o.placed:%B}" == month]
    begin(2, "Adding up")
    total = sum(order.price for order in orders)
    begin(3, "Writing the report")
    return f"{month}: {len(orders)} orders, {total} euros"


# %%
by_call: dict[str, list[dict]] = {}
for event in events_of_both(sales_report):
    by_call.setdefault(event["call"], []).append(event)

for history in sorted(by_call.values(), key=lambda history: history[0]["text"]):
    print(*map(bar, history), sep="\n", end="\n\n")

assert [[event["stage"] for event in history] for history in by_call.values()] == [[1, 2, 3]] * 2

# %% [markdown]
# One bar for each call, and each moves only forwards.
#
# ## Remember
#
# - A tool's return value goes to the model. What it passes to `runtime.stream_writer` goes to the
#   caller, who reads it with `stream_mode="custom"`.
# - The writer is never `None`. Its events do not enter the state, and with no listener they are
#   lost.
# - Send data and let the caller draw it. Include `runtime.tool_call_id`, because calls that run
#   side by side share one stream.
#
# **Try it:** in the tool under "The stream writer", raise a `ValueError` straight after
# `begin(2, ...)`, and run the cell under "A progress display". Where does the bar stop? What must
# the display do so that the owner does not wait for ever?

# %% [raw] tags=["teaching"]
# expect = """That the model hears a tool's progress. The stream writer's events go only to whoever
# reads the stream, and are dropped if nobody does."""
# demo = """In the tool under "The stream writer", raise a `ValueError` after `begin(2, ...)`. Run
# it and the progress display: the bar stops at "Adding up", and the loop raises the error."""
#
# [[slide]]
# title = "Notes in the result arrive late, and go to the model"
# cell = "def follow"
# code = ['notes = ["Reading', 'notes.append("Adding', 'notes.append("Writing', "join(notes)"]
#
# [[slide]]
# title = "Progress goes to the watcher, not to the model"
# cell = "progress sent to the model"
# code = ["def begin", "begin(1", "begin(2", "begin(3", 'return f"{month}']
#
# [[slide]]
# title = "The tool sends data, and the caller draws it"
# cell = "def bar("
# code = ["for part in"]
# note = "`bar` turns an event's `stage`, `of` and `text` into one line."
#
# [[slide]]
# title = "With no listener, the events are dropped"
# cell = "progress in the result"
# code = ["def begin", "result = agent.invoke", "progress in the result"]
# output = ["progress in the result"]
