# %% [markdown]
# # Workers that share a queue
#
# On the first day of the sale one process cannot keep up, so the teahouse starts a second. Alice's
# two messages now reach different processes, and one of them may die half-way through Bob's refund.
# **What keeps her turns in order, and who finishes his refund?**
#
# This lesson needs PostgreSQL. The first cell installs its Python libraries, or says what is
# missing. You need not set up a database: `postgres_server()` starts a throw-away one on your
# machine, and deletes it at the end of the block.

# %%
from graphcourse import require

require("postgres")

# %% [markdown]
# You may skip the next cell. `run_with_psycopg` is like `run_async`, but set up so that psycopg,
# the library that talks to PostgreSQL, also works on Windows.

# %%
import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def run_with_psycopg(work: Coroutine[Any, Any, Any]) -> Any:
    def run() -> Any:
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            return runner.run(work)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


# %% [markdown]
# ## A queue with a lock for each thread
#
# [The chapter](../../chapters/12-scale.ipynb) showed that the lock must be where every process can
# see it. **Procrastinate** is a library that keeps a queue of jobs in a PostgreSQL table. A job is
# a saved call of a function, and to **defer** one is to add it to the queue. A job may name a
# `lock`: it then waits for the earlier jobs with the same one.
#
# Below, each job calls `turn`. The last five lines defer three jobs and start two workers. The
# workers share this process, to keep the cell short, but each has its own connections and sees the
# queue only through the database.

# %%
import logging
from contextlib import suppress

from procrastinate import App, PsycopgConnector

# It warns that other processes could not import an App from a notebook. Here none needs to.
logging.getLogger("procrastinate.blueprints").setLevel(logging.ERROR)


async def order_of_finishing(url: str, locks: list[str | None]) -> list[str]:
    finished, bob_is_done = [], asyncio.Event()

    async def turn(text: str) -> None:
        if text == "Alice 1":
            with suppress(TimeoutError):
                await asyncio.wait_for(bob_is_done.wait(), 20)
        finished.append(text)
        if text == "Bob 1":
            bob_is_done.set()

    async def worker() -> None:
        async with App(connector=PsycopgConnector(conninfo=url)).open_async() as app:
            app.task(name="turn")(turn)
            await app.run_worker_async(wait=False, install_signal_handlers=False)

    async with App(connector=PsycopgConnector(conninfo=url)).open_async() as queue:
        for text, lock in zip(["Alice 1", "Alice 2", "Bob 1"], locks, strict=True):
            await queue.configure_task("turn", lock=lock).defer_async(text=text)
    await asyncio.gather(worker(), worker())  # wait=False: each stops when it finds no job
    return finished


# %% [markdown]
# **Predict:** the queue holds Alice 1, Alice 2 and Bob 1, and two workers take them. Alice 1 is
# slow: it lasts until Bob 1 is over, or 20 seconds at most. In which order do they finish with no
# locks? And with the thread as the lock?

# %%
import psycopg
from procrastinate.schema import SchemaManager

from graphcourse import postgres_server

with postgres_server() as pg:
    with psycopg.connect(pg.url) as connection:
        connection.execute(SchemaManager.get_schema())  # makes the queue's tables
    unlocked = run_with_psycopg(order_of_finishing(pg.url, [None, None, None]))
    locked = run_with_psycopg(order_of_finishing(pg.url, ["alice", "alice", "bob"]))

print("No locks:        ", unlocked)
print("Locked by thread:", locked)
assert unlocked == ["Alice 2", "Bob 1", "Alice 1"]
assert locked == ["Bob 1", "Alice 1", "Alice 2"]

# %% [markdown]
# A queue alone did not help: the free worker took Alice's second turn while her first was running.
# With the lock it passed over that job and served Bob. Her turns keep their order, and nobody else
# waits for them.
#
# ## The gateway, with two workers
#
# The gateway works in this way once `database` in `config.yaml` is a PostgreSQL address. Its server
# then only accepts runs, and defers one job for each, locked by thread. Any number of workers carry
# them out.
#
# Here is Bob's refund from [chapter 11](../11-gateway/Gateway_Recovery.ipynb). Each node notes its
# name and its process in a log. The first time that `pay` runs it hangs, which gives us time to
# kill its worker.

# %%
REFUND = """
import os, pathlib, time
from operator import add
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

log = pathlib.Path(__file__).with_name("steps.log")

class Refund(TypedDict):
    done: Annotated[list[str], add]

def step(name: str) -> tuple:
    def node(state: Refund) -> Refund:
        with log.open("a") as file:
            print(os.environ["PROCESS_NAME"], name, file=file)
        if name == "pay" and log.read_text().count("pay") == 1:
            time.sleep(600)
        return {"done": [name]}
    return name, node

steps = [step(name) for name in ("check", "approve", "pay", "notify")]
graph = StateGraph(Refund).add_sequence(steps).add_edge(START, "check")
"""
CONFIG = """
database: {url}
assistants:
  refund: refund.py:graph
format: 1
"""

# %% [markdown]
# You may skip the next cell. `process` runs Python in a child process, and kills it however the
# block ends. `until` waits for a text to appear in a file.

# %%
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory


@contextmanager
def process(folder: Path, name: str, *arguments: str) -> Iterator[Popen]:
    command, env = [sys.executable, "-u", *arguments], os.environ | {"PROCESS_NAME": name}
    with (
        (folder / f"{name}.out").open("wb") as out,
        Popen(command, env=env, stdout=out, stderr=out) as child,
    ):
        try:
            yield child
        finally:
            child.kill()
            child.wait()


def until(text: str, file: Path) -> None:
    deadline = time.monotonic() + 120
    while not (file.exists() and text in file.read_text()):
        assert time.monotonic() < deadline, [out.read_text() for out in file.parent.glob("*.out")]
        time.sleep(0.05)


# %% [markdown]
# **Predict:** Bob's refund has the nodes `check`, `approve`, `pay` and `notify`. We kill its worker
# inside `pay`, and restart nothing. Which nodes does the other worker run?

# %%
from langgraph_sdk import get_sync_client

from graphcourse.gateway import create_app, create_key, serving

with postgres_server() as pg, TemporaryDirectory() as name:  # the slowest cell
    data, log = Path(name), Path(name, "steps.log")
    (data / "refund.py").write_text(REFUND)
    (data / "config.yaml").write_text(CONFIG.format(url=pg.url))
    key, worker = create_key(data, "bob"), ["-m", "graphcourse", "worker", "--data", name]
    with (
        process(data, "one", *worker) as one,
        process(data, "two", *worker) as two,
        serving(create_app(data)) as url,
        get_sync_client(url=url, api_key=key) as client,
    ):
        until("Working with", data / "one.out")
        until("Working with", data / "two.out")
        thread = client.threads.create()["thread_id"]
        run_id = client.runs.create(thread, "refund", input={"done": []})["run_id"]
        until("pay", log)
        killed = log.read_text().split()[0]
        {"one": one, "two": two}[killed].kill()
        result = client.runs.join(thread, run_id)
        status = client.runs.get(thread, run_id)["status"]
    lines = [line.split() for line in log.read_text().splitlines()]

by_killed = [node for who, node in lines if who == killed]
by_other = [node for who, node in lines if who != killed]
print("The killed worker began:", by_killed)
print("The other worker ran:   ", by_other)
print("Bob receives:           ", status, result["done"])
assert by_killed == ["check", "approve", "pay"] and by_other == ["pay", "notify"]
assert status == "success" and result["done"] == ["check", "approve", "pay", "notify"]

# %% [markdown]
# No finished node was repeated, since the checkpoints are in PostgreSQL too. The unfinished `pay`
# was, so it still needs its idempotency key.
#
# How did the other worker know? While a worker carries out a run it holds a **claim** on the
# thread: a PostgreSQL lock that lasts only as long as its connection. The kill closed that
# connection. Every worker looks for jobs that are under way with no claim, and puts them back.
#
# ## A worker that only seems dead
#
# A frozen worker is worse than a dead one, because it comes back. Its machine is paused, another
# worker takes over, and then it wakes and saves an old checkpoint as if nothing had happened.
# Asking "is it still mine?" before each write is no cure, as it can freeze just after the answer.
# The database has to refuse the write, which is called **fencing**.
#
# So a gateway worker writes the whole run through the connection that holds its claim. It also
# keeps reporting that it is alive, and after 15 silent seconds another worker has PostgreSQL cut
# that connection.
#
# Here is the cut, by hand. The claim is an **advisory lock**, a lock on a number of your choice: we
# let 1 stand for the thread. `pg_try_advisory_lock` takes it if it is free, and says whether it
# did. `pg_terminate_backend` cuts a connection.

# %%
CLAIM = "SELECT pg_try_advisory_lock(1)"

with (
    postgres_server() as pg,
    psycopg.connect(pg.url, autocommit=True) as frozen,
    psycopg.connect(pg.url, autocommit=True) as rescuer,
):
    frozen.execute("CREATE TABLE saved (writer text)")
    frozen.execute(CLAIM)
    (free_before,) = rescuer.execute(CLAIM).fetchone()
    rescuer.execute("SELECT pg_terminate_backend(%s)", [frozen.info.backend_pid])
    rescuer.execute("SELECT pg_advisory_lock(1)")  # waits until the claim is free
    writes = {}
    for writer, connection in {"rescuer": rescuer, "frozen": frozen}.items():
        try:
            connection.execute("INSERT INTO saved VALUES (%s)", [writer])
            writes[writer] = "saved"
        except psycopg.OperationalError:
            writes[writer] = "refused"

print("Claim free before the cut:", free_before)
print("Writes after the cut:     ", writes)
assert not free_before and writes == {"rescuer": "saved", "frozen": "refused"}

# %% [markdown]
# The frozen worker lost its claim and its means to write at the same moment. Another kind of fence
# numbers the attempts at a run, and has each write say `WHERE attempt = ?`, so that an old attempt
# changes no row. You will build that one in an exercise.
#
# Either fence guards only the database: a worker that wakes inside `pay` can still call the payment
# service.
#
# ## Remember
#
# - A queue with a lock for each thread keeps its turns in order, and lets other threads pass.
# - Another worker carries a dead worker's run on from its last checkpoint. The unfinished node runs
#   again.
# - A silent worker may wake up. Take away its means to write before you hand its work on.
#
# **Try it:** give the jobs the locks `["alice", "alice", "alice"]`, as if one lock served the whole
# shop. When is Bob served now, and what was the second worker doing?

# %% [raw] tags=["teaching"]
# expect = """That a queue alone keeps a conversation's turns in order. A free worker takes the next
# turn while the first is running, unless the jobs share a lock."""
# demo = """Give the jobs the locks `["alice", "alice", "alice"]`. Alice's first turn waits its full
# 20 seconds, and Bob is served last although a second worker was started."""
#
# [[slide]]
# title = "A lock for each thread keeps Alice in order, and lets Bob pass"
# cell = "unlocked = "
# code = ['if text == "Alice 1"', "for text, lock in", "unlocked = ", '["alice", "alice", "bob"]']
#
# [[slide]]
# title = "Another worker carries on from the last checkpoint"
# cell = "by_killed = "
# code = ["run_id = client", 'until("pay"', "killed = log", ".kill()", "result = client"]
#
# [[slide]]
# title = "Cut a frozen worker's connection, and it can no longer write"
# cell = "CLAIM = "
# code = [
#     "CLAIM = ",
#     "frozen.execute(CLAIM)",
#     "(free_before,)",
#     "pg_terminate_backend",
#     "pg_advisory_lock(1)",
#     "INSERT INTO",
# ]
# note = "`frozen` and `rescuer` are two connections. After the cut, each tries the last line."
