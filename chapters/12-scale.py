# %% [markdown]
# # Beyond one machine
#
# **You will learn** why a second copy of a server is not enough, how a database and a queue let
# many processes share the work, and when to use LangGraph Server in place of a gateway of your own.
#
# **You need** the gateway of [chapter 11](11-gateway.ipynb). This page needs nothing new. Each
# lesson needs something more installed, and its first cell says what.
#
# **Time:** about 15 minutes for this page, and 30 for its two lessons.
#
# The teahouse's gateway, the server in front of its agent, is one process. While it restarts nobody
# is answered, and during a sale it cannot keep up. The conversations are on disk, where another
# process could read them too. **Why not start a second server on the same data?**
#
# ## A second gateway
#
# Try it: two gateways, one data folder.

# %%
from tempfile import TemporaryDirectory

from graphcourse.gateway import create_app, serving
from graphcourse.gateway.errors import GatewayError

with TemporaryDirectory() as data, serving(create_app(data)):
    try:
        with serving(create_app(data)):
            outcome = "It started."
    except GatewayError as refusal:
        outcome = str(refusal).replace(data, "the folder").partition(". ")[0]

print(outcome)
assert "already using" in outcome

# %% [markdown]
# The gateway refuses. To see what it is guarding against, we build a server that does not. A
# `Server` object stands for one process. It has a lock for each thread, as in chapter 11, and all
# servers share one checkpointer.

# %%
import asyncio
from operator import add
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph


class Chat(TypedDict):
    messages: Annotated[list[str], add]


async def answer(state: Chat) -> Chat:
    return {"messages": [f"Answered: {state['messages'][-1]}"]}


class Server:
    def __init__(self, database: InMemorySaver, locks: dict[str, asyncio.Lock]) -> None:
        self.graph = StateGraph(Chat).add_node(answer).add_edge(START, "answer").compile(database)
        self.locks = locks

    async def say(self, thread: str, text: str) -> None:
        async with self.locks.setdefault(thread, asyncio.Lock()):
            await self.graph.ainvoke({"messages": [text]}, {"configurable": {"thread_id": thread}})


# %% [markdown]
# A **load balancer** spreads requests over the servers. `asyncio.gather` plays it here, by running
# two calls at the same time.
#
# **Predict:** Alice sends two questions at once, and they reach different servers. The servers
# share a checkpointer, and each takes its own lock for her thread. How many of her questions are in
# the conversation afterwards?

# %%
from graphcourse import run_async

QUESTIONS = ["Where is A1001?", "And A1004?"]


async def questions_kept(one: Server, two: Server) -> int:
    await asyncio.gather(one.say("alice", QUESTIONS[0]), two.say("alice", QUESTIONS[1]))
    state = await one.graph.aget_state({"configurable": {"thread_id": "alice"}})
    return sum(text in state.values["messages"] for text in QUESTIONS)


database = InMemorySaver()
kept = run_async(questions_kept(Server(database, locks={}), Server(database, locks={})))

print("Questions kept:", kept)
assert kept == 1

# %% [markdown]
# One. Each server found its own lock free, so both turns began from the same conversation, and the
# last checkpoint to be saved knows nothing of the other turn. Sharing the data is not enough. The
# servers must also share the locks.

# %%
database, locks = InMemorySaver(), {}
kept = run_async(questions_kept(Server(database, locks), Server(database, locks)))

print("Questions kept:", kept)
assert kept == 2

# %% [markdown]
# ## Where the shared lock lives
#
# Two objects can share a dictionary, and two machines cannot. What they can share is a database
# server such as **PostgreSQL**, which they reach over the network. So everything that the one
# process kept to itself moves there, and the gateway splits in two.
#
# An **API process** answers requests. It saves each run, and adds a **job** for it to a **queue**,
# a table of work that is waiting. A **worker** is a process that takes jobs and runs the graph. (It
# has nothing to do with a Send's worker.) The queue gives out one job of a thread at a time, which
# is the shared lock. Below, the queue and the box at the bottom are tables in the same PostgreSQL
# database.

# %%
from graphcourse import diagram

QUEUE = "Queue: a job for each run, locked by thread"
TABLES = "Database: threads, runs, checkpoints, events"
diagram(
    [
        ("Clients", "requests", "Load balancer"),
        ("Load balancer", "to any one", "API processes"),
        ("API processes", "add jobs", QUEUE),
        ("API processes", "save runs, read events", TABLES),
        (QUEUE, "to any one", "Workers"),
        ("Workers", "save checkpoints and events", TABLES),
    ]
)

# %% [markdown]
# No process holds the only copy of a conversation or a run. So you can add API processes when there
# are many clients, add workers when runs wait, and replace either kind one at a time. The database
# is now the part that must stay up.
#
# ## Try it for real
#
# With a PostgreSQL database and the libraries in `requirements-postgres.txt`, change one line of
# `gateway-data/config.yaml`:
#
# ```yaml
# database: postgresql://user@host/name
# ```
#
# Make a key, since those in the SQLite database are not carried over. Then start each part in a
# terminal of its own, and as many workers as you like:
#
# ```text
# python start.py token alice
# python start.py serve
# python start.py worker
# ```
#
# Until a worker is running, runs are accepted and stay `pending`. Every machine needs the same
# config and the same graphs. `docs/deploy.md` has the rest.
#
# ## Lessons
#
# 1. [Workers that share a queue](../runtime-demos/12-scale/Scale_Workers.ipynb):
#    a lock for each thread, a worker that is killed, and one that freezes.
# 2. [LangGraph Server](../runtime-demos/12-scale/Server_LangGraph.ipynb):
#    the same agent on LangChain's own server, with an auth handler and a real `server_info`.
#
# Do the lessons now, then come back for the table and the questions.
#
# ## Which to use
#
# | You have | Use | You look after |
# |---|---|---|
# | A script or a scheduled task, with one caller | `invoke` and a checkpointer | Nothing else |
# | Users, and one machine is enough | The gateway on SQLite | One process and one folder |
# | More runs than one process can do | The gateway on PostgreSQL | The database and the workers |
# | A need to answer during a release | The same, with two API processes | A load balancer too |
# | No wish to maintain a server's code | LangGraph Server | Its auth handler, and its licence |
#
# Take the first row that fits, and move on when a measurement tells you to.

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - A lock in memory covers one process. Two servers that share only their data lose turns.
# - API processes accept runs, workers carry them out, and all that they share is in the database.
# - A queue with a lock for each thread keeps its turns in order across machines.
# - A dead worker's run goes on from its last checkpoint, so a side effect needs an idempotency key.
#   A frozen worker must be fenced first.
# - On LangGraph Server, your auth handlers must keep customers apart. A checked key does not.
#
# ## Next
#
# This is the end of the course. Put the runtime round an agent of your own
# (`docs/agent-runtime.md`) and serve it from the gateway, on SQLite at first. Then choose a real
# model (`docs/models.md`), and measure what this course could only simulate.

# %% [raw] tags=["teaching"]
# expect = """That two servers are safe once they share a database. Each still has its own locks, so
# two turns can start from the same checkpoint and one is lost."""
# demo = """In the cell that shares `locks`, give the second server `{}` instead. The questions kept
# fall from 2 to 1, and only the assert notices."""
#
# [[slide]]
# title = "The gateway refuses to share its data folder"
# cell = "except GatewayError"
# code = ["with TemporaryDirectory"]
#
# [[slide]]
# title = "Two servers with their own locks lose a turn"
# cell = "async def questions_kept"
# code = ["async def say", "await asyncio.gather", "database = InMemory", "kept = run_async"]
#
# [[slide]]
# title = "The servers must share the locks as well as the data"
# cell = "database, locks = "
#
# [[slide]]
# title = "Across machines, a queue is the shared lock"
# cell = "QUEUE = "
# code = []
