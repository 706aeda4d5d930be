# %% [markdown]
# # Hosting an agent yourself
#
# **You will learn** what has to stand between an agent and the network: what a server opens once,
# what it works out for each request, and how a run outlives the request that began it.
#
# **You need** checkpointers, the support agent of [chapter 8](08-where-data-lives.ipynb)
# and a little `async` and HTTP. Every server on this page runs on your own machine.
#
# **Time:** about 20 minutes for this page, and 70 for its five lessons.
#
# So far only your own code has called the support agent. Now the teahouse wants it on its website,
# where many customers write at once and the server is restarted for every release. A web framework
# can put `invoke` behind an address in a few lines. **What is missing from those few lines?**
#
# ## One route
#
# **FastAPI** is such a framework. A **route** is a function that it calls to answer one kind of
# request: `@app.post("/chat")` means a POST, which sends something in, to the path `/chat`. FastAPI
# fills `question` from the request's **body**, the JSON that the client sent. What the route
# returns, here the whole conversation so far, goes back as JSON.

# %%
from fastapi import FastAPI
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from graphcourse.shop import SupportContext, support_agent


class Question(BaseModel):
    user: str
    thread: str
    text: str


def naive_app() -> FastAPI:
    app, agent = FastAPI(), support_agent(checkpointer=InMemorySaver())

    @app.post("/chat")
    async def chat(question: Question) -> list[tuple[str, str]]:
        result = await agent.ainvoke(
            {"messages": [("user", question.text)]},
            {"configurable": {"thread_id": question.thread}},
            context=SupportContext("teahouse", question.user),
        )
        return [(message.type, message.text) for message in result["messages"]]

    return app


# %% [markdown]
# `serving(app)` starts a real server on a free port, gives its address, and stops it at the end of
# the block.
#
# **Predict:** Alice asks about her order, and then Bob sends a greeting to the same thread. The
# tools refuse to show another customer's order. Can Bob learn Alice's address?

# %%
import httpx

from graphcourse.gateway import serving

ORDER, ADDRESS = "Look up order A1001.", "4 Mill Lane"


def post(url: str, user: str, text: str) -> list[list[str]]:
    body = {"user": user, "thread": "chat-1", "text": text}
    response = httpx.post(f"{url}/chat", json=body, timeout=60, trust_env=False)  # no proxy
    return list(response.raise_for_status().json())


with serving(naive_app()) as url:
    post(url, "alice", ORDER)
    sent_to_bob = post(url, "bob", "Hello.")

results = [text for kind, text in sent_to_bob if kind == "tool"]
print("Bob receives:", results[0])

assert ADDRESS in results[0]

# %% [markdown]
# He can. No tool had to run for him: the address was already in the thread, and nothing says whose
# thread it is. He could as well have written `"user": "alice"`, since the route believes the body.
#
# Now restart the server between two of Alice's messages.

# %%
for text in (ORDER, "Thank you."):
    with serving(naive_app()) as url:
        conversation = post(url, "alice", text)

remembered = [text for kind, text in conversation if kind == "human"]
print("after a restart:", remembered)

assert remembered == ["Thank you."]

# %% [markdown]
# Her first turn has gone. A checkpointer on disk would mend that, but then something has to open it
# and close it. And the route has a deeper fault: the work exists only as a call inside one request.
# It has no id and no record, so nobody can watch it, cancel it or carry it on after a crash.
#
# ## The gateway
#
# A **gateway** is the service that takes on these jobs, so that the graph need not. The course has
# one, in `src/graphcourse/gateway/`. It has one data folder, for its SQLite databases and its file
# of settings, `config.yaml`. (In this chapter, "the config" means those settings, and not the
# second argument of `invoke`.) It serves the support agent as the **assistant** `support`. An
# assistant is a graph with a name, and a **run** is one recorded execution of it on a thread.
#
# The gateway follows the threads and runs of LangGraph's server API, so the official client,
# `langgraph_sdk`, can talk to it. Each customer sends a **key**, a secret that the server gave to
# that customer alone. Here are the same two trials.

# %%
from tempfile import TemporaryDirectory

from langgraph_sdk import get_sync_client

from graphcourse.gateway import create_app, create_key


def ask(url: str, key: str, thread: str, text: str) -> list[dict[str, str]]:
    with get_sync_client(url=url, api_key=key) as client:
        message = {"role": "user", "content": text}
        return list(client.runs.wait(thread, "support", input={"messages": [message]})["messages"])


def new_thread(url: str, key: str) -> str:
    with get_sync_client(url=url, api_key=key) as client:
        return client.threads.create()["thread_id"]


# %% [markdown]
# **Predict:** Bob has a valid key and knows the id of Alice's thread. Which reply would tell him
# least: 403, "forbidden", or 404, "not found"?

# %%
with TemporaryDirectory() as data:
    alice, bob = create_key(data, "alice"), create_key(data, "bob")
    with serving(create_app(data)) as url:
        thread = new_thread(url, alice)
        ask(url, alice, thread, ORDER)
        try:
            ask(url, bob, thread, "Hello.")
            status = 200
        except httpx.HTTPStatusError as refusal:
            status = refusal.response.status_code
    with serving(create_app(data)) as url:  # a new server, on the same folder
        messages = ask(url, alice, thread, "Thank you.")

remembered = [message["content"] for message in messages if message["type"] == "human"]
print("Bob receives:   ", status)
print("after a restart:", remembered)

assert status == 404
assert remembered == [ORDER, "Thank you."]
assert any(ADDRESS in message["content"] for message in messages if message["type"] == "tool")

# %% [markdown]
# He gets 404, so he does not even learn that the thread exists. The key says who is calling, and a
# thread belongs to whoever made it. Alice's conversation has also outlived the server.
#
# ## What happens at start-up
#
# A server's **lifespan** is the code that runs before its first request and after its last. The
# gateway opens there, once, the **resources** that all requests share. It keeps them on
# `app.state`, a plain object that every route can reach.
#
# Four of them are new. The **thread store** records who owns each thread. The **event store** keeps
# a run's **events**, the pieces of output that it streams, and the **stream bridge** passes them to
# the clients that are listening now. The **run manager** accepts runs and carries them out.
#
# Read the picture from the top: an arrow is a call or its answer, and a yellow note is work done in
# one place.

# %%
from graphcourse import sequence

sequence(
    [
        ("server", "start", "lifespan"),
        ("lifespan", "read the start-up config", "config.yaml"),
        ("lifespan", "lock the data folder, open the database", "resources"),
        ("lifespan", "open the stream bridge, checkpointer and store", "resources"),
        ("lifespan", "make the event store and the thread store", "resources"),
        ("lifespan", "build the assistants", "lifespan"),
        ("lifespan", "open, last of all", "run manager"),
        ("run manager", "queue the runs left unfinished", "run manager"),
        ("lifespan", "ready", "server"),
        ("server", "answer requests until told to stop", "server"),
        ("server", "drain: take no new runs, finish or put back the rest", "run manager"),
        ("server", "stop", "lifespan"),
        ("lifespan", "close, in reverse order", "resources"),
    ]
)

# %% [markdown]
# ## What happens in one request
#
# A request opens no resource. FastAPI first calls the route's **dependencies**, small functions
# that fetch what it needs. They find the caller, and pack the shared resources and the present
# config into a `RunContext`. That object is for the server's own code, and is not the
# `runtime.context` that a tool reads. The picture shows a request to stream a run.

# %%
sequence(
    [
        ("client", "POST a run, with a key", "route"),
        ("route", "whose key is this?", "storage"),
        ("route", "RunContext: app.state and config.yaml as it is now", "route"),
        ("route", "submit", "run manager"),
        ("run manager", "check the thread's owner, save the run as pending", "storage"),
        ("run manager", "start", "run's task"),
        ("route", "200, and where to rejoin", "client"),
        ("run's task", "wait for the thread's turn, then graph.astream", "run's task"),
        ("run's task", "save checkpoints and events", "storage"),
        ("run's task", "publish the saved events", "stream bridge"),
        ("stream bridge", "events, through the run manager", "route"),
        ("route", "events", "client"),
        ("run's task", "save how the run ended", "storage"),
        ("run's task", "it is over", "stream bridge"),
        ("stream bridge", "wake up", "route"),
        ("route", "end of the stream", "client"),
    ]
)

# %% [markdown]
# Steps 9 to 12 repeat while the graph works. The graph runs in an `asyncio` task of its own, and
# the route only watches. That is the main difference from `naive_app`.
#
# ## Why config is reloaded and connections are not
#
# Step 3 joins two things of different ages. A limit or a model's name is a plain value. Each
# request can take the latest one, and a run keeps the one that it was given. A connection is in use
# by runs in progress, and their threads are stored behind it. Swapping it would cut those runs off,
# or leave half a conversation in each of two databases. So it stays until the next start, and so do
# the settings that describe it.
#
# Here an operator lowers the limit on a request's size while the server runs.

# %%
from pathlib import Path

with TemporaryDirectory() as data:
    app, config = create_app(data), Path(data, "config.yaml")
    headers = {"x-api-key": create_key(data, "alice")}
    body = {"metadata": {"note": "x" * 2000}}
    with serving(app) as url, httpx.Client(headers=headers, trust_env=False) as http:
        checkpointer = app.state.checkpointer
        before = http.post(f"{url}/threads", json=body).status_code
        config.write_bytes(config.read_bytes().replace(b"body_bytes: 500000", b"body_bytes: 1500"))
        after = http.post(f"{url}/threads", json=body).status_code
        same = app.state.checkpointer is checkpointer

print(f"before the edit: {before}, after it: {after} (too large), same checkpointer: {same}")

assert (before, after, same) == (200, 413, True)

# %% [markdown]
# ## Try it for real
#
# In a terminal, in the course's folder:
#
# ```text
# python start.py serve
# ```
#
# The first start prints a demo key for Alice, only that once. Open `http://127.0.0.1:8000`, give
# the chat page the key, and ask about order A1001. Ctrl-C stops the server. For another key, here
# one that may ask for refunds:
#
# ```text
# python start.py token bob --allow refund
# ```
#
# To serve a graph of your own, save it as `gateway-data/my_graph.py`, in a variable called `graph`.
# Name it under `assistants` in `gateway-data/config.yaml`, and restart, since code is loaded once:
#
# ```yaml
# assistants:
#   mine: my_graph.py:graph
# ```
#
# A client then asks for `"mine"` in place of `"support"`. The gateway supplies the checkpointer and
# the store. Read `docs/gateway.md` before you let other machines reach it.
#
# ## Lessons
#
# 1. [Open once, close in reverse](../runtime-demos/11-gateway/Gateway_Lifespan.ipynb):
#    singletons on `app.state`, and `AsyncExitStack`.
# 2. [From a request to a run](../runtime-demos/11-gateway/Gateway_Dependencies.ipynb):
#    how a route gets its resources, its `RunContext` and its caller.
# 3. [Settings that change](../runtime-demos/11-gateway/Gateway_Freshness.ipynb):
#    three kinds of freshness.
# 4. [A run outlives its request](../runtime-demos/11-gateway/Gateway_Runs.ipynb):
#    two on one thread, streaming and rejoining, approval and cancelling.
# 5. [When the process dies](../runtime-demos/11-gateway/Gateway_Recovery.ipynb):
#    durability modes, draining, and side effects when a server stops.
#
# Do the lessons now, then come back for the table and the questions.
#
# ## Which to use
#
# | You have | Put it in | It lasts |
# |---|---|---|
# | A connection, or the run manager | The lifespan, on `app.state` | Until the server stops |
# | A setting that describes a resource | The start-up config | As long as the resource |
# | A limit, or the model's name | The config that each request reads | Until the next edit |
# | Identity and permissions | A dependency that checks the key | For the request and its run |
# | What a run needs from the server | A frozen `RunContext` | For the run |
# | Work that a client may leave | A saved run, with a task of its own | Beyond the request |
# | The conversation | A checkpointer on disk | Beyond the server |

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - A route round `invoke` does not know who is calling, whose thread it is or what is under way.
# - Open shared resources once, in the lifespan, and close them in reverse order.
# - Take identity from the key, never from the body, and check who owns the thread.
# - Read plain settings for each request. Keep a connection, and the settings that describe it,
#   until the next start.
# - Save a run before it begins and give it a task of its own. A request only watches it.
#
# ## Next
#
# This gateway is one process. [Chapter 12](12-scale.ipynb) shows what goes wrong when you start a
# second, and how many can share the work.

# %% [raw] tags=["teaching"]
# expect = """That tools which check the customer keep a conversation private. What they returned is
# in the thread, so the server must check who owns that too."""
# demo = """In the last example, set the limit to 5000 instead of 1500. The request now fits, so
# both statuses are 200 and the assert fails."""
#
# [[slide]]
# title = "A route round invoke lets Bob read Alice's thread"
# cell = "sent_to_bob = "
# code = ["async def chat", 'post(url, "alice"', "sent_to_bob = "]
# note = "Both messages are posted to the same thread."
#
# [[slide]]
# title = "The gateway hides her thread, and keeps it over a restart"
# cell = "except httpx.HTTPStatusError"
# code = ["alice, bob = ", "thread = new_thread", "ask(url, alice, thread, ORDER", "ask(url, bob"]
#
# [[slide]]
# title = "Each request reads the config, and keeps the connections"
# cell = "same = app.state"
# code = ["checkpointer = app", "before = http", "config.write_bytes", "after = http", "same = app"]
# note = "The body is a little over 2,000 bytes."
