# %% [markdown]
# # When a tool goes wrong
#
# Alice wants a courier to collect her teapot. The tool for that takes two steps: it books a slot
# with the courier, then makes a label with an old library that sometimes crashes and sometimes
# hangs. **How do we keep one bad call from taking the desk down, or leaving a job half done?**
#
# ## A tool with nothing round it
#
# Each booking is a file in a temporary folder, which plays the courier's system. All through this
# lesson the model is the stand-in with a script, so its calls are simulated.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langchain.tools import BaseTool, tool

from graphcourse import Call, chat_model, expect_error

courier = TemporaryDirectory()
slots = Path(courier.name)
alice = {"tenant": "teahouse", "user_id": "alice", "permissions": {"returns"}}


def run(action: BaseTool, arguments: dict, *middleware: object, who: dict = alice) -> list:
    """The messages of a turn in which the stand-in calls this tool once."""
    model = chat_model(script=[Call(action.name, arguments)])
    agent = create_agent(model, [action], middleware=middleware)
    question = {"messages": [("user", "Please collect my parcel.")]}
    return agent.invoke(question, {"recursion_limit": 8}, context=who)["messages"]


# %% [markdown]
# **Predict:** the tool books a slot with the courier, and then raises an error while it makes the
# label. Does Alice get a reply, and is the slot still booked?


# %%
@tool
def collect(order_id: str) -> str:
    """Book a courier to collect an order."""
    (slots / order_id).touch()
    raise RuntimeError("label library choked on 4 Mill Lane, Leeds")


with expect_error(RuntimeError, "label library"):
    run(collect, {"order_id": "A1001"})

print("Slot booked:", (slots / "A1001").exists())
assert (slots / "A1001").exists()

# %% [markdown]
# She gets no reply, and a courier will call for a parcel that has no label. A `try` would catch
# this error. A hang is harder, since there is nothing to catch.
#
# ## A timeout on a thread
#
# The obvious timeout runs the work on a thread, and waits only so long for it. (In this lesson a
# thread is one of Python's, not a conversation.) Here the work is stuck until we set `unstuck`,
# which we do after giving up.
#
# **Predict:** we stop waiting for the thread after 0.1 seconds, and tell Alice that the booking
# failed. Can it still happen?

# %%
from threading import Event, Thread

unstuck, booked = Event(), []


def book_slowly() -> None:
    unstuck.wait()
    booked.append("A1001")


worker = Thread(target=book_slowly, daemon=True)
worker.start()
worker.join(timeout=0.1)
print("When we give up:", booked)
assert worker.is_alive() and booked == []

unstuck.set()
worker.join()
print("Later:          ", booked)
assert booked == ["A1001"]

# %% [markdown]
# It can. Python cannot stop a thread. A thread also shares our fate: if a library written in C
# crashes on it, the whole program ends, with every other customer's conversation.
#
# A separate **process** solves both. It can be killed, and it dies alone. `os._exit` plays the
# crash here, since it ends a process at once and no `except` can catch it.

# %%
import subprocess
import sys


def in_a_process(code: str, seconds: float) -> str:
    try:
        process = subprocess.run([sys.executable, "-c", code], timeout=seconds)
    except subprocess.TimeoutExpired:  # run() has killed it
        return "killed"
    return f"exit code {process.returncode}"


hang = in_a_process("import time; time.sleep(600)", seconds=0.5)
crash = in_a_process("import os; os._exit(3)", seconds=60)
print(hang, "|", crash)
assert (hang, crash) == ("killed", "exit code 3")

# %% [markdown]
# ## The tool manager
#
# The reference runtime has both kinds of timeout, as middleware. You give `ToolManager` a
# `ToolPolicy` for each tool, and `isolated=True` runs that tool in a new process. `read_only=True`
# says that the tool changes nothing, so a failure leaves nothing to clear up.

# %%
import time

import psutil

from graphcourse.agent_runtime import ToolManager, ToolPolicy


@tool
def preview_label(order_id: str) -> str:
    """Show the label for an order."""
    time.sleep(600)
    return "a label"


manager = ToolManager({"preview_label": ToolPolicy(read_only=True, isolated=True, timeout=0.5)})
question, call, result, reply = run(preview_label, {"order_id": "A1001"}, manager)
print(result.text)
print("Processes left:", psutil.Process().children())

assert result.status == "error" and reply.type == "ai"
assert psutil.Process().children() == []

# %% [markdown]
# The hang became a result that the model can read, and the turn went on. The price is a new Python
# for each call, which can take seconds, and a tool that works on copies of your variables. Keep it
# for code that may crash or spin. Other tools get their timeout on a thread: 30 seconds by default.
#
# ## A change that is half done
#
# Back to `collect`, which books a slot and then fails. The manager keeps a **ledger**: before a
# tool that changes something starts, it writes the action down as unfinished.

# %%
from graphcourse.agent_runtime import outcome_of

manager = ToolManager()
question, call, result, reply = run(collect, {"order_id": "A1001"}, manager)
left = [(entry["tool"], entry["args"]) for entry in manager.ledger.unfinished()]
print(result.text)
print(reply.text)
print("Unfinished:", left)

assert "RuntimeError" in result.text and "Mill Lane" not in result.text
assert outcome_of(reply) == "handed_over"
assert left == [("collect", {"order_id": "A1001"})]

# %% [markdown]
# The error is captured, and only its kind is passed on, since a message may be private. (To
# say no in words that the model should read, a tool raises `ToolException`.) The manager cannot
# know how far the tool got, so it hands over to a person and does not let the model guess.
#
# We do know how to clear up: cancel the slot. A step that undoes another is a **compensation**.
# This time the library takes its whole process down.

# %%
import os

from langchain.agents.middleware import ToolCallRequest

cancelled = []


@tool
def collect_and_die(order_id: str) -> str:
    """Book a courier to collect an order."""
    (slots / order_id).touch()
    os._exit(3)


def cancel_slot(request: ToolCallRequest) -> None:
    slot = slots / request.tool_call["args"]["order_id"]
    if slot.exists():  # the tool may have died before it booked
        slot.unlink()
        cancelled.append(slot.name)


manager = ToolManager({"collect_and_die": ToolPolicy(isolated=True, compensate=cancel_slot)})
question, call, result, reply = run(collect_and_die, {"order_id": "A1004"}, manager)
print(result.text)
print("Cancelled:", cancelled)

assert cancelled == ["A1004"] and not (slots / "A1004").exists()
assert outcome_of(reply) == "answered" and manager.ledger.unfinished() == []

# %% [markdown]
# The manager compensates only when the tool has certainly stopped. After a timeout on a thread it
# hands over instead: as you saw, that thread could still book the slot after we had cancelled it.
#
# ## What a process does not stop
#
# Look again at that cell. The isolated tool wrote to our folder. It could as well have read our
# keys or used the network. A separate process contains crashes, and is **no security boundary**.
# Code that you do not trust needs a container or a virtual machine.
#
# What protects you from a bad *call* is checking it before it runs. The manager holds the arguments
# strictly to the tool's schema, looks for the
# [permission](../07-runtime/ToolRuntime_Permission.ipynb) in the context, and keeps a **quota**: so
# many calls a minute for each user. Its clock is stopped here, so that the minute never ends.

# %%
ran = []


@tool
def book(order_id: str, parcels: int = 1) -> str:
    """Book a courier to collect an order."""
    ran.append(order_id)
    return f"Booked. Parcels: {parcels}."


policy = ToolPolicy(permission="returns", calls_per_minute=1)
calls = [
    (alice | {"permissions": set()}, {"order_id": "A1001"}),
    (alice, {"order_id": "A1001", "parcel": 2}),
    (alice, {"order_id": "A1001", "parcels": 2}),
    (alice, {"order_id": "A1004"}),
]

# %% [markdown]
# **Predict:** `book` needs the `returns` permission, and allows each user one call a minute. Which
# of the four `calls`, made within one minute, reach the tool?

# %%
ran.clear()
manager = ToolManager({"book": policy}, clock=lambda: 0)
results = [run(book, arguments, manager, who=who)[2].text for who, arguments in calls]
print(*results, sep="\n")

assert ran == ["A1001"] and results[2] == "Booked. Parcels: 2."
assert "permission" in results[0] and "'parcel'" in results[1] and "limit" in results[3]

# %% [markdown]
# Only the third. The two refused calls before it did not use up Alice's quota. The second one is
# easy to miss: without the manager, the misspelt `parcel` is dropped without a word.

# %%
result = run(book, {"order_id": "A1001", "parcel": 2})[2]
print(result.text)
assert result.text == "Booked. Parcels: 1."

# %% [markdown]
# ## Remember
#
# - Check the schema, the permission and the quota before a tool runs.
# - A timeout on a thread only stops the waiting. A process can be killed, and dies alone, but it is
#   no security boundary.
# - A change that fails may be half done. Compensate for it, or record it and tell a person.
#
# **Try it:** make `cancel_slot` raise an error on its first line. What is the outcome of the turn
# now, and what does `manager.ledger.unfinished()` hold?

# %% [raw] tags=["teaching"]
# expect = """That a timeout stops the tool. On a thread it stops only the waiting, and the change
# can still happen afterwards."""
# demo = """Make `cancel_slot` raise an error on its first line, and remove that cell's asserts. The
# turn is handed over, and `manager.ledger.unfinished()` holds the booking."""
#
# [[slide]]
# title = "A tool that crashes leaves no reply and half a change"
# cell = "label library choked"
# code = ["def collect", "run(collect", 'print("Slot']
#
# [[slide]]
# title = "A timeout on a thread stops the waiting, not the work"
# cell = "def book_slowly"
# code = [
#     "def book_slowly",
#     "worker = ",
#     "worker.start",
#     "worker.join(timeout",
#     'print("When',
#     "unstuck.set",
#     "worker.join()",
#     'print("Later',
# ]
#
# [[slide]]
# title = "Once a tool's process has died, its change can be undone"
# cell = "def collect_and_die"
# code = ["def collect_and_die", "manager = "]
# note = """`cancel_slot` deletes the booking if there is one. A process contains a crash, but it is
# no security boundary."""
#
# [[slide]]
# title = "Permission, schema and quota are checked before the tool"
# cell = "ran.clear()"
# code = ["def book(", "policy = ToolPolicy", "calls = ["]
