# %% [markdown]
# # Writing and routing in one move
#
# The support desk decides whether a refund is approved, and whether to go on and pay it. With a
# conditional edge, a node writes the verdict and a router reads it back, although the two are one
# decision. **Can one function both update the state and say where to go next?**
#
# ## Return a Command
#
# In chapter 4 an error handler returned a **Command**. Any node may return one in place of a
# dictionary. Its `update` is that dictionary, and goes through the reducers as usual. Its `goto`
# names the node to run in the next step.

# %%
from collections.abc import Callable
from typing import Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from graphcourse import draw, trace


class Claim(TypedDict, total=False):
    amount: int
    approved: bool
    paid: int


def check(state: Claim) -> Command[Literal["pay", "__end__"]]:
    if state["amount"] > 50:
        return Command(update={"approved": False}, goto=END)
    return Command(update={"approved": True}, goto="pay")


def pay(state: Claim) -> Claim:
    return {"paid": state["amount"]}


# %%
def claims(first: Callable) -> CompiledStateGraph:
    builder = StateGraph(Claim)
    builder.add_node("check", first)
    builder.add_node(pay)
    builder.add_edge(START, "check")
    return builder.compile()


draw(claims(check))
result = claims(check).invoke({"amount": 24})
print(result)

assert result == {"amount": 24, "approved": True, "paid": 24}
assert claims(check).invoke({"amount": 180}) == {"amount": 180, "approved": False}
assert "pay" in [edge.target for edge in claims(check).get_graph().edges]

# %% [markdown]
# `check` wrote `approved` and reached `pay`, with no edge between them. The arrows in the picture
# come from its return annotation, where `"__end__"` is the value of `END`. Where you cannot
# annotate, list the targets with `add_node(..., destinations=(...))`.
#
# **Predict:** the annotation says `"pay"`, but the `goto` is misspelt as `"pya"`. Is there an
# error?

# %%
from unittest import TestCase


def misspelt(state: Claim) -> Command[Literal["pay", "__end__"]]:
    return Command(update={"approved": True}, goto="pya")


with TestCase().assertLogs("langgraph", "WARNING") as log:
    result = claims(misspelt).invoke({"amount": 24})
print(result, log.output[0], sep="\n")

assert result == {"amount": 24, "approved": True}
assert "unknown channel branch:to:pya" in log.output[0]

# %% [markdown]
# No: a warning in the log, and a refund that is approved and never paid. On
# [a router](../05-edge/Edge_ConditionalV2.ipynb), a `Literal` turns a misspelt label into an error.
# A `goto` is not checked against it, so test every path.
#
# ## Handing over
#
# A larger desk has two specialists, one for parcels and one for refunds. They are plain functions,
# and each signs its message with its name.

# %%
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import MessagesState


class Ticket(MessagesState):
    current_agent: str
    task_completed: bool


def parcels(state: Ticket) -> dict:
    return {"messages": [AIMessage("Your parcel arrives on Friday.", name="parcels")]}


def refunds(state: Ticket) -> dict:
    return {"messages": [AIMessage("I have refunded 12 euros.", name="refunds")]}


def still_needed(state: Ticket) -> str | None:
    """The first specialist that the customer asked for and that has not answered yet."""
    request = state["messages"][0].text
    answered = {message.name for message in state["messages"]}
    for word, specialist in [("parcel", "parcels"), ("refund", "refunds")]:
        if word in request and specialist not in answered:
            return specialist
    return None


# %% [markdown]
# In front of them sits a `decision_agent`, which notes who is in charge and either hands over or
# closes the ticket. In a real desk a model would make that choice. Ours looks for a word, so that
# you can predict every move.


# %%
def decision_agent(state: Ticket) -> Command[Literal["parcels", "refunds", "__end__"]]:
    specialist = still_needed(state)
    note = f"Handing over to {specialist}." if specialist else "Closing the ticket."
    return Command(
        update={
            "messages": [AIMessage(note, name="decision_agent")],
            "current_agent": specialist or "nobody",
            "task_completed": specialist is None,
        },
        goto=specialist or END,
    )


def desk(decide: Callable) -> StateGraph:
    """Every specialist reports back. No edge leaves `decision_agent`."""
    builder = StateGraph(Ticket)
    builder.add_node("decision_agent", decide)
    builder.add_node(parcels)
    builder.add_node(refunds)
    builder.add_edge(START, "decision_agent")
    builder.add_edge("parcels", "decision_agent")
    builder.add_edge("refunds", "decision_agent")
    return builder


# %% [markdown]
# The desk once handled only refunds, and still has a plain edge from `decision_agent` to `refunds`.
# Run it with that edge, and note each `goto` on the way.
#
# **Predict:** Bob only asks where his parcel is, so the first `goto` is `parcels`. A plain edge
# also leads from `decision_agent` to `refunds`. Does he get a refund?

# %%
from langgraph.errors import GraphRecursionError

gotos: list[str] = []


def decide_and_note(state: Ticket) -> Command:
    command = decision_agent(state)
    gotos.append(command.goto)
    return command


builder = desk(decide_and_note)
builder.add_edge("decision_agent", "refunds")

bob = {"messages": [HumanMessage("Where is my parcel?")]}
run = trace(builder.compile(), bob, {"recursion_limit": 6})
chosen = dict(zip(run.steps_of("decision_agent"), gotos, strict=True))
for step, nodes in enumerate(run.steps, start=1):
    print(step, nodes, f"goto={chosen[step]}" if step in chosen else "")
print(type(run.error).__name__)

assert chosen == {1: "parcels", 3: END, 5: END}
assert run.steps[1] == ["parcels", "refunds"]
assert run.steps_of("refunds") == [2, 4, 6]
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

alice = {"messages": [HumanMessage("Where is my parcel? I also want a refund for a broken cup.")]}
run = trace(graph, alice)
run.show()

assert run.steps_of("decision_agent") == [1, 3, 5]
assert run.steps_of("parcels") == [2]
assert run.steps_of("refunds") == [4]
assert run.state_after(1)["current_agent"] == "parcels"
assert [run.state_after(step)["task_completed"] for step in (1, 3, 5)] == [False, False, True]
assert "refunds" not in trace(graph, bob).path

# %% [markdown]
# Each hand-over wrote three keys and chose the next node. The last assert sends Bob through again,
# and he no longer gets a refund.
#
# ## Command or conditional edge?
#
# You could have built this desk in chapter 5. The node writes its decision to the state, and a
# router reads it back.


# %%
def only_write(state: Ticket) -> dict:
    return decision_agent(state).update


def route(state: Ticket) -> Literal["parcels", "refunds", "__end__"]:
    return END if state["task_completed"] else state["current_agent"]


builder = desk(only_write)
builder.add_conditional_edges("decision_agent", route)
with_router = trace(builder.compile(), alice)
print("Command:", run.path)
print("router: ", with_router.path)

assert with_router.steps == run.steps

# %% [markdown]
# The steps are the same, so choose by what is easier to read and change.
#
# | | Conditional edge | Command |
# |---|---|---|
# | The way is chosen by | a router, after the node | the node itself |
# | The choice can use | only what was written to the state | the node's local variables too |
# | The node knows its neighbours' names | no, so it fits into other graphs | yes |
# | A misspelt name | raises, given a mapping or `Literal` | only logs, even with a `Literal` |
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
# - Annotate the node with `Command[Literal[...]]` for the picture. It does not catch a misspelt
#   `goto`.
#
# **Try it:** `goto` also takes a list. Make `decision_agent` go to `["parcels", "refunds"]`
# whenever `specialist` is set. How many steps does Alice's ticket take now?

# %% [raw] tags=["teaching"]
# expect = """That `goto` replaces a node's edges, and `goto=END` stops the run. It adds to the
# edges, which fire as before."""
# demo = """Make `decision_agent` go to `["parcels", "refunds"]` whenever `specialist` is set, and
# trace the ticket from Alice again. It takes three steps, not five, so the asserts on the steps
# fail."""
#
# [[slide]]
# title = "A Command writes to the state and picks the next node"
# cell = "def claims"
# code = ["def check", "result = claims"]
# output = ["'paid'"]
#
# [[slide]]
# title = "A misspelt goto only logs a warning"
# cell = "def misspelt"
# code = ["def misspelt", "result = claims"]
#
# [[slide]]
# title = "A goto adds to the node's edges, even when it is END"
# cell = "def decide_and_note"
# code = [
#     "goto=specialist or END",
#     'add_edge("parcels"',
#     'add_edge("refunds"',
#     'add_edge("decision_agent"',
# ]
# note = """The Command is what `decision_agent` returns. For Bob its `goto` is `parcels`, and after
# that `END`."""
#
# [[slide]]
# title = "Without that edge, the Command decides alone"
# cell = "graph = desk(decision_agent)"
# code = [
#     'builder.add_edge(START, "decision',
#     'add_edge("parcels"',
#     'add_edge("refunds"',
#     "graph = desk",
# ]
