# %% [markdown]
# # A run outlives its request
#
# The obvious way to serve a graph is to call it inside the request. But Alice is on a train. She
# sends a second message before the first is answered, and then her phone loses its signal in a
# tunnel. Her refund needs an approval that may take an hour.
# **What should become of the work when requests overlap, break off or end too soon?**
#
# ## Two messages at once
#
# A server handles requests side by side, so both of Alice's messages call `invoke` on her thread. A
# pool of two workers plays the server, and a `Barrier` holds each call inside the node until the
# other is there too.
#
# **Predict:** two calls run at once on Alice's thread, and each sends her an answer. The graph has
# a checkpointer, and a reducer that appends. How many answers does the thread hold afterwards?

# %%
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from operator import add
from threading import Barrier, Lock
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph


class Chat(TypedDict):
    messages: Annotated[list[str], add]


def make_desk(think: Callable[[], object]) -> CompiledStateGraph:
    def answer(state: Chat) -> Chat:
        think()
        return {"messages": [f"Answered: {state['messages'][-1]}"]}

    return StateGraph(Chat).add_node(answer).add_edge(START, "answer").compile(InMemorySaver())


alice = {"configurable": {"thread_id": "alice"}}
questions = ["Where is A1001?", "And A1004?"]

# %%
desk = make_desk(think=Barrier(2, timeout=60).wait)
with ThreadPoolExecutor(2) as pool:
    replies = list(pool.map(lambda text: desk.invoke({"messages": [text]}, alice), questions))

kept = desk.get_state(alice).values["messages"]
answers_kept = [text for text in kept if text.startswith("Answered")]
print("Answers sent to Alice:", len(replies))
print("Answers in the thread:", len(answers_kept))
assert len(replies) == 2 and len(answers_kept) == 1

# %% [markdown]
# One. The other is gone, and nothing raised an error. Each call loaded a checkpoint, added to
# it and saved its own successor. Neither saw the other's answer, and the thread is whichever
# checkpoint came last. A reducer merges writes within one call, and knows nothing of another.
#
# So the calls on a thread must take turns. Give each thread a lock: with one lock for everybody,
# Bob would wait for Alice.

# %%
desk, turns = make_desk(think=lambda: None), {}


def say(thread_id: str, text: str) -> Chat:
    with turns.setdefault(thread_id, Lock()):
        return desk.invoke({"messages": [text]}, {"configurable": {"thread_id": thread_id}})


with ThreadPoolExecutor(2) as pool:
    list(pool.map(say, ["alice", "alice"], questions))

kept = desk.get_state(alice).values["messages"]
print("Messages in the thread:", len(kept))
assert len(kept) == 4 and kept[1::2] == [f"Answered: {text}" for text in kept[::2]]

# %% [markdown]
# ## Give the work an id
#
# That leaves the tunnel. If the work belongs to the request, Alice has nothing to come back to. So
# start it in the background, keep it under an id, and reply with the id. That makes it a run: one
# request creates it, and any later request can ask for its result.

# %%
from concurrent.futures import Future
from threading import Event
from uuid import uuid4

ready, runs = Event(), dict[str, Future]()
desk = make_desk(think=ready.wait)

with ThreadPoolExecutor() as background:
    run_id = str(uuid4())
    runs[run_id] = background.submit(say, "alice", "Where is A1001?")  # the first request
    done_at_reply = runs[run_id].done()
    ready.set()
    result = runs[run_id].result()  # a later request, which has only the id

print("Done when the first request ended:", done_at_reply)
print("Fetched later:", result["messages"][-1])
assert not done_at_reply and len(result["messages"]) == 2

# %% [markdown]
# ## Runs in the gateway
#
# The gateway too makes runs take turns and gives each an id, and it keeps its runs in a database.
# It will serve this graph, from a file that `config.yaml` names. The node reports its progress,
# asks before a refund, and is slow for as long as a file called `hold` exists.

# %%
DESK = """
import asyncio
from operator import add
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt

class Chat(TypedDict):
    messages: Annotated[list[str], add]

async def answer(state: Chat, runtime: Runtime) -> Chat:
    question = state["messages"][-1]
    runtime.stream_writer("Finding the order")
    while Path(__file__).with_name("hold").exists():
        await asyncio.sleep(0.01)
    runtime.stream_writer("Asking the courier")
    runtime.stream_writer("Writing the answer")
    if question.startswith("Refund"):
        return {"messages": ["Refunded." if interrupt(question) == "approve" else "Refused."]}
    return {"messages": [f"Answered: {question}"]}

graph = StateGraph(Chat).add_node(answer).add_edge(START, "answer")
"""
CONFIG = "assistants: {desk: 'desk.py:graph'}\nformat: 1\n"

# %% [markdown]
# You may skip the next cell. `gateway()` starts a real server on this computer. It gives us
# LangGraph's official client with Alice's key, the id of a new thread, and the `hold` file.

# %%
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from langgraph_sdk import get_sync_client
from langgraph_sdk.client import SyncLangGraphClient

from graphcourse.gateway import create_app, create_key, serving


@contextmanager
def gateway() -> Iterator[tuple[SyncLangGraphClient, str, Path]]:
    with TemporaryDirectory() as folder:
        data = Path(folder)
        (data / "desk.py").write_text(DESK)
        (data / "config.yaml").write_text(CONFIG)
        key = create_key(data, "alice")
        with serving(create_app(data)) as url, get_sync_client(url=url, api_key=key) as client:
            yield client, client.threads.create()["thread_id"], data / "hold"


def said(text: str) -> Chat:
    return {"messages": [text]}


# %% [markdown]
# `runs.create` replies at once, and `runs.join` waits for the result. `multitask_strategy` says
# what to do if the thread is busy: `"enqueue"`, the default here, waits its turn, and `"reject"`
# refuses. Alice sends three messages while the desk is held up.

# %%
from langgraph_sdk.errors import ConflictError

from graphcourse import expect_error

with gateway() as (client, thread, hold):
    hold.touch()
    client.runs.create(thread, "desk", input=said("Where is A1001?"))
    second = client.runs.create(thread, "desk", input=said("And A1004?"))
    with expect_error(ConflictError):  # HTTP 409
        client.runs.create(thread, "desk", input=said("Hello?"), multitask_strategy="reject")
    status = client.runs.get(thread, second["run_id"])["status"]
    hold.unlink()
    kept = client.runs.join(thread, second["run_id"])["messages"]

print("The second run was", status)
print(kept)
assert status == "pending"
assert kept == [line for text in questions for line in (text, f"Answered: {text}")]

# %% [markdown]
# Both turns are kept, in order, and the rejected message left no trace. Enqueue suits a chat.
# Reject suits a button that should do nothing while it is already at work.
#
# ## Into the tunnel
#
# `runs.stream` creates a run and sends its events as they happen. The gateway numbers each event
# and stores it before sending it. A client that comes back names the last one it saw, in the
# `Last-Event-ID` header.
#
# **Predict:** Alice's connection closes after the first of three progress reports, and she returns
# only when the run is over. Which reports does she get then?

# %%
with gateway() as (client, thread, hold):
    hold.touch()
    stream = client.runs.stream(thread, "desk", input=said("Where is A1001?"), stream_mode="custom")
    run_id = next(stream).data["run_id"]  # the first event names the run
    before = next(stream)
    stream.close()  # the tunnel

    hold.unlink()
    client.runs.join(thread, run_id)  # let the run end, with nobody reading its events
    after = list(client.runs.join_stream(thread, run_id, last_event_id=before.id))

print(f"before the tunnel: event {before.id}, {before.data}")
for part in after:
    print(f"after the tunnel:  event {part.id}, {part.data}")
assert before.data == "Finding the order"
assert [part.data for part in after] == ["Asking the courier", "Writing the answer"]

# %% [markdown]
# The two that she missed, and not the one that she had. The connection was only a reader of the
# run's events, so closing it stopped nothing.

# %%
from graphcourse import sequence

sequence(
    [
        ("Alice", "runs.stream", "Gateway"),
        ("Gateway", "events 1 and 2", "Alice"),
        ("Alice", "loses the signal", "Alice"),
        ("Gateway", "stores events 3 and 4", "Gateway"),
        ("Alice", "Last-Event-ID: 2", "Gateway"),
        ("Gateway", "events 3 and 4", "Alice"),
    ]
)

# %% [markdown]
# The signal can also fail before the run's id arrives. Alice's phone cannot tell whether the
# message got through, so it sends it again. With the same `Idempotency-Key` header, it gets the
# run that exists already.

# %%
with gateway() as (client, thread, hold):
    request = {"input": said("Where is A1001?"), "headers": {"Idempotency-Key": "message-1"}}
    first, again = (client.runs.create(thread, "desk", **request) for _ in range(2))
    count = len(client.runs.list(thread))

print("Requests: 2, runs:", count)
assert first["run_id"] == again["run_id"] and count == 1

# %% [markdown]
# ## An approval over HTTP
#
# A refund stops at `interrupt`. `runs.wait` creates a run and waits for it. The answer travels in
# `command`, which is `Command(resume=...)` as JSON.
#
# **Predict:** while a refund waits at an `interrupt` for its approval, is its run still running?

# %%
with gateway() as (client, thread, hold):
    paused = client.runs.wait(thread, "desk", input=said("Refund A1001"))
    [run] = client.runs.list(thread)
    statuses = run["status"], client.threads.get(thread)["status"]
    result = client.runs.wait(thread, "desk", command={"resume": "approve"})
    count = len(client.runs.list(thread))

print("To approve:", paused["__interrupt__"][0]["value"])
print(f"Meanwhile the run is {statuses[0]!r} and the thread is {statuses[1]!r}")
print(f"After {count} runs:", result["messages"])
assert statuses == ("success", "interrupted")
assert count == 2 and result["messages"] == ["Refund A1001", "Refunded."]

# %% [markdown]
# No, that run is over. It is the thread that waits, as a checkpoint, so an hour's wait holds no
# connection and no task. The approval is a second run. (Alice approves her own refund here to keep
# the cell short. A real graph must check the permissions of whoever answers.)
#
# ## Stopping on purpose
#
# Since hanging up stops nothing, a Stop button needs a request of its own.

# %%
with gateway() as (client, thread, hold):
    hold.touch()
    stream = client.runs.stream(thread, "desk", input=said("Where is A1001?"), stream_mode="custom")
    run_id = next(stream).data["run_id"]
    next(stream)  # the node has begun
    client.runs.cancel(thread, run_id, wait=True)
    stream.close()
    status = client.runs.get(thread, run_id)["status"]
    kept = client.threads.get_state(thread)["values"]["messages"]

print(status, kept)
assert status == "interrupted" and kept == ["Where is A1001?"]

# %% [markdown]
# A cancelled run has the status `interrupted`, which on a run has nothing to do with `interrupt`.
# Cancelling undoes nothing: the question had been saved, so it stays.
#
# ## Remember
#
# - Two calls at once on one thread can lose a turn with no error. Queue the second, or reject it.
# - A run has an id and outlives its request. Stopping it takes a cancel.
# - Numbered, stored events let a client rejoin from `Last-Event-ID` and miss nothing.
# - An interrupt ends the run. The answer is a new run, with `command`.
#
# **Try it:** in the tunnel cell, leave out `last_event_id`. Which events would Alice see twice?

# %% [raw] tags=["teaching"]
# expect = """That a reducer makes two calls at once on a thread safe. It merges writes within one
# call, so one of the two turns is lost with no error."""
# demo = """Leave out `last_event_id` in the tunnel cell. The stream starts again from its first
# event, so Alice sees "Finding the order" twice, and the assert fails."""
#
# [[slide]]
# title = "Two calls at once on one thread can lose a turn"
# cell = "Barrier(2"
# code = ["class Chat", "questions = ", "replies = list"]
#
# [[slide]]
# title = "The gateway queues a second run, or rejects it"
# cell = 'multitask_strategy="reject"'
# code = ['said("Where is A1001?"))', "second = client", "with expect_error(Conflict"]
#
# [[slide]]
# title = "A client that rejoins gets just the events that it missed"
# cell = "# the tunnel"
# code = [
#     "stream = client",
#     "run_id = next",
#     "before = next",
#     "stream.close",
#     "client.runs.join(",
#     "after = list",
# ]
#
# [[slide]]
# title = "An interrupt ends the run, and it is the thread that waits"
# cell = "paused = client"
# code = ["paused = client", "[run] = ", "statuses = ", "result = client"]
