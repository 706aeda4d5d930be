# %% [markdown]
# # State and how it changes
#
# **You will learn** how an update is merged into the state, how to keep a list or a conversation
# growing, how to check the values, and how to limit what goes into and comes out of a graph.
#
# **You need** [chapter 1](01-first-graph.ipynb).
#
# **Time:** about 30 minutes.
#
# Alice wants a refund for a teapot. The desk checks her payment, then her parcel, and each check
# leaves a note for the colleague who will approve the refund. **Which notes does the colleague
# get?**
#
# ## Two nodes write to one key
#
# The class that you give to `StateGraph` is called the **schema**: it says which keys the state
# has. This chapter keeps the wiring fixed and changes the schema, so we write the wiring once.
# `add_sequence` is short for adding each node, with an edge from each to the next. It takes
# functions, or `(name, function)` pairs if you want to choose the names.
#
# The edge to `END` is optional, since a run also stops at a node that has no edge out. The review
# questions and exercises often leave it out.

# %%
from collections.abc import Callable
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from graphcourse import draw, expect_error, trace


def in_a_row(builder: StateGraph, *nodes: Callable[..., Any]) -> CompiledStateGraph:
    """Connect the nodes one after another, from START to END, and compile."""
    builder.add_sequence(nodes)
    builder.add_edge(START, nodes[0].__name__)
    builder.add_edge(nodes[-1].__name__, END)
    return builder.compile()


# %% [markdown]
# The two checks do not read the state. We annotate it as a plain `dict`, so that they can be used
# with more than one schema.


# %%
class Ticket(TypedDict):
    notes: list[str]


def check_payment(state: dict) -> dict:
    return {"notes": ["paid by card"]}


def check_parcel(state: dict) -> dict:
    return {"notes": ["arrived broken"]}


desk = in_a_row(StateGraph(Ticket), check_payment, check_parcel)
draw(desk)

# %% [markdown]
# **Predict:** the ticket comes in with one note, and each check writes one. How many are there at
# the end?

# %%
run = trace(desk, {"notes": ["wants a refund"]})
run.show()

assert run.result["notes"] == ["arrived broken"]

# %% [markdown]
# One, as the final state in `run.result` shows. By default an update **replaces** the value of a
# key, and a list is no exception. That suits an order's status, where only the latest value
# matters. Notes need another rule.
#
# ## Reducers
#
# A **reducer** is a function that takes a key's current value and an update, and returns the new
# value. For notes we want `current + update`, which Python has ready as `operator.add`.
#
# You attach a reducer to a key with `Annotated`. `Annotated[list[str], extra]` means "the type is
# `list[str]`, and here is something extra for any library that cares to look". Python does nothing
# with the extra. LangGraph looks, and uses the function it finds there as the key's reducer.

# %%
import operator
from typing import Annotated


class NotedTicket(TypedDict):
    notes: Annotated[list[str], operator.add]


desk = in_a_row(StateGraph(NotedTicket), check_payment, check_parcel)
run = trace(desk, {"notes": ["wants a refund"]})
run.show()

assert run.writes_of("check_parcel") == [{"notes": ["arrived broken"]}]
assert run.result["notes"] == ["wants a refund", "paid by card", "arrived broken"]

# %% [markdown]
# The nodes are the same as before. Each returns only its own note, in a list, and the schema
# decides what happens to it. The trace shows both: what the node wrote, and how the state changed.
#
# You can write a reducer yourself, as a function of two arguments, and each key has its own.
# Suppose that any node may raise a ticket's urgency, but none may lower it. Our reducer prints its
# arguments, so you can watch LangGraph call it.
#
# **Predict:** the ticket comes in with urgency 1. Two nodes write 3, then 2. What is the urgency
# at the end, and how often is `keep_highest` called?


# %%
def keep_highest(current: int, update: int) -> int:
    print(f"keep_highest({current}, {update})")
    return max(current, update)


class RatedTicket(TypedDict):
    urgency: Annotated[int, keep_highest]


def rate_damage(state: RatedTicket) -> RatedTicket:
    return {"urgency": 3}


def rate_delay(state: RatedTicket) -> RatedTicket:
    return {"urgency": 2}


desk = in_a_row(StateGraph(RatedTicket), rate_damage, rate_delay)
result = desk.invoke({"urgency": 1})
print(result)

assert result == {"urgency": 3}

# %% [markdown]
# It is 3. The reducer was called three times for two nodes, because your input is an update too. A
# key with a reducer starts from the empty value of its type: `0` for an `int`, `[]` for a list.
#
# The built-in `max` would be shorter, but LangGraph inspects a reducer's parameters and cannot
# read those of `max`. Wrap it in a function, as we did.


# %%
class RatedByMax(TypedDict):
    urgency: Annotated[int, max]


with expect_error(ValueError, "no signature found"):
    StateGraph(RatedByMax)

# %% [markdown]
# ## Clearing the notes
#
# When the ticket is closed, its working notes should go.
#
# **Predict:** `notes` has the reducer `operator.add`. Two checks write a note each, and then
# `close_ticket` writes an empty list. How many notes are left?


# %%
def close_ticket(state: NotedTicket) -> dict:
    return {"notes": []}


desk = in_a_row(StateGraph(NotedTicket), check_payment, check_parcel, close_ticket)
result = desk.invoke({})
print(result)

assert result["notes"] == ["paid by card", "arrived broken"]

# %% [markdown]
# Both. The empty list went through the reducer like any other update, and `notes + []` is `notes`.
# To skip the reducer for one update, wrap the value in **`Overwrite`**.

# %%
from langgraph.types import Overwrite


def clear_notes(state: NotedTicket) -> dict:
    return {"notes": Overwrite([])}


desk = in_a_row(StateGraph(NotedTicket), check_payment, check_parcel, clear_notes)
result = desk.invoke({})
print(result)

assert result["notes"] == []

# %% [markdown]
# **Try it:** move `clear_notes` between the two checks. Which note survives? Change the assert to
# your answer before you run the cell.
#
# ## A reducer for conversations
#
# A conversation is a list of messages that grows, so we start with `operator.add`. Alice
# has typed her card number into the chat, and the desk must blank it out. A message can carry an
# `id`, and `hide_card` returns a cleaned message with the id of the original. `AnyMessage` is the
# type for a message of any role.

# %%
import re

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage


def hide_card(state: dict) -> dict:
    last = state["messages"][-1]
    return {"messages": [HumanMessage(re.sub(r"\d{16}", "****", last.text), id=last.id)]}


def confirm(state: dict) -> dict:
    return {"messages": [AIMessage("Your refund is on its way.")]}


class ListChat(TypedDict):
    messages: Annotated[list[AnyMessage], operator.add]


# %% [markdown]
# **Predict:** `hide_card` returns a cleaned message with the original's id, and the reducer is
# `operator.add`. Is the card number still in the state after the run?

# %%
request = HumanMessage("Refund my card 4000123412341234.", id="first")

desk = in_a_row(StateGraph(ListChat), hide_card, confirm)
messages = desk.invoke({"messages": [request]})["messages"]
for message in messages:
    print(f"{message.type}: {message.text}")

assert len(messages) == 3
assert "4000123412341234" in messages[0].text

# %% [markdown]
# It is. `operator.add` knows nothing of ids, so the cleaned message went in after the original.
#
# LangGraph's own reducer for conversations is **`add_messages`**. It appends a message whose id is
# new, and replaces a message whose id is already in the list. A message with no id is given one.

# %%
from langgraph.graph import add_messages


class Chat(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


desk = in_a_row(StateGraph(Chat), hide_card, confirm)
messages = desk.invoke({"messages": [request]})["messages"]
for message in messages:
    print(f"{message.type}: {message.text}")

assert [message.text for message in messages] == [
    "Refund my card ****.",
    "Your refund is on its way.",
]
assert messages[1].id is not None

# %% [markdown]
# This schema is so common that LangGraph ships it as `MessagesState`. Inherit from it to add keys
# of your own. `add_messages` also turns a plain string into a `HumanMessage`, which saves typing.

# %%
from langgraph.graph import MessagesState


class SupportChat(MessagesState):
    customer: str


desk = in_a_row(StateGraph(SupportChat), hide_card, confirm)
result = desk.invoke({"customer": "Alice", "messages": ["Use 4000123412341234."]})
print(result["customer"], [message.text for message in result["messages"]])

assert isinstance(result["messages"][0], HumanMessage)
assert result["messages"][0].text == "Use ****."

# %% [markdown]
# ## Three kinds of schema
#
# Bob returns two cups. The quantity comes from a web form, which sends text.
#
# **Predict:** cups cost 6 euros each. The schema says `quantity: int`, and the input holds `"2"`.
# Do we get an error, a refund of 12, or something else?


# %%
class Refund(TypedDict, total=False):
    quantity: int
    price: int
    amount: int


def price_refund(state: Refund) -> Refund:
    return {"amount": state["quantity"] * state["price"]}


result = in_a_row(StateGraph(Refund), price_refund).invoke({"quantity": "2", "price": 6})
print(result)

assert result["amount"] == "222222"

# %% [markdown]
# Python repeated the string six times. The types in a `TypedDict` are for you and your editor, and
# nothing checks them while the program runs.
#
# A schema can also be a **dataclass**, Python's short way to write a class that holds data. A node
# then gets an object and reads `state.quantity`, and a key can have a default. The input, the
# updates and the result are still dictionaries. The types are still not checked.

# %%
from dataclasses import dataclass


@dataclass
class RefundData:
    price: int
    quantity: int = 1
    amount: int = 0


def price_data(state: RefundData) -> dict:
    return {"amount": state.quantity * state.price}


desk = in_a_row(StateGraph(RefundData), price_data)
by_default = desk.invoke({"price": 6})
from_form = desk.invoke({"quantity": "2", "price": 6})
print(by_default, from_form, sep="\n")

assert by_default["amount"] == 6
assert from_form["amount"] == "222222"

# %% [markdown]
# For checking there is **Pydantic**, a library that is installed with LangGraph. A class that
# inherits from its `BaseModel` converts each value to the declared type, and raises an error if it
# cannot. `Field` adds rules: `gt=0` is "greater than 0", and `ge=0` is "0 or more".

# %%
from pydantic import BaseModel, Field, ValidationError


class CheckedRefund(BaseModel):
    price: int
    quantity: int = Field(default=1, gt=0)
    amount: int = Field(default=0, ge=0)


def price_checked(state: CheckedRefund) -> dict:
    return {"amount": state.quantity * state.price}


desk = in_a_row(StateGraph(CheckedRefund), price_checked)
result = desk.invoke({"quantity": "2", "price": 6})
print(result)

assert result == {"price": 6, "quantity": "2", "amount": 12}

with expect_error(ValidationError, "greater than 0"):
    desk.invoke({"quantity": -2, "price": 6})

# %% [markdown]
# The amount is right at last, but look at the result: `quantity` is still the string `"2"`.
# LangGraph stores the values as they were written. Just before a node runs, it builds a
# `CheckedRefund` from them for that node, and this is when Pydantic converts and checks.
#
# **Predict:** the last node takes a fee of 10 euros off a refund of 6. Does the rule `ge=0` on
# `amount` catch the negative result?


# %%
def take_fee(state: CheckedRefund) -> dict:
    return {"amount": state.amount - 10}


desk = in_a_row(StateGraph(CheckedRefund), price_checked, take_fee)
result = desk.invoke({"price": 6})
print(result)

assert result["amount"] == -4

# %% [markdown]
# No. No node runs after `take_fee`, so nothing checks what it wrote. When the result matters, check
# it yourself.

# %%
with expect_error(ValidationError, "greater than or equal to 0"):
    CheckedRefund.model_validate(result)

# %% [markdown]
# ## What goes in and what comes out
#
# The shop's website passes a customer's form to `invoke` and shows them the result. Only staff
# should decide whether a refund is approved, and `staff_note` is not meant for customers.


# %%
class Claim(TypedDict, total=False):
    amount: int
    approved: bool
    staff_note: str
    reply: str


def review(state: Claim) -> Claim:
    if state["amount"] <= 50:
        return {"approved": True}
    return {"staff_note": "large claim, possible fraud"}


def answer(state: Claim) -> Claim:
    return {"reply": "Refunded." if state.get("approved") else "We will look into it."}


# %% [markdown]
# **Predict:** someone claims 900 euros and adds `"approved": True` to the form. What do they get
# back?

# %%
form = {"amount": 900, "approved": True}

result = in_a_row(StateGraph(Claim), review, answer).invoke(form)
print(result)

assert result["reply"] == "Refunded."
assert "staff_note" in result

# %% [markdown]
# The money, and the note about themselves. With one schema, the caller can set every key and read
# every key. An **input schema** lists the keys that a caller may set, and an **output schema**
# lists the keys that `invoke` returns. The nodes still work on all of `Claim`.


# %%
class ClaimInput(TypedDict):
    amount: int


class ClaimOutput(TypedDict):
    reply: str


builder = StateGraph(Claim, input_schema=ClaimInput, output_schema=ClaimOutput)
desk = in_a_row(builder, review, answer)

large = desk.invoke(form)
small = desk.invoke({"amount": 20})
print(large, small, sep="\n")

assert large == {"reply": "We will look into it."}
assert small == {"reply": "Refunded."}

# %% [markdown]
# The forged `approved` was dropped without an error, while the one that `review` wrote for the
# small claim reached `answer`. The output schema only trims the result. The note is still written,
# and code that watches the run can read it. Here `writes_of` lists the updates that a node
# returned.

# %%
written = trace(desk, form).writes_of("review")
print(written)

assert written == [{"staff_note": "large claim, possible fraud"}]

# %% [markdown]
# A node can have an input schema too, and you may give it one by accident. LangGraph reads the
# annotation of `state`, and if that is a schema, the node receives only that schema's keys. A plain
# `dict` leaves it the whole state. This node is `answer` with a narrower annotation.


# %%
def answer_narrowly(state: ClaimInput) -> Claim:
    print("the node received:", state)
    return answer(state)


result = in_a_row(StateGraph(Claim), review, answer_narrowly).invoke({"amount": 20})
print(result)

assert result["approved"] is True
assert result["reply"] == "We will look into it."

# %% [markdown]
# The claim was approved, but the node could not see that. Annotate `state` with a schema that has
# every key the node reads.
#
# **Try it:** add `approved: bool` to `ClaimInput`. What does the claim for 900 euros get now?
#
# ## Which to use
#
# | You want | Use |
# |---|---|
# | Only the latest value of a key | No reducer |
# | A list that nodes add to | `Annotated[list[str], operator.add]` |
# | A conversation | `add_messages`, or inherit from `MessagesState` |
# | Another rule for merging | Your own function of `(current, update)` |
# | To replace, once, a value that has a reducer | `Overwrite(value)` |
# | The simplest schema | `TypedDict`, the usual choice in this course |
# | Defaults, and `state.key` | A dataclass |
# | Values checked before each node | A Pydantic `BaseModel` |
# | To limit what a caller sets or gets back | `input_schema=` and `output_schema=` |

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - The schema lists the keys of the state, and says for each how an update is merged.
# - With no reducer, an update replaces the value. With one, the new value is
#   `reducer(current, update)`, so a node returns only what it adds. `Overwrite` skips the reducer.
# - `add_messages` appends new messages and replaces those whose id it already has.
# - `TypedDict` and dataclass schemas check no types. Pydantic checks what a node is about to read,
#   and not what the last node wrote.
# - Input and output schemas choose which keys go in and which come out. The annotation of a node's
#   `state` chooses which keys the node receives.
#
# ## Next
#
# So far one node has run at a time. In [chapter 3](03-supersteps.ipynb) several run at once, and
# reducers get a second job.

# %% [raw] tags=["teaching"]
# expect = """That a list in the state grows when a node writes to it. An update replaces the value
# unless the key has a reducer, and then even an empty list goes through the reducer."""
# demo = """Move `clear_notes` between the two checks and run the cell: only the parcel's note is
# left, and the assert objects."""
#
# [[slide]]
# title = "By default, an update replaces the value"
# cell = "assert run.result[\"notes\"] == [\"arrived broken\"]"
# code = ["class Ticket", "def check_payment", "def check_parcel", "desk = in_a_row", "run = trace"]
# note = "`in_a_row` connects the nodes one after another, and compiles the graph."
#
# [[slide]]
# title = "A reducer says how to merge an update into a key"
# cell = "class NotedTicket"
# code = ["class NotedTicket", "desk = ", "run = trace"]
#
# [[slide]]
# title = "Your input goes through the reducer too"
# cell = "def keep_highest"
# code = ["def keep_highest", "class RatedTicket", "desk = ", "result = ", "print(result)"]
# note = "`rate_damage` writes 3, and then `rate_delay` writes 2."
#
# [[slide]]
# title = "Adding an empty list clears nothing"
# cell = "def close_ticket"
# code = ["class NotedTicket", "def close_ticket", "desk = ", "result = "]
# note = "Each of the two checks writes one note, as before."
#
# [[slide]]
# title = "Overwrite skips the reducer for one update"
# cell = "def clear_notes"
#
# [[slide]]
# title = "operator.add keeps the original beside the correction"
# cell = "request = HumanMessage"
# code = ["def hide_card", "class ListChat", "request = ", "desk = ", "messages = desk"]
#
# [[slide]]
# title = "add_messages replaces a message by its id"
# cell = "class Chat("
# code = ["class Chat(", "desk = ", "messages = desk"]
#
# [[slide]]
# title = "Nothing checks the types of a TypedDict in a run"
# cell = "class Refund(TypedDict"
#
# [[slide]]
# title = "Pydantic checks before a node, and not after the last"
# cell = "def take_fee"
# code = ["class CheckedRefund", "def take_fee", "desk = ", "result = ", "print(result)"]
# note = """First say what Pydantic mends: with this schema, Bob's refund on the slide before comes
# to 12. `price_checked` multiplies the quantity by the price."""
#
# [[slide]]
# title = "With one schema, a caller can set and read every key"
# cell = "form = {\"amount\""
# code = ["def review", "def answer", "form = ", "result = "]
#
# [[slide]]
# title = "Input and output schemas limit what goes in and out"
# cell = "class ClaimInput"
# code = ["class ClaimInput", "class ClaimOutput", "builder = ", "desk = ", "large = "]
# output = ["look into it"]
