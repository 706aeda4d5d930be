# %% [markdown]
# # From a request to a run
#
# The desk's server opens its checkpointer in the [lifespan](Gateway_Lifespan.ipynb), and leaves it
# on `app.state`. A run needs that checkpointer, and it needs to know which customer it is working
# for. If every route fetches these for itself, every route must also remember to check them. **How
# does a route get what a run needs, and nothing that it should not trust?**
#
# ## Straight from app.state
#
# This route answers a GET, a request that only reads. It asks whether Alice has a thread: the
# checkpointer's `aget_tuple` gives a thread's latest checkpoint, or `None`. A `TestClient` outside
# a `with` block still delivers requests, so we can send one after the lifespan has ended.
#
# Every reply has a **status code**: 200 means done, 4xx that the request is at fault, and 5xx that
# the server is. FastAPI answers 500 when a route raises an error. (A `TestClient` raises that error
# again, unless it is given `raise_server_exceptions=False`.)
#
# **Predict:** a request comes after the lifespan has ended. Is there still a checkpointer on
# `app.state`? What is the reply's status?

# %%
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.testclient import TestClient
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

ALICE = {"configurable": {"thread_id": "alice"}}


@asynccontextmanager
async def careless(app: FastAPI) -> AsyncIterator[None]:
    async with AsyncSqliteSaver.from_conn_string(":memory:") as app.state.checkpointer:
        yield


app = FastAPI(lifespan=careless)


@app.get("/known")
async def known_directly(request: Request) -> bool:
    return await request.app.state.checkpointer.aget_tuple(ALICE) is not None


with TestClient(app, raise_server_exceptions=False) as client:
    during = client.get("/known").status_code
after = client.get("/known").status_code

print(during, "then", after, "from a closed", type(app.state.checkpointer).__name__)
assert (during, after) == (200, 500) and app.state.checkpointer is not None

# %% [markdown]
# Closing an object does not remove it. The route used a dead connection, and 500 tells the client
# only that something broke. The true answer is **503**, "not available now, try again".
#
# ## One getter for each resource
#
# A **getter** is a dependency that fetches one resource. FastAPI calls it before the route, and
# passes what it returns to the parameter declared as `Annotated[Type, Depends(getter)]`. If the
# getter raises an `HTTPException`, that is the reply, and the route never runs.
#
# All our getters would be alike, so one function makes them. The lifespan does its part too: it
# puts a callback on the stack, which takes the checkpointer away just before it is closed.

# %%
from typing import Annotated, Any

from fastapi import Depends, HTTPException


def _require(attr: str, label: str) -> Callable:
    async def getter(request: Request) -> Any:
        if (resource := getattr(request.app.state, attr, None)) is None:
            raise HTTPException(503, f"{label} is not available.")
        return resource

    return getter


get_checkpointer = _require("checkpointer", "The checkpointer")


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        opening = AsyncSqliteSaver.from_conn_string(":memory:")
        app.state.checkpointer = await stack.enter_async_context(opening)
        stack.callback(setattr, app.state, "checkpointer", None)
        yield


# %% [markdown]
# A dependency can have dependencies. `get_run_context` gathers what a run needs into one
# `RunContext`: here only the checkpointer. A run may outlast its request, so it gets this and not
# the request. It is **frozen**, so no code can swap a part of it halfway through a run.

# %%
from dataclasses import dataclass


@dataclass(frozen=True)
class RunContext:
    checkpointer: Any


async def get_run_context(saver: Annotated[Any, Depends(get_checkpointer)]) -> RunContext:
    return RunContext(saver)


Context = Annotated[RunContext, Depends(get_run_context)]
app = FastAPI(lifespan=lifespan)


@app.get("/known")
async def known(context: Context) -> bool:
    return await context.checkpointer.aget_tuple(ALICE) is not None


client = TestClient(app)
before = client.get("/known")
with client:
    during = client.get("/known")
after = client.get("/known")

print(statuses := [reply.status_code for reply in (before, during, after)], after.json())
assert statuses == [503, 200, 503]

# %% [markdown]
# ## Swap one in a test
#
# `app.dependency_overrides` maps a getter to a replacement, so a test needs no database and no
# lifespan.
#
# **Predict:** `/known` gets the checkpointer through `Depends`, and a new route, `/shortcut`, calls
# the getter itself. With the getter overridden and the server not started, what status does each
# answer?

# %%
from langgraph.checkpoint.memory import InMemorySaver


@app.get("/shortcut")
async def shortcut(request: Request) -> bool:
    checkpointer = await get_checkpointer(request)
    return await checkpointer.aget_tuple(ALICE) is not None


app.dependency_overrides[get_checkpointer] = lambda: InMemorySaver()
statuses = {path: client.get(path).status_code for path in ("/known", "/shortcut")}
app.dependency_overrides.clear()

print(statuses)
assert statuses == {"/known": 200, "/shortcut": 503}

# %% [markdown]
# FastAPI looks for an override only where it sees `Depends`, however deep. A direct call is plain
# Python, and goes to the real thing. So ask for a getter, and never call it.
#
# ## Who is asking?
#
# Beside its body, a request has named values called **headers**. The customer's key travels in the
# header `x-api-key`, which `Header()` passes to the parameter `x_api_key`. `get_user` turns the key
# into a name, or answers 401, "I do not know you".
#
# The graph reads the name from its runtime context. (Its schema is a plain `dict`, which takes any
# key.) Clients may add to that context through the body, to choose a language for example.
#
# **Predict:** Bob sends his own key, and `{"user_id": "alice"}` as the body. `/careless` builds the
# context as `{"user_id": user, **body}`, and `/careful` as `{**body, "user_id": user}`. Whose
# orders does each show?

# %%
from fastapi import Header
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime


def orders(state: dict, runtime: Runtime) -> dict:
    return {"orders of": runtime.context["user_id"]}


graph = StateGraph(dict).add_node(orders).add_edge(START, "orders").compile()
app, KEYS = FastAPI(), {"bobs-secret": "bob"}


async def get_user(x_api_key: Annotated[str, Header()] = "") -> str:
    if x_api_key not in KEYS:
        raise HTTPException(401, "Send a key.")
    return KEYS[x_api_key]


@app.post("/careless")
async def body_wins(body: dict, user: Annotated[str, Depends(get_user)]) -> dict:
    return await graph.ainvoke({}, context={"user_id": user, **body})


@app.post("/careful")
async def key_wins(body: dict, user: Annotated[str, Depends(get_user)]) -> dict:
    return await graph.ainvoke({}, context={**body, "user_id": user})


bob = TestClient(app, headers={"x-api-key": "bobs-secret"})
seen = {
    path: bob.post(path, json={"user_id": "alice"}).json() for path in ("/careless", "/careful")
}
print(seen)
assert seen == {"/careless": {"orders of": "alice"}, "/careful": {"orders of": "bob"}}

# %% [markdown]
# Both routes checked the key, and one still let Bob be Alice. Anybody can write anything in a body,
# so the user, the tenant and the permissions come from the key alone.
#
# ## The same in the gateway
#
# The gateway's getters come from the same `_require`. Its `RunContext` holds four resources and two
# pieces of config. The user travels beside it.

# %%
from graphcourse import diagram

diagram(
    [
        ("request", "app.state", "getters, or 503"),
        ("request", "key", "get_user, or 401"),
        ("getters, or 503", "", "frozen RunContext"),
        ("get_user, or 401", "", "User"),
        ("frozen RunContext", "resources", "run"),
        ("User", "identity", "run"),
    ]
)

# %% [markdown]
# We have it serve a graph of our own, which reports who it thinks is asking. A node finds the user
# in `runtime.context`, and in `runtime.server_info`, which LangGraph fills from what the server
# tells it. Bob claims to be Alice of the teahouse, and gives himself the right to refund. After
# shutdown we also try `/ready`, the gateway's route for "can you take a run?".

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

from graphcourse.gateway import create_app, create_key

WHO = """
from langgraph.graph import START, StateGraph

def who(state, runtime):
    context = runtime.context | {"permissions": sorted(runtime.context["permissions"])}
    return {"context": context, "server_info": runtime.server_info.user.identity}

graph = StateGraph(dict).add_node(who).add_edge(START, "who")
"""
claims = {"user_id": "alice", "tenant": "teahouse", "permissions": ["refund"], "language": "fr"}

with TemporaryDirectory() as data:
    Path(data, "who.py").write_text(WHO)
    Path(data, "config.yaml").write_text("assistants:\n  who: who.py:graph\nformat: 1\n")
    key = create_key(data, "bob", tenant="bikeshop")
    with TestClient(create_app(data), headers={"x-api-key": key}) as bob:
        thread = bob.post("/threads", json={}).json()["thread_id"]
        body = {"assistant_id": "who", "input": {}, "context": claims}
        seen = bob.post(f"/threads/{thread}/runs/wait", json=body).json()
    stopped = bob.get("/ready")

print(seen)
print("After shutdown:", stopped.status_code, stopped.json())
assert seen["context"] == claims | {"user_id": "bob", "tenant": "bikeshop", "permissions": []}
assert seen["server_info"] == "bob" and stopped.status_code == 503

# %% [markdown]
# Only his choice of language got through.
#
# ## Remember
#
# - A request reaches a run through getters and one frozen `RunContext`.
# - Answer 503 for a resource that is missing, and clear it from `app.state` before closing it.
# - `dependency_overrides` works through `Depends`. A direct call bypasses it.
# - Identity comes from the key, never from the body.
#
# **Try it:** delete the `stack.callback` line from `lifespan`, and run that cell and the next.
# Which of the three requests goes wrong, and why does the getter not stop it?

# %% [raw] tags=["teaching"]
# expect = """That a route which checks the key is safe. If the body can overwrite the context, a
# caller with a valid key can be anybody."""
# demo = """Delete the `stack.callback` line from `lifespan`, and run that cell and the next. The
# request after shutdown raises an error instead of getting 503, since the closed checkpointer is
# still there."""
#
# [[slide]]
# title = "A closed checkpointer is still there, and gives a 500"
# cell = "def careless"
# code = ["def careless", "def known_directly"]
#
# [[slide]]
# title = "A getter answers 503 before the start and after the end"
# cell = "class RunContext"
# code = ["def _require", "get_checkpointer = ", "stack.callback"]
# note = """The three requests come before start-up, while serving and after shutdown. The
# lifespan's callback takes the checkpointer away before it is closed."""
#
# [[slide]]
# title = "An override works through Depends, not on a direct call"
# cell = "def shortcut"
# code = ["def get_run_context", "def shortcut", "app.dependency_overrides[get"]
# note = "`/known` gets its checkpointer through `get_run_context`."
#
# [[slide]]
# title = "Identity comes from the key, never from the body"
# cell = "def body_wins"
# code = ["def body_wins", "def key_wins"]
