# %% [markdown]
# # When the process dies
#
# Bob's refund of 30 euros has four steps: check, approve, pay and notify. Just after the money
# leaves, the server runs out of memory and is killed. No `except` or `finally` runs, and all that
# is left is what had reached the disk.
# **When the server starts again, which steps are repeated, and how much does Bob get?**
#
# ## A graph to kill
#
# An exception would be a poor imitation, since LangGraph saves its work on the way out. We need a
# process that really ends, so the graph is text that we can put in a file. Each node notes its name
# and its task's id in a log, which stands for the outside world.

# %%
REFUND = """
from collections.abc import Callable
from operator import add
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

class Refund(TypedDict):
    done: Annotated[list[str], add]

def build(log: Path, after_paying: Callable[[], object] = lambda: None) -> StateGraph:
    def step(name: str) -> tuple[str, Callable]:
        def node(state: Refund, runtime: Runtime) -> Refund:
            with log.open("a") as file:
                print(name, runtime.execution_info.task_id, file=file)
            if name == "pay":
                after_paying()
            return {"done": [name]}
        return name, node

    steps = [step(name) for name in ("check", "approve", "pay", "notify")]
    return StateGraph(Refund).add_sequence(steps).add_edge(START, "check")
"""

# %% [markdown]
# The `durability` argument of `invoke` says when checkpoints are written.
#
# | `durability` | A step is saved |
# |---|---|
# | `"exit"` | only when the call ends |
# | `"async"`, the default | in the background, while the next step runs |
# | `"sync"` | before the next step begins |
#
# With `"async"`, the outcome is a race between the disk and the crash. We settle it with a slow
# checkpointer: it saves `check` in time, but `approve` only if the graph waits for that write.
#
# You may skip the next cell. `crash` runs the graph in one child process for each mode, and each
# ends itself with `os._exit` inside `pay`.

# %%
import subprocess
import sys
from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory

CRASH = """
import os, sqlite3, sys, threading, time
from langgraph.checkpoint.sqlite import SqliteSaver

mode, check_saved = sys.argv[1], threading.Event()
DELAY = 600 if mode == "async" else 0.2  # under "sync", a longer one would only make us wait

class SlowSaver(SqliteSaver):
    def put(self, config, checkpoint, *rest):
        done = checkpoint["channel_values"].get("done", [])
        time.sleep(DELAY if "approve" in done else 0)
        saved = super().put(config, checkpoint, *rest)
        if "check" in done:
            check_saved.set()
        return saved

    def put_writes(self, config, writes, *rest, **options):
        time.sleep(DELAY if ("done", ["approve"]) in writes else 0)
        super().put_writes(config, writes, *rest, **options)

def die():
    if mode == "async":
        check_saved.wait(60)
    os._exit(9)

saver = SlowSaver(sqlite3.connect(f"{mode}.db", check_same_thread=False))
graph = build(Path(f"{mode}.log"), die).compile(saver)
graph.invoke({"done": []}, {"configurable": {"thread_id": "bob"}}, durability=mode)
"""


def crash(folder: Path, modes: list[str]) -> None:
    (folder / "crash.py").write_text(REFUND + CRASH)
    children = [subprocess.Popen([sys.executable, "crash.py", mode], cwd=folder) for mode in modes]
    assert [child.wait() for child in children] == [9] * len(modes)


def tasks_in(log: Path) -> dict[str, list[str]]:
    """For each node that has run, the task's id each time."""
    tasks: dict[str, list[str]] = {}
    for name, task_id in map(str.split, log.read_text().splitlines()):
        tasks.setdefault(name, []).append(task_id)
    return tasks


with TemporaryDirectory() as name:
    Path(name, "refund.py").write_text(REFUND)
    build = run_path(str(Path(name, "refund.py")))["build"]  # the same graph, for this process

# %% [markdown]
# To recover, open the same database and look at the thread. If it has a checkpoint, the input
# `None` means "carry on". If it has none, all we can do is send the input again.
#
# **Predict:** the nodes are `check`, `approve`, `pay` and `notify`. The process dies inside `pay`,
# and we recover. In each durability mode, which nodes run twice? Is there a mode in which none
# does?

# %%
from langgraph.checkpoint.sqlite import SqliteSaver

MODES, STEPS = ["exit", "async", "sync"], ["check", "approve", "pay", "notify"]
bob, tasks = {"configurable": {"thread_id": "bob"}}, {}

with TemporaryDirectory() as name:
    folder = Path(name)
    crash(folder, MODES)  # takes a few seconds
    for mode in MODES:
        with SqliteSaver.from_conn_string(str(folder / f"{mode}.db")) as saver:
            graph = build(folder / f"{mode}.log").compile(saver)
            result = graph.invoke(None if saver.get_tuple(bob) else {"done": []}, bob)
        assert result["done"] == STEPS
        tasks[mode] = tasks_in(folder / f"{mode}.log")

times = {mode: [len(tasks[mode][step]) for step in STEPS] for mode in MODES}
for label, row in {"times run": STEPS, **times}.items():
    print(f"{label:9}", *(f"{cell:>8}" for cell in row))
assert times == {"exit": [2, 2, 2, 1], "async": [1, 2, 2, 1], "sync": [1, 1, 2, 1]}

# %% [markdown]
# `"exit"` had saved nothing. `"async"` lost a step that had finished, as its save was still on the
# way. `"sync"` lost no finished step, for the price of waiting for each write.
#
# But `pay` ran twice in all three, although the final state lists it once. A node is saved after it
# returns, and the money leaves before that. No mode can close that gap.
#
# ## Make the repeat harmless
#
# The remedy is the [idempotency key](../07-runtime/ToolRuntime_ExecutionInfo.ipynb): the payment
# service pays once for each key, however often it is asked. Our key was
# `runtime.execution_info.task_id`, and the log has the one that each attempt would have sent.
#
# **Predict:** `pay` uses its task's id as the key, and that id is worked out from the checkpoint
# that its step starts from. In which durability modes does the key save the shop from paying twice?

# %%
from graphcourse import bar_chart


def euros_paid(keys: list[str]) -> int:
    """What a service that pays once for each key hands over."""
    return 30 * len(set(keys))


with_key = {mode: euros_paid(tasks[mode]["pay"]) for mode in MODES}
bar_chart("Paid for a 30 euro refund, with task_id as the key", with_key, unit="euros")
assert with_key == {"exit": 60, "async": 60, "sync": 30}

# %% [markdown]
# Only under `"sync"`. In the other two, the checkpoint before `pay` was lost. It was made again
# with a new id, so `pay` was a new task with a new key.
#
# Where the work has an id of its own, such as the number of a refund request, use that as the key.
# It does not depend on any checkpoint.
#
# ## Stopping between steps
#
# Most stops are no surprise: you are putting out a new version. Then there is time to **drain**,
# which is to finish the step in progress and begin no other. Pass a `RunControl` to `invoke`, and
# call its `request_drain()` from anywhere. Here the request comes at the very point of the crash.

# %%
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphDrained
from langgraph.runtime import RunControl

from graphcourse import expect_error

with TemporaryDirectory() as name:
    log, control, saver = Path(name, "steps.log"), RunControl(), InMemorySaver()
    old_version = build(log, after_paying=control.request_drain).compile(saver)
    with expect_error(GraphDrained):
        old_version.invoke({"done": []}, bob, durability="sync", control=control)
    left = old_version.get_state(bob).next

    build(log).compile(saver).invoke(None, bob, durability="sync")
    counts = {step: len(ids) for step, ids in tasks_in(log).items()}

print("Left to do:", left)
print("Times run: ", counts)
assert left == ("notify",) and counts == dict.fromkeys(STEPS, 1)

# %% [markdown]
# Nothing ran twice. Draining does not replace the key, though: a crash gives no warning, and a node
# that is too slow to wait for has to be cut off.
#
# ## The gateway, killed
#
# So far we did the recovering, since a checkpoint does not start itself. The gateway saves each
# [run](Gateway_Runs.ipynb) before it accepts it, and always uses `"sync"`. At start-up its lifespan
# recovers each unfinished run as we did. It drains those that are slow to end at shutdown.
#
# You may skip the next cell. `doomed_gateway` runs `python -m graphcourse serve` in a child
# process, where `pay` hangs once the money has left. At the end of the `with` block it waits for
# that moment, and kills the process.

# %%
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

SERVED = """
import os, time
graph = build(Path(__file__).with_name("steps.log"), lambda: time.sleep(int(os.getenv("HANG", 0))))
"""


@contextmanager
def doomed_gateway(data: Path) -> Iterator[str]:
    log, output = data / "steps.log", data / "output.txt"
    log.touch()
    command = [sys.executable, "-m", "graphcourse", "serve", "--data", str(data), "--port", "0"]
    with output.open("wb") as file:
        child = subprocess.Popen(
            command, stdout=file, stderr=file, env=os.environ | {"HANG": "600"}
        )

    def until(look: Callable[[], Any]) -> Any:
        deadline = time.monotonic() + 120
        while not (found := look()):
            assert child.poll() is None and time.monotonic() < deadline, output.read_text()
            time.sleep(0.05)
        return found

    try:
        yield until(lambda: re.search(r"Serving on (\S+)\s", output.read_text()))[1]
        until(lambda: "pay" in log.read_text())
    finally:
        child.kill()
        child.wait()


# %% [markdown]
# Bob asks for his refund once. After the kill we start a second gateway on the same data folder,
# and only ask it for the result of the run that he already has.

# %%
from langgraph_sdk import get_sync_client

from graphcourse.gateway import create_app, create_key, serving

with TemporaryDirectory() as name:
    data = Path(name)
    (data / "refund.py").write_text(REFUND + SERVED)
    (data / "config.yaml").write_text("assistants: {refund: 'refund.py:graph'}\nformat: 1\n")
    key = create_key(data, "bob")

    with doomed_gateway(data) as url, get_sync_client(url=url, api_key=key) as client:
        thread = client.threads.create()["thread_id"]
        run_id = client.runs.create(thread, "refund", input={"done": []})["run_id"]
    before = list(tasks_in(data / "steps.log"))

    with serving(create_app(data)) as url, get_sync_client(url=url, api_key=key) as client:
        result = client.runs.join(thread, run_id)
        status = client.runs.get(thread, run_id)["status"]
    after = tasks_in(data / "steps.log")

print("Begun before the kill:", before)
print("After the restart:    ", status, result["done"])
print("Times run:            ", {step: len(ids) for step, ids in after.items()})
print("Euros paid, with the key:", euros_paid(after["pay"]))
assert before == STEPS[:3] and status == "success" and result["done"] == STEPS
assert [len(after[step]) for step in STEPS] == times["sync"] and euros_paid(after["pay"]) == 30

# %% [markdown]
# The same run finished in another process, and its counts are the `"sync"` row of our table. The
# gateway sees to it that each step runs at least once. That Bob is paid only once is up to your
# node and its key.
#
# ## Remember
#
# - After a crash, `"exit"` repeats the whole call, `"async"` may repeat finished steps, and
#   `"sync"` repeats only what was unfinished.
# - The unfinished node repeats in every mode, so a side effect needs an idempotency key. If that
#   key is `task_id`, use `"sync"`.
# - For a planned stop, `request_drain()` ends the call between steps.
# - Something has to remember the unfinished runs, and carry them on with `None`.
#
# **Try it:** in the draining cell, give the second `invoke` the input `{"done": []}` in place of
# `None`. Which steps run twice now?

# %% [raw] tags=["teaching"]
# expect = """That `durability="sync"` makes each node run exactly once. The node that was under way
# runs again in every mode, so its side effect needs a key."""
# demo = """In the draining cell, give the second `invoke` the input `{"done": []}` in place of
# `None`. It starts again, so check, approve and pay run twice, and the assert fails."""
#
# [[slide]]
# title = "Durability says when a step is saved"
# cell = "| `durability` |"
#
# [[slide]]
# title = "A node that dies after paying runs twice in every mode"
# cell = "MODES, STEPS ="
# code = ["MODES, STEPS =", "result = graph.invoke"]
# note = "The disk is slowed on purpose, so that `async` has saved only `check` when `pay` dies."
#
# [[slide]]
# title = 'A task_id key is safe only under "sync"'
# cell = "def euros_paid"
# code = ["def euros_paid", "with_key = "]
# note = 'Under "async" the outcome is a race, which the slow disk here loses on purpose.'
#
# [[slide]]
# title = "A drain stops between steps, so nothing runs twice"
# cell = "control.request_drain"
# code = ["old_version = ", "with expect_error(GraphDr", "left = ", "build(log).compile"]
