# %% [markdown]
# # Watching a run as it happens
#
# Alice asks where her parcel is. The desk checks with the warehouse and the courier, has a model
# write a note for the staff, and then has it write her reply. `invoke` returns only when all of
# that is over, and until then she looks at an empty window. **How can she see what is happening
# while the graph runs?**
#
# We need to know the texts beforehand, so each model gets its answer from a `script`. That keeps it
# on the offline stand-in, even if you have chosen a real model.

# %%
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from graphcourse import chat_model, draw


class Ticket(TypedDict, total=False):
    order_id: str
    status: str
    note: str
    reply: str


def find_parcel(state: Ticket, runtime: Runtime) -> Ticket:
    runtime.stream_writer("Asking the warehouse...")  # explained under `custom`, below
    runtime.stream_writer("Asking the courier...")
    return {"status": "two days late"}


def write_note(state: Ticket) -> Ticket:
    model = chat_model(script=["Staff only: offer no voucher unless she asks."])
    return {"note": model.invoke(f"Advise the staff: a parcel is {state['status']}.").text}


def write_reply(state: Ticket) -> Ticket:
    model = chat_model(script=["Sorry, Alice, your parcel is two days late."])
    return {"reply": model.invoke(f"Tell Alice that her parcel is {state['status']}.").text}


# %%
builder = StateGraph(Ticket)
builder.add_sequence([find_parcel, write_note, write_reply])
builder.add_edge(START, "find_parcel")
graph = builder.compile()

draw(graph)

# %% [markdown]
# ## `updates`: what each node wrote
#
# `graph.stream` runs the graph as `invoke` does, but hands you **parts** along the way, in a `for`
# loop. The **stream mode** says which kind of part you want.
#
# Pass `version="v2"`, and every part is a dictionary with the mode in `type` and the content in
# `data`. (Its `ns` names the [subgraph](SubgraphDemo.ipynb) it came from, and is empty here.)
# Without `version`, you get an older format whose shape changes with the arguments.

# %%
ticket: Ticket = {"order_id": "A1001"}

parts = []
for part in graph.stream(ticket, stream_mode="updates", version="v2"):
    print(part)
    parts.append(part)

assert parts[0] == {
    "type": "updates",
    "ns": (),
    "data": {"find_parcel": {"status": "two days late"}},
}
assert [list(part["data"]) for part in parts] == [["find_parcel"], ["write_note"], ["write_reply"]]

# %% [markdown]
# One part as each node finishes, holding only what that node wrote.
#
# ## `values`: the whole state
#
# **Predict:** the mode `values` sends the whole state each time it changes. How many parts do our
# three nodes give?

# %%
states = [part["data"] for part in graph.stream(ticket, stream_mode="values", version="v2")]
for state in states:
    print(list(state))

assert len(states) == 4
assert states[0] == ticket
assert list(states[-1]) == ["order_id", "status", "note", "reply"]

# %% [markdown]
# Four, because the input comes first. The last is the final state, which `invoke` would return.
#
# ## `custom`: news from inside a node
#
# Both modes are silent while a node is at work, and that is when Alice is waiting. So `find_parcel`
# calls `runtime.stream_writer`, which sends any value straight to the stream.

# %%
parts = list(graph.stream(ticket, stream_mode=["custom", "values"], version="v2"))
for part in parts[:4]:
    print(f"{part['type']:7}", part["data"])

assert [part["type"] for part in parts[:4]] == ["values", "custom", "custom", "values"]
assert "Asking" not in str(parts[-1]["data"])

# %% [markdown]
# `stream_mode` takes a list, and `type` tells the parts apart. The two lines of progress came
# before the node's result, and they never entered the state.
#
# Do they really arrive while the node is still at work? This node refuses to finish until our loop
# has received its news: `received.wait` holds it up until the loop calls `received.set`.

# %%
import threading

received = threading.Event()


def slow_courier(state: Ticket, runtime: Runtime) -> None:
    runtime.stream_writer("Asking the courier...")
    assert received.wait(timeout=60)
    runtime.stream_writer("Alice saw that while I was still at work.")


slow = StateGraph(Ticket).add_node(slow_courier).add_edge(START, "slow_courier").compile()
for part in slow.stream(ticket, stream_mode="custom", version="v2"):
    print(part["data"])
    received.set()

# %% [markdown]
# ## `messages`: a model's answer, piece by piece
#
# A model writes its answer in small pieces called **tokens**. In this mode each part's `data` is a
# pair: a piece of a message, and metadata about where it came from. The nodes can go on calling
# `model.invoke`, since LangGraph listens in on the model.
#
# **Predict:** `write_note` and `write_reply` each call a model. We put every piece from the mode
# `messages` in Alice's window. What does she read?

# %%
window = []
for part in graph.stream(ticket, stream_mode=["messages", "values"], version="v2"):
    if part["type"] == "messages":
        piece, metadata = part["data"]
        window.append(piece.text)
    else:
        final = part["data"]

print("|".join(text for text in window if text))

assert len(window) > 2
assert "".join(window) == final["note"] + final["reply"]

# %% [markdown]
# The note for the staff, and then her reply. (The bars mark the pieces.) The mode carries *every*
# model call in the graph. Use the metadata to keep only the node that speaks to the customer. With
# the progress lines added, this is the loop for her window.

# %%
window = []
for part in graph.stream(ticket, stream_mode=["custom", "messages"], version="v2"):
    if part["type"] == "custom":
        print(part["data"])
    elif part["type"] == "messages":
        piece, metadata = part["data"]
        if metadata["langgraph_node"] == "write_reply":
            print(piece.text, end="")
            window.append(piece.text)
print()

assert "".join(window).strip()
assert final["note"] not in "".join(window)

# %% [markdown]
# ## `debug`: for you, when something is wrong
#
# This mode reports each **task**, which is one run of one node, twice: when it starts, with its
# input, and when it ends, with its result or error. A task that has started and not ended is where
# your run is stuck.

# %%
events = [part["data"] for part in graph.stream(ticket, stream_mode="debug", version="v2")]
for event in events:
    print(event["step"], f"{event['type']:12}", event["payload"]["name"])

assert [event["type"] for event in events] == ["task", "task_result"] * 3
assert events[0]["payload"]["input"] == ticket
assert events[1]["payload"]["result"] == {"status": "two days late"}

# %% [markdown]
# If a stream gives you nothing at all, check the spelling of the mode. A wrong name is no error.

# %%
parts = list(graph.stream(ticket, stream_mode="update", version="v2"))
print(parts)

assert parts == []

# %% [markdown]
# ## Remember
#
# - `graph.stream(input, stream_mode=[...], version="v2")` yields parts with a `type` and `data`.
#   In async code, use `async for` with `graph.astream`.
# - `updates` gives each node's writes, `values` the whole state, and `debug` each task's start and
#   end. All three show your internal data.
# - `custom` carries what a node passes to `runtime.stream_writer`. Use it for progress.
# - `messages` carries the tokens of every model call. Filter by `langgraph_node` before a customer
#   sees them.
#
# **Try it:** make `write_note` raise a `ValueError`, and run the loop for Alice's window. What has
# she seen by the time the error arrives?

# %% [raw] tags=["teaching"]
# expect = """That `messages` streams only the final reply. It carries every model call in the
# graph, including those that the customer should not see."""
# demo = """Make `write_note` raise a `ValueError`, build the graph again and run the loop for
# Alice's window. She sees both lines of progress before the error arrives."""
#
# [[slide]]
# title = "The updates mode gives each node's writes as it finishes"
# cell = 'stream_mode="updates"'
# code = ["builder.add_sequence", "for part in graph.stream"]
#
# [[slide]]
# title = "The custom mode carries news from inside a node"
# cell = 'stream_mode=["custom", "values"]'
# code = ['stream_writer("Asking the courier', 'return {"status"', "parts = list"]
# note = """The first two lines are the end of `find_parcel`, which reports on the warehouse in the
# same way."""
#
# [[slide]]
# title = "The messages mode carries every model call"
# cell = 'stream_mode=["messages", "values"]'
# code = ["builder.add_sequence", "for part in graph.stream"]
# note = "Both texts are scripted. The bars in the output mark the pieces."
#
# [[slide]]
# title = "Filter by node before the customer sees it"
# cell = 'stream_mode=["custom", "messages"]'
# code = ["for part in graph.stream"]
