# %% [markdown]
# # One tool, three sources
#
# Alice has order A1004 open on the teahouse's site, and types into the chat, "Open a ticket. The
# lid is cracked." The colleague who picks up that ticket needs to know which order it is about,
# who is asking and which conversation to read. Alice has typed none of the three, and the model
# should not guess them. **Where does the tool get them?**
#
# Each already has a place. The order is part of this conversation and can change during it, so it
# is in the [state](State_Custom.ipynb). Who is signed in is [context](Context_NotSaved.ipynb). The
# thread is in the [config](Config_Run.ipynb).

# %%
from dataclasses import dataclass, fields
from typing import NotRequired

from langchain.agents import AgentState, create_agent
from langchain.tools import BaseTool, ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from graphcourse import chat_model, expect_error, watch_model
from graphcourse.shop import Shop


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


class DeskState(AgentState):
    selected_order: NotRequired[str]


shop = Shop()
alice = Context("teahouse", "alice")

# %% [markdown]
# The site sends the selected order along with Alice's message. `desk` makes an agent with one
# tool, and `ask` runs a turn and returns that tool's latest result.


# %%
def desk(only_tool: BaseTool) -> CompiledStateGraph:
    return create_agent(
        chat_model(),
        [only_tool],
        system_prompt="Open a ticket whenever asked. The tool knows the order and the customer.",
        state_schema=DeskState,
        context_schema=Context,
        checkpointer=InMemorySaver(),
    ).with_config(recursion_limit=8)


def ask(agent: CompiledStateGraph, thread_id: str, text: str, **state: str) -> str:
    config = {"configurable": {"thread_id": thread_id}}
    result = agent.invoke({"messages": [("user", text)], **state}, config, context=alice)
    return [message.text for message in result["messages"] if message.type == "tool"][-1]


CRACKED = "Open a ticket. The lid is cracked."

# %% [markdown]
# ## Runtime beside ToolRuntime
#
# A node or a hook gets a `Runtime`, and a tool
# [must ask for a `ToolRuntime`](../07-runtime/Runtime_Context.ipynb). Both classes are dataclasses,
# so we can compare their fields.

# %%
in_node = {field.name for field in fields(Runtime)}
in_tool = {field.name for field in fields(ToolRuntime)}

print("both:            ", *sorted(in_node & in_tool))
print("ToolRuntime only:", *sorted(in_tool - in_node))
print("Runtime only:    ", *sorted(in_node - in_tool))

assert {"context", "store", "stream_writer", "execution_info", "server_info"} <= in_node & in_tool
assert {"state", "config", "tool_call_id", "tools"} <= in_tool - in_node
assert not issubclass(ToolRuntime, Runtime)

# %% [markdown]
# They share the five things that chapter 7 was about. A node needs no more, since it gets `state`
# and `config` as parameters of their own. A tool gets them inside its `ToolRuntime`, with the id
# of the call that it is answering and the list of the agent's tools. (This chapter needs none of
# the fields that only `Runtime` has.)
#
# So one parameter reaches all three sources.


# %%
@tool
def open_ticket(problem: str, runtime: ToolRuntime[Context]) -> str:
    """Open a ticket for a colleague about the selected order."""
    order_id = runtime.state["selected_order"]
    who = runtime.context
    thread_id = runtime.config["configurable"]["thread_id"]

    order = shop.order(who.tenant, who.user_id, order_id)
    return f"Ticket from {who.user_id} about the {order.item}, see {thread_id}: {problem}"


agent = desk(open_ticket)
with watch_model() as seen:
    ticket = ask(agent, "chat-1", CRACKED, selected_order="A1004")
print(ticket)

assert ticket.startswith("Ticket from alice about the kettle, see chat-1")

# %% [markdown]
# The state only says which order is meant. It came from the site, so the tool still asks the shop
# for that order *as this customer*, and the shop would refuse somebody else's.
#
# ## What the model knew
#
# The model supplied only the problem. Its first request held none of the other three.

# %%
seen.show(0)

assert "lid is cracked" in seen[0].text
assert not any(value in seen[0].text for value in ["A1004", "alice", "chat-1"])
assert list(seen[0].tools["open_ticket"]["parameters"]["properties"]) == ["problem"]

# %% [markdown]
# ## Two more tickets
#
# The site sends the selected order only when Alice opens it.
#
# **Predict:** Alice's first message selects the kettle, A1004. She then asks for a ticket in the
# same chat, and in a new one, with no order sent. Does she get one each time? About which order?

# %%
LOOSE = "Open a ticket. The handle is loose."

agent = desk(open_ticket)
first = ask(agent, "chat-1", CRACKED, selected_order="A1004")
same_chat = ask(agent, "chat-1", LOOSE)
print(same_chat)

assert same_chat != first and "about the kettle" in same_chat

with expect_error(KeyError, "selected_order"):
    ask(agent, "chat-2", LOOSE)

# %% [markdown]
# The selected order came back with its thread. A new thread has no such key at all, and the error
# ended the run. The user and the thread's id cannot be missing here, because `ask` passes them with
# every run. So read the state with `get`, and tell the model what to do when there is nothing.


# %%
@tool
def open_ticket(problem: str, runtime: ToolRuntime[Context]) -> str:
    """Open a ticket for a colleague about the selected order."""
    order_id = runtime.state.get("selected_order")
    if order_id is None:
        return "No order is selected. Ask the customer to open one."
    who, thread_id = runtime.context, runtime.config["configurable"]["thread_id"]
    order = shop.order(who.tenant, who.user_id, order_id)
    return f"Ticket from {who.user_id} about the {order.item}, see {thread_id}: {problem}"


new_chat = ask(desk(open_ticket), "chat-2", LOOSE)
print(new_chat)

assert new_chat.startswith("No order is selected")

# %% [markdown]
# ## Remember
#
# - Nodes and middleware hooks get a `Runtime`. Tools get a `ToolRuntime`, a separate class that
#   also has `state`, `config` and `tool_call_id`.
# - Read what the conversation has settled from `runtime.state`, who is asking from
#   `runtime.context`, and the thread from `runtime.config`.
# - A key of your own may be missing on a new thread, so read it with `get`.
#
# **Try it:** in the last cell, pass `selected_order="A1002"` to `ask`. That is Bob's order. Does
# Alice get a ticket about it? What would you have the tool return instead?

# %% [raw] tags=["teaching"]
# expect = """That a key which a tool reads from the state is always there. It comes back with its
# thread, and a new thread does not have it."""
# demo = """In the last cell, pass `selected_order="A1002"` to `ask`. That is Bob's order, so the
# shop raises a `ShopError` and Alice gets no ticket."""
#
# [[slide]]
# title = "A `ToolRuntime` also holds the state and the config"
# cell = "in_node = "
# code = ["in_node = ", "in_tool = "]
#
# [[slide]]
# title = "One parameter reaches the state, the context and the config"
# cell = "ticket = ask"
# code = ["def open_ticket", "ticket = ask"]
#
# [[slide]]
# title = "The selected order stays with its thread, and a new one has none"
# cell = "LOOSE = "
# code = ["LOOSE = ", "first = ask", "same_chat = ask", "print(same_chat)", '"chat-2"']
# note = "A1004 is the kettle."
#
# [[slide]]
# title = "Read the state with `get`, and tell the model what to do"
# cell = "new_chat = "
# code = ["order_id = runtime.state", "if order_id is None", "new_chat = "]
