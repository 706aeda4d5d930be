# %% [markdown]
# # Open once, close in reverse
#
# A script opens its checkpointer, does its work and ends. On the shop's website the desk is a
# server, which keeps running and answers one request after another. Its graph still needs a
# checkpointer.
# **Who opens that checkpointer, and who closes it?**
#
# ## A first server
#
# The graph is a small one, which counts the messages of a conversation.

# %%
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph


def count(state: MessagesState) -> dict:
    heard = sum(message.type == "human" for message in state["messages"])
    return {"messages": [("ai", f"That is message {heard}.")]}


builder = StateGraph(MessagesState).add_node(count).add_edge(START, "count")


async def answer(checkpointer: object, thread: str) -> str:
    graph = builder.compile(checkpointer=checkpointer)
    config = {"configurable": {"thread_id": thread}}
    result = await graph.ainvoke({"messages": [("user", "Hello?")]}, config)
    return result["messages"][-1].text


# %% [markdown]
# `answer` is `async`, so that the server can attend to other customers whenever it has to `await`.
#
# In the route's path, `{thread}` fills the parameter of that name: a POST to `/chat/alice` gives
# `thread="alice"`. FastAPI's `TestClient` plays the customer, without a network.
#
# **Predict:** the graph counts a conversation's messages. Alice writes twice on one thread. What is
# the second reply?

# %%
from fastapi import FastAPI, Request
from fastapi.testclient import TestClient

app = FastAPI()


@app.post("/chat/{thread}")
async def forgetful_chat(thread: str) -> str:
    return await answer(InMemorySaver(), thread)


with TestClient(app) as client:
    replies = [client.post("/chat/alice").json() for _ in range(2)]

print(replies)
assert replies == ["That is message 1.", "That is message 1."]

# %% [markdown]
# Each request made a checkpointer of its own, and threw it away. One on a database would remember,
# but every request would pay for a new connection. We want a **singleton**: one object that all
# requests share for as long as the server runs.
#
# ## The lifespan
#
# You know `with open(...)`, which closes the file however the block ends. An **async context
# manager** is the same for things that must `await` to open or close, and is used with
# `async with`. `@asynccontextmanager` makes one from a function: the part before `yield` opens,
# and the part after it closes. An error in the block is raised at the `yield`, so closing that
# must always happen belongs in a `with` or a `finally`.
#
# FastAPI takes one as its lifespan. It runs up to the `yield` before the first request, and on from
# there at shutdown. A route that asks for the `Request` finds `app.state` through it.

# %%
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with AsyncSqliteSaver.from_conn_string(":memory:") as checkpointer:
        app.state.checkpointer = checkpointer
        yield  # the server's whole life passes here


app = FastAPI(lifespan=lifespan)


@app.post("/chat/{thread}")
async def chat(thread: str, request: Request) -> str:
    return await answer(request.app.state.checkpointer, thread)


with TestClient(app) as client:  # `with` starts the server, and stops it at the end
    replies = [client.post("/chat/alice").json() for _ in range(2)]

print(replies)
assert replies == ["That is message 1.", "That is message 2."]

# %% [markdown]
# ## When the start fails
#
# A real server opens several such resources. `Resource` stands in for one, and notes in `log`
# when it is opened and closed.

# %%
log: list[str] = []


class Resource:
    def __init__(self, name: str, broken: bool = False) -> None:
        self.name, self.broken = name, broken

    async def __aenter__(self) -> None:  # `async with` calls this on the way in
        if self.broken:
            raise ConnectionError(f"The {self.name} does not answer.")
        log.append(f"open {self.name}")

    async def __aexit__(self, *error: object) -> None:  # and this on the way out
        log.append(f"close {self.name}")


# %% [markdown]
# The next lifespan calls those two methods by hand.
#
# **Predict:** a lifespan opens a checkpointer, then a store, and closes both after its `yield`. The
# store fails to open. What has been opened and closed when the start has failed?

# %%
from graphcourse import expect_error


@asynccontextmanager
async def by_hand(app: FastAPI) -> AsyncIterator[None]:
    checkpointer, store = Resource("checkpointer"), Resource("store", broken=True)
    await checkpointer.__aenter__()
    await store.__aenter__()
    yield
    await store.__aexit__()
    await checkpointer.__aexit__()


log.clear()
with expect_error(ConnectionError), TestClient(FastAPI(lifespan=by_hand)):
    pass
print(log)
assert log == ["open checkpointer"]

# %% [markdown]
# The checkpointer was never closed. A connection left like that can hold a lock, or keep the
# process from ending. An `AsyncExitStack` remembers each thing that it has entered. When its block
# ends, for whatever reason, it closes them, the last one first.

# %%
from contextlib import AsyncExitStack


def start_and_stop(*resources: object) -> None:
    @asynccontextmanager
    async def stacked(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for each in resources:
                await stack.enter_async_context(each)
            yield

    log.clear()
    with TestClient(FastAPI(lifespan=stacked)):
        pass


with expect_error(ConnectionError):
    start_and_stop(Resource("checkpointer"), Resource("store", broken=True))
print(log)
assert log == ["open checkpointer", "close checkpointer"]

# %% [markdown]
# ## The order of opening
#
# At shutdown a run manager lets the runs in progress finish, and a run that finishes saves a
# checkpoint. Ours only pretends to.
#
# **Predict:** the run manager saves its last run as it closes. On an exit stack, must it open
# before the checkpointer, or after it?


# %%
@asynccontextmanager
async def run_manager() -> AsyncIterator[None]:
    yield
    log.append("LOSE last run" if "close checkpointer" in log else "save last run")


start_and_stop(run_manager(), Resource("checkpointer"))
print("Manager first:", log)
assert log[1:] == ["close checkpointer", "LOSE last run"]

start_and_stop(Resource("checkpointer"), run_manager())
print("Manager last: ", log)
assert log[1:] == ["save last run", "close checkpointer"]

# %% [markdown]
# What opens last closes first, while all that it needs is still there. So open a thing after
# everything that it uses.
#
# ## The same in the gateway
#
# The gateway's lifespan, `langgraph_runtime` in `src/graphcourse/gateway/lifespan.py`, is one exit
# stack. It locks the data folder and opens its own database. Then it opens the six resources of
# [the chapter's first picture](../../chapters/11-gateway.ipynb), in the order of `SIX` below.
#
# We name a faulty assistant in the config file, which must always end with `format: 1`. Assistants
# are loaded just before the run manager opens, so this start fails with five of the six open. Then
# we start again. If the failed start had kept its lock, this second one would be refused.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

from graphcourse.gateway import GatewayError, create_app

SIX = ["stream_bridge", "checkpointer", "store", "event_store", "thread_store", "run_manager"]


def available(app: FastAPI) -> list[str]:
    return [name for name in SIX if getattr(app.state, name, None) is not None]


with TemporaryDirectory() as data:
    gateway, config_file = create_app(data), Path(data, "config.yaml")
    config_file.write_text("assistants: {mine: nonsense}\nformat: 1\n")
    with expect_error(GatewayError, "assistant mine"), TestClient(gateway):
        pass
    after_failure = available(gateway)

    config_file.write_text("format: 1\n")
    with TestClient(gateway):
        while_serving = available(gateway)

print("After the failed start:", after_failure)
print("While serving:", *while_serving)
print("After shutdown:", available(gateway))
assert while_serving == SIX and after_failure == available(gateway) == []

# %% [markdown]
# ## Remember
#
# - Open what all requests share once, in the lifespan, and put it on `app.state`.
# - An `AsyncExitStack` closes whatever was opened, in reverse, also after a failed start.
# - Open a thing after everything that it uses. The run manager is last, so it stops first.
#
# **Try it:** in the cell that first calls `start_and_stop`, put `Resource("bridge")` before the
# checkpointer and `Resource("manager")` after the store. Write down the new `log`, correct the
# assert to match, and run it.

# %% [raw] tags=["teaching"]
# expect = """That the code after `yield` always runs. If the start fails it is never reached, and
# what was opened stays open unless a `with` or an exit stack closes it."""
# demo = """In the first call of `start_and_stop`, put `Resource("bridge")` first and
# `Resource("manager")` last. The bridge and the checkpointer open and close in reverse, the manager
# never opens, and the assert fails."""
#
# [[slide]]
# title = "A checkpointer made in the route forgets every request"
# cell = "def forgetful_chat"
# code = ["def count", "def forgetful_chat"]
#
# [[slide]]
# title = "The lifespan opens one checkpointer for all requests"
# cell = "async def lifespan"
# code = ["async def lifespan", "app = FastAPI", "async def chat"]
#
# [[slide]]
# title = "A failed start never reaches the closing code"
# cell = "def by_hand"
# code = ["def by_hand"]
#
# [[slide]]
# title = "An exit stack closes in reverse, so the manager opens last"
# cell = "def run_manager"
# code = ["async with AsyncExitStack", "start_and_stop(run_manager", "start_and_stop(Resource"]
