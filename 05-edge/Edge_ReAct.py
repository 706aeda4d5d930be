# %% [markdown]
# # A model that uses tools
#
# Alice writes, "Where is order A1001?" A model can word the reply, but the facts are in the shop's
# records, which it has never seen. One question may need no look-up and the next may need several,
# so no fixed chain will do. **How can the model ask for what it needs, and go on until it can
# answer?**
#
# ## A tool, and a request to use it
#
# A **tool** is a function that a model may ask you to run. The `@tool` decorator takes its name,
# its docstring and its typed parameters, and makes of them a description for the model to read.

# %%
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph

from graphcourse import Call, chat_model, draw, expect_error, trace

ORDERS = {"A1001": "sent as parcel P77", "A1002": "being packed"}
PARCELS = {"P77": "out for delivery"}


@tool
def find_order(order_id: str) -> str:
    """Find an order by its id and say where it is."""
    return ORDERS.get(order_id, "no such order")


@tool
def track_parcel(parcel_id: str) -> str:
    """Ask the courier for news of a parcel."""
    return PARCELS.get(parcel_id, "no such parcel")


TOOLS = [find_order, track_parcel]

# %% [markdown]
# `bind_tools` gives you a model that sends those descriptions with every request. (The offline
# stand-in picks a tool by matching words. Its messages have the real form, but its choices say
# nothing about how well a real model chooses. If you use a real one, it must support tools.)
#
# **Predict:** we send Alice's question to a model that has the tools `find_order` and
# `track_parcel`. Does its reply say where her order is?

# %%
question = HumanMessage("Where is order A1001?")
reply = chat_model().bind_tools(TOOLS).invoke([question])
calls = [(call["name"], call["args"]) for call in reply.tool_calls]

print("text:", repr(reply.text))
print("calls:", calls)

assert ("find_order", {"order_id": "A1001"}) in calls, "the model did not ask for the order"
assert "P77" not in reply.text

# %% [markdown]
# No. The reply holds a **tool call**: the name of a tool, the arguments to give it, and an id.
# It is only a request. Nothing has run, and running it is our job.
#
# ## Two nodes
#
# One node calls the model. The other runs the tool calls in the model's last message, of which
# there may be several. It puts each result in a **`ToolMessage`**, with the id of the call that it
# answers. Every call needs such an answer before the model is called again.


# %%
def run_tools(state: MessagesState) -> MessagesState:
    by_name = {each.name: each for each in TOOLS}
    results = []
    for call in state["messages"][-1].tool_calls:
        output = by_name[call["name"]].invoke(call["args"])
        results.append(ToolMessage(output, tool_call_id=call["id"]))
    return {"messages": results}


def two_nodes(model: BaseChatModel) -> StateGraph:
    """The model and the tools, with no edge between them yet."""

    def call_model(state: MessagesState) -> MessagesState:
        return {"messages": [model.bind_tools(TOOLS).invoke(state["messages"])]}

    builder = StateGraph(MessagesState)
    builder.add_node("model", call_model)
    builder.add_node("tools", run_tools)
    builder.add_edge(START, "model")
    return builder


# %% [markdown]
# A router joins them. If the model asked for a tool, go and run it. If not, its message is the
# answer, and the run can end.


# %%
def wants_tools(state: MessagesState) -> bool:
    return bool(state["messages"][-1].tool_calls)


def show_messages(state: MessagesState) -> None:
    for message in state["messages"]:
        calls = [f"{call['name']}({call['args']})" for call in getattr(message, "tool_calls", [])]
        print(f"{message.type:6}", ", ".join(calls) or message.text)


builder = two_nodes(chat_model())
builder.add_conditional_edges("model", wants_tools, {True: "tools", False: END})
one_way = builder.compile()

# %% [markdown]
# **Predict:** the model asks for `find_order`, and when the run ends the desk sends Alice the last
# message. Who wrote that message?

# %%
result = one_way.invoke({"messages": [question]})
show_messages(result)

assert result["messages"][-1].type == "tool"

# %% [markdown]
# The tool did, so Alice gets a scrap of the shop's records. The model has not seen the result of
# its own request. It learns nothing until we call it again with the longer list of messages.
#
# ## Close the loop
#
# Add a plain edge from `tools` back to `model`. That makes a [loop](Edge_Loop.ipynb), so it gets a
# limit as well. `with_config` sets one for every run of the graph.

# %%
from langgraph.graph.state import CompiledStateGraph


def make_agent(model: BaseChatModel) -> CompiledStateGraph:
    builder = two_nodes(model)
    builder.add_conditional_edges("model", wants_tools, {True: "tools", False: END})
    builder.add_edge("tools", "model")
    return builder.compile().with_config(recursion_limit=8)


agent = make_agent(chat_model())
draw(agent)

# %%
run = trace(agent, {"messages": [question]})
show_messages(run.result)

assert run.path[:3] == ["model", "tools", "model"]
assert ("tool", "sent as parcel P77") in [(m.type, m.text) for m in run.result["messages"]]
assert run.result["messages"][-1].type == "ai"

# %% [markdown]
# Now the model has the last word. This loop is called **ReAct**, for reason and act: the model
# decides, a tool acts, the model reads the result and decides again. A graph in which a model
# chooses the next action like this is an **agent**.
#
# ## The model decides how many rounds
#
# Alice would rather know where the parcel is now. That takes a second tool, whose argument comes
# from the result of the first. A real model may take that second round unasked. To be sure of it,
# we fix the replies with a `script`, in which a `Call` is a tool call. A model with a script is
# always the stand-in, even if you have chosen a real one. The tools still run for real.
#
# **Predict:** the model calls `find_order`, then `track_parcel`, then answers. How many steps does
# that take? How many does a run with no tool call take?

# %%
two_rounds = [
    Call("find_order", {"order_id": "A1001"}),
    Call("track_parcel", {"parcel_id": "P77"}),
    "Your order is out for delivery.",
]
long = trace(make_agent(chat_model(script=two_rounds)), {"messages": [question]})
short = trace(make_agent(chat_model(script=["Hello!"])), {"messages": [HumanMessage("Hello")]})

show_messages(long.result)
print(long.path, short.path, sep="\n")

assert long.path == ["model", "tools", "model", "tools", "model"]
assert long.result["messages"][4].text == "out for delivery"
assert short.path == ["model"]

# %% [markdown]
# Five steps and one, on the same edges. Each round of tools costs two steps, and the answer one
# more.
#
# That also means that the loop's only exit is in the model's hands. Here is a script for a model
# that keeps asking about an order that does not exist.

# %%
from langgraph.errors import GraphRecursionError

stubborn = chat_model(script=[Call("find_order", {"order_id": "A9999"})] * 20)

with expect_error(GraphRecursionError, "Recursion limit of 8"):
    make_agent(stubborn).invoke({"messages": [HumanMessage("Where is order A9999?")]})

# %% [markdown]
# The backstop held, but the customer has no answer. You will give this loop its second exit under
# "Try it".
#
# ## The ready-made parts
#
# LangGraph ships both of the pieces that we wrote: `ToolNode` for `run_tools`, and
# `tools_condition` for the router and its mapping. `tools_condition` expects the node to be called
# `tools`.

# %%
from langgraph.prebuilt import ToolNode, tools_condition

model = chat_model(script=two_rounds).bind_tools(TOOLS)


def call_model(state: MessagesState) -> MessagesState:
    return {"messages": [model.invoke(state["messages"])]}


builder = StateGraph(MessagesState)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode(TOOLS))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")

ready_made = trace(builder.compile(), {"messages": [question]}, {"recursion_limit": 8})
print(ready_made.path)

assert ready_made.path == long.path
assert ready_made.result["messages"][4].text == "out for delivery"

# %% [markdown]
# ## Remember
#
# - A model never runs a tool. It replies with tool calls, and your graph answers each one with a
#   `ToolMessage` that carries the call's id.
# - The ReAct loop is two nodes, a conditional edge from the model, and a plain edge back to it.
# - The loop ends when the model stops asking. It may not, so set a limit.
#
# **Try it:** in `make_agent`, replace the edge back to `model` with a conditional edge. Once the
# state holds three tool messages, it should lead to a new node that replies "I will ask a
# colleague." Does the stubborn model's run now end without an error?

# %% [raw] tags=["teaching"]
# expect = """That the model runs the tool. It only replies with a request. The graph runs the tool,
# and must call the model again with the result."""
# demo = """Change the limit in `make_agent` from 8 to 4, and run the two-round script again. The
# cell raises `GraphRecursionError`, and `long.path` ends at `tools`: the model never gave its
# answer."""
#
# [[slide]]
# title = "A model asks for a tool, and runs nothing"
# cell = "calls = [(call"
# code = ["def find_order", "TOOLS =", "question =", "reply = chat_model"]
# note = """This reply is the offline stand-in's. It shows the form of a tool call, not how well a
# real model chooses."""
#
# [[slide]]
# title = "With no edge back, the tool has the last word"
# cell = "one_way.invoke"
# code = [
#     "def wants_tools",
#     'add_node("model"',
#     'add_node("tools"',
#     "add_edge(START",
#     "builder.add_conditional_edges",
#     "result = one_way",
# ]
#
# [[slide]]
# title = "An edge back to the model closes the loop"
# cell = "def make_agent"
# code = ["def make_agent"]
#
# [[slide]]
# title = "Each round of tools costs two steps, and the answer one more"
# cell = "two_rounds = ["
# code = ["two_rounds ="]
# output = ["['model'"]
# note = """The replies are scripted. The first path is for this script, and the second for a reply
# with no tool call."""
