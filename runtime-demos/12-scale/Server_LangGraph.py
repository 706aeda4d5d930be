# %% [markdown]
# # The same agent on LangGraph Server
#
# The shop serves its agent from a gateway whose code it must maintain itself. LangChain makes a
# server for the same job, **LangGraph Server**, and the gateway speaks a part of its API, so the
# shop could move and keep its client code. But the gateway did one thing without being asked: it
# took the customer's name [from the key](../11-gateway/Gateway_Dependencies.ipynb). **On a server
# that we did not write, who decides whose orders a run may see?**
#
# The server needs libraries of its own, which `require` installs in a separate environment. So the
# first run needs the network once, and may take a few minutes. It needs no account.

# %%
from graphcourse import require

require("langgraph-server")

# %% [markdown]
# ## A project, not an app
#
# We write no routes and no lifespan. The command `langgraph dev` reads `langgraph.json`, which
# names the graphs to serve and the code that checks keys. The course has such a project ready.

# %%
import json
from importlib.resources import files

project = files("graphcourse.course.langgraph_project")
settings = json.loads((project / "langgraph.json").read_text())

print("graphs:", settings["graphs"])
print("auth:", settings["auth"]["path"], end="\n\n")
print((project / "graph.py").read_text())

# %% [markdown]
# You may skip the next cell. This lesson's own `serving` runs `langgraph dev` on a copy of that
# project, with an `auth.py` of our own in place of the project's, and stops it afterwards. Each
# start takes some seconds. `look_up` asks about order A1001 in a new thread, and gives the tool's
# result. The model in this server is always the stand-in.

# %%
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langgraph_sdk import get_sync_client
from langgraph_sdk.client import SyncLangGraphClient

from graphcourse import langgraph_server


@contextmanager
def serving(auth: str, **graphs: str) -> Iterator[Any]:
    with TemporaryDirectory() as folder:
        for name, source in {"auth": auth, **graphs}.items():
            Path(folder, f"{name}.py").write_text(source)
        named = {name: f"{folder}/{name}.py:graph" for name in graphs}
        with langgraph_server(auth=f"{folder}/auth.py:auth", graphs=named) as server:
            yield server


def client_for(server: Any, user: str, **options: Any) -> SyncLangGraphClient:
    return get_sync_client(url=server.url, api_key=server.key(user, **options))


def look_up(client: SyncLangGraphClient, context: dict | None = None) -> str:
    thread = client.threads.create()["thread_id"]
    asked = {"messages": [{"role": "user", "content": "Where is A1001?"}]}
    values = client.runs.wait(thread, "support", input=asked, context=context)
    return next(m["content"] for m in values["messages"] if m["type"] == "tool")


# %% [markdown]
# ## Check the key
#
# The server calls the function marked `@auth.authenticate` with each request. `user_of` is the
# project's own: it looks up the key, and gives the user's identity, tenant and permissions, or
# answers 401.
#
# The agent needs a `SupportContext` on every run, and a client can send one as `context`.
#
# **Predict:** the server checks keys and nothing else. Bob sends his own key with a context that
# names Alice, and asks for A1001, her teapot. What does the tool find? And can he list her thread?

# %%
KEYS_ONLY = """
from langgraph_sdk import Auth
from graphcourse.course.langgraph_project.keys import user_of

auth = Auth()

@auth.authenticate
async def authenticate(headers):
    return user_of(headers.get(b"x-api-key", b""))
"""
AS_ALICE = {"tenant": "teahouse", "user_id": "alice", "permissions": ["refund"]}

with serving(KEYS_ONLY) as server:
    alice, bob = client_for(server, "alice"), client_for(server, "bob")
    alice.threads.create()
    listed = len(bob.threads.search())
    found = look_up(bob, AS_ALICE)

print("Bob finds:", found)
print("Alice's threads that Bob can list:", listed)
assert "teapot" in found and listed == 1

# %% [markdown]
# Bob has her order and her thread. The server knew that he was Bob, but it cannot know that
# `user_id` in our context means "who is asking". It passed the body on.
#
# ## Say what a user may do
#
# An **auth handler** is a function that the server calls before it acts. It gets the user in `ctx`,
# and what is about to be done in `value`, which it may change. It returns `False` to refuse, or a
# **filter**: metadata that a thread must have for this user to reach it.
#
# The decorator says which requests a handler is for. Our first refuses everything. The other three
# allow reading assistants, give each user their own threads, and replace a new run's context. Only
# the most specific handler runs, so `run_as_the_user` must return the filter too.

# %%
HANDLERS = """
@auth.on
async def refuse(ctx, value):
    return False

@auth.on.assistants.read
async def see_assistants(ctx, value):
    return True

@auth.on.threads
async def own_threads(ctx, value):
    owner = {"tenant": ctx.user["tenant"], "owner": ctx.user.identity}
    value.setdefault("metadata", {}).update(owner)
    return owner

@auth.on.threads.create_run
async def run_as_the_user(ctx, value):
    value["kwargs"]["context"] = {
        "tenant": ctx.user["tenant"],
        "user_id": ctx.user.identity,
        "permissions": list(ctx.permissions),
    }
    return await own_threads(ctx, value)
"""

# %% [markdown]
# **Predict:** handlers now filter the threads, and set each run's context from the key. Bob asks
# for A1001 with a context that names Alice, and Alice asks with no context. What does each find?
# The bikeshop has an Alice too: can she list the threads of the teahouse's Alice?

# %%
from langgraph_sdk.errors import PermissionDeniedError

from graphcourse import expect_error

with serving(KEYS_ONLY + HANDLERS) as server:
    alice, bob = client_for(server, "alice"), client_for(server, "bob")
    namesake = client_for(server, "alice", tenant="bikeshop")
    hers = look_up(alice)
    counts = [len(client.threads.search()) for client in (alice, bob, namesake)]
    his = look_up(bob, AS_ALICE)
    with expect_error(PermissionDeniedError):
        bob.store.search_items([])

print("Alice finds:", hers)
print("Bob finds:", his)
print("Threads listed by Alice, Bob and the other Alice:", counts)
assert "teapot" in hers and "no order A1001" in his and counts == [1, 0, 0]

# %% [markdown]
# The key now decides. The error is Bob trying to search the store, where customers' preferences are
# kept. The server has routes for it that we never wrote, and `refuse` closes them.
#
# These four are not enough for a real shop. The project's own `auth.py`, in
# `src/graphcourse/course/langgraph_project/`, also refuses edits to a thread and any command with a
# `goto` or an `update`, since those could step over an approval.
#
# ## What a node is told
#
# In [chapter 7](../07-runtime/ToolRuntime_ServerInfo.ipynb) we imitated `runtime.server_info`. Here
# the server fills it in. We go back to `KEYS_ONLY`, and the `None` below asks for a run with no
# thread.
#
# **Predict:** with no handlers, Bob's claim to be Alice reaches the run's context. Does it also
# reach `server_info`?

# %%
WHO = """
from langgraph.graph import START, StateGraph

def who(state, runtime):
    info = runtime.server_info
    return {
        "graph": info.graph_id,
        "context": runtime.context["user_id"],
        "server_info": info.user.identity,
    }

graph = StateGraph(dict).add_node(who).add_edge(START, "who").compile()
"""

with serving(KEYS_ONLY, who=WHO) as server:
    seen = client_for(server, "bob").runs.wait(None, "who", input={}, context=AS_ALICE)

print(seen)
assert seen == {"graph": "who", "context": "alice", "server_info": "bob"}

# %% [markdown]
# No. A graph that only ever runs on a server can read its user there. Ours also runs without one,
# so it reads the context, and the handler has to make that true.
#
# ## Which to use
#
# | | Our gateway | LangGraph Server |
# |---|---|---|
# | Licence | MIT | Elastic License 2.0: not open source |
# | On your machine | SQLite | `langgraph dev`: mostly in memory, for development |
# | In production | PostgreSQL | If you host it: PostgreSQL, Redis and a licence key |
# | Who is asking | Always from the key | What your auth handlers say |
# | API | Threads, runs, streams | Also scheduled runs, runs without a thread, editing state |
# | Pick it when | You must own every line | You need more, or would rather not maintain a server |
#
# `docs/gateway-api.md` lists the differences that a client can see.
#
# ## Remember
#
# - LangGraph Server serves the same graph to the same client, and supplies checkpointer and store.
# - Checking a key tells the server who is asking. Only auth handlers limit what they can do.
# - `context` is from the body unless a handler replaces it. `server_info.user` is from the key.
# - Refuse everything first, then allow what customers need.
#
# **Try it:** remove `"tenant": ctx.user["tenant"]` from `owner` in `own_threads`, and run that cell
# and the next. Which count changes?

# %% [raw] tags=["teaching"]
# expect = """That checking the key keeps customers apart. It only tells the server who is asking.
# Without auth handlers, Bob can list Alice's threads and send a context that names her."""
# demo = """Remove `"tenant": ctx.user["tenant"]` from `owner` in `own_threads`, and run that cell
# and the next. The bikeshop's Alice now lists the other Alice's thread, and the assert fails."""
#
# [[slide]]
# title = "You name a graph, and the server supplies the rest"
# cell = "project = files"
# code = []
# note = "The first two lines are from `langgraph.json`, and the rest is `graph.py`."
#
# [[slide]]
# title = "A checked key does not stop Bob from claiming to be Alice"
# cell = "KEYS_ONLY = "
# code = ["KEYS_ONLY = ", "AS_ALICE = ", "listed = ", "found = "]
#
# [[slide]]
# title = "With auth handlers, the key decides the context and the threads"
# cell = "namesake = "
# code = ["with serving(KEYS_ONLY + H"]
# note = """`HANDLERS` refuses everything by default, filters threads by tenant and owner, and
# replaces each run's context with the user of the key. Show it in the notebook: it is too long for
# a slide."""
#
# [[slide]]
# title = "`context` is from the body, and `server_info` is from the key"
# cell = "WHO = "
# code = ["AS_ALICE = ", "with serving(KEYS_ONLY, who"]
# note = """The graph `who` returns `runtime.context["user_id"]` and
# `runtime.server_info.user.identity`."""
#
# [[slide]]
# title = "Our gateway and LangGraph Server suit different needs"
# cell = "| | Our gateway |"
