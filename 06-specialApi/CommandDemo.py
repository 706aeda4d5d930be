# %% [markdown]
# # Writing and routing in one move
#
# The support desk has two specialists, one for parcels and one for refunds. In front of them sits a
# `decision_agent`. It reads the conversation, notes who is in charge, and either hands over to a
# specialist or closes the ticket. Its note and its choice of way are the same decision. **Can one
# function both update the state and say where to go next?**
#
# The agents here are plain functions that look for a word, so that you can predict every move.

# %%
from collections.abc import Callable
from typing import Literal

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph

from graphcourse import draw, trace


class Ticket(MessagesState):
    current_agent: str
    task_completed: bool


def parcel_agent(state: Ticket) -> dict:
    return {"messages": [AIMessage("Your parcel arrives on Friday.", name="parcel_agent")]}


def refund_agent(state: Ticket) -> dict:
    return {"messages": [AIMessage("I have refunded 12 euros.", name="refund_agent")]}


def still_needed(state: Ticket) -> str | None:
    """The first specialist that the customer asked for and that has not answered yet."""
    request = state["messages"][0].text
    answered = {message.name for message in state["messages"]}
    for word, agent in [("parcel", "parcel_agent"), ("refund", "refund_agent")]:
        if word in request and agent not in answered:
            return agent
    return None


# %% [markdown]
# ## Return a Command
#
# A node may return a **Command** in place of a dictionary. Its `update` is that dictionary, and
# goes through the reducers as usual. Its `goto` names the node to run in the next step.

# %%
from langgraph.types import Command


def decision_agent(state: Ticket) -> Command[Literal["parcel_agent", "refund_agent", "__end__"]]:
    agent = still_needed(state)
    note = f"Handing over to {agent}." if agent else "Closing the ticket."
    return Command(
        update={
            "messages": [AIMessage(note, name="decision_agent")],
            "current_agent": agent or "nobody",
            "task_completed": agent is None,
        },
        goto=agent or END,
    )


def desk(decide: Callable) -> StateGraph:
    """Every specialist reports back. No edge leaves `decision_agent`."""
    builder = StateGraph(Ticket)
    builder.add_node("decision_agent", decide)
    builder.add_node(parcel_agent)
    builder.add_node(refund_agent)
    builder.add_edge(START, "decision_agent")
    builder.add_edge("parcel_agent", "decision_agent")
    builder.add_edge("refund_agent", "decision_agent")
    return builder


# %% [markdown]
# ## A leftover edge
#
# Suppose the desk once handled only refunds, and an edge from those days is still in the code. It
# looks harmless, now that the Command says where to go.
#
# **Predict:** Bob only asks where his parcel is. Does he get a refund?

# %%
from langgraph.errors import GraphRecursionError

builder = desk(decision_agent)
builder.add_edge("decision_agent", "refund_agent")  # the leftover

bob = {"messages": [HumanMessage("Where is my parcel?")]}
run = trace(builder.compile(), bob, {"recursion_limit": 6})
for number, nodes in enumerate(run.steps, start=1):
    print(number, nodes)
print(type(run.error).__name__)

assert run.steps[1] == ["parcel_agent", "refund_agent"]
assert run.state_after(3)["task_completed"]  # so step 3 said goto=END
assert run.steps_of("refund_agent") == [2, 4, 6]
assert isinstance(run.error, GraphRecursionError)

# %% [markdown]
# He gets three, and only the recursion limit stops a fourth. A `goto` does not replace the node's
# edges. It *adds* to them, so step 2 ran both specialists. Even `goto=END`, in step 3, stopped
# nothing: it means "I have nothing to add", and the edge fired again.
#
# ## Let the Command decide alone
#
# Take the edge away, and send Alice, who needs both specialists.

# %%
graph = desk(decision_agent).compile()
draw(graph)

alice = {"messages": [HumanMessage("Where is my parcel? I also want a refund for a broken cup.")]}
run = trace(graph, alice)
run.show()

assert run.steps_of("decision_agent") == [1, 3, 5]
assert run.steps_of("parcel_agent") == [2]
assert run.steps_of("refund_agent") == [4]
assert run.state_after(1)["current_agent"] == "parcel_agent"
assert [run.state_after(step)["task_completed"] for step in (1, 3, 5)] == [False, False, True]
assert "refund_agent" not in trace(graph, bob).path

# %% [markdown]
# Each hand-over wrote three keys and chose the next node, and Bob no longer gets a refund.
#
# The picture has arrows out of `decision_agent`, though we added none. LangGraph read them from the
# return annotation, `Command[Literal[...]]`, where `"__end__"` is the value of `END`. Here is the
# same node behind a `lambda`, which has no annotation.

# %%
unlabelled = desk(lambda state: decision_agent(state)).compile()
draw(unlabelled)

assert "parcel_agent" in [edge.target for edge in graph.get_graph().edges]
assert "parcel_agent" not in [edge.target for edge in unlabelled.get_graph().edges]
assert trace(unlabelled, alice).path == run.path

# %% [markdown]
# It runs the same, but the picture would tell your colleagues that no specialist is ever called.
# Where you cannot annotate, list the targets with `add_node(..., destinations=(...))`.
#
# ## Command or conditional edge?
#
# You could have built this desk in chapter 5. The node writes its decision to the state, and a
# router reads it back.


# %%
def only_write(state: Ticket) -> dict:
    return decision_agent(state).update


def route(state: Ticket) -> Literal["parcel_agent", "refund_agent", "__end__"]:
    return END if state["task_completed"] else state["current_agent"]


builder = desk(only_write)
builder.add_conditional_edges("decision_agent", route)
with_router = builder.compile()
draw(with_router)

assert trace(with_router, alice).steps == run.steps

# %% [markdown]
# The steps are the same, so choose by what is easier to read and change.
#
# | | Conditional edge | Command |
# |---|---|---|
# | The way is chosen by | a router, after the node | the node itself |
# | The choice can use | only what was written to the state | the node's local variables too |
# | The node knows its neighbours' names | no, so it fits into other graphs | yes |
# | Best when | the way follows from the state | the update and the way are one decision |
#
# Start with a conditional edge. Move to a Command when the router only repeats what the node has
# just decided, as `route` does here.
#
# ## Remember
#
# - `Command(update=..., goto=...)` writes to the state and picks the next node in one return value.
# - `goto` adds to the node's edges, even when it is `END`. A node that routes by Command should
#   have no edge out of it, unless you want that edge to fire every time.
# - Annotate the node with `Command[Literal[...]]`, or the picture will be wrong.
#
# **Try it:** `goto` also takes a list. Make `decision_agent` go to
# `["parcel_agent", "refund_agent"]` whenever `agent` is set. How many steps does Alice's ticket
# take now?
