"""How long a model, tool, model run takes with every default on, against a bare agent's.

The aim is 2.5 or less. With --memory: the process's memory over 10,000 runs, each for a new user,
which takes several minutes.
"""

import argparse
import gc
import json
import sys
import tempfile
from collections.abc import Callable
from itertools import count, product
from pathlib import Path
from typing import Any

from comparison import compare
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from graphcourse import chat_model
from graphcourse.agent_runtime import (
    Observe,
    Recall,
    ToolManager,
    ToolPolicy,
    add_policies,
    production_runtime,
)
from graphcourse.shop import Shop

BATCH = 10


@tool
def find_order(order_id: str) -> str:
    """Find an order by its id and say where it is."""
    return f"{order_id} has shipped."


def asking(store: BaseStore, middleware: list[Any], users: int) -> Callable[[], None]:
    """A function that makes one run. Each is about a new order, so no cache can answer it."""
    add_policies(store, "teahouse", Shop().policies("teahouse"))
    prompt = "You work at a shop's support desk."
    agent = create_agent(
        chat_model(script=[]),
        [find_order],
        system_prompt=prompt,
        middleware=middleware,
        store=store,
    )
    numbers = count()

    def run() -> None:
        number = next(numbers)
        question: Any = {"messages": [("user", f"Where is order A{1000 + number}?")]}
        context: Any = {"tenant": "teahouse", "user_id": f"user-{number % users}"}
        _, _, result, answer = agent.invoke(question, context=context)["messages"]
        if result.text != f"A{1000 + number} has shipped." or result.text not in answer.text:
            raise SystemExit(f"Run {number} went wrong: {answer.text}")

    return run


def batch(run: Callable[[], object]) -> Callable[[], object]:
    return lambda: [run() for _ in range(BATCH)]


def full_store() -> BaseStore:
    """Each user has as many past turns as are kept, so recall costs its most from the start."""
    store = InMemoryStore()
    for user, turn in product(range(BATCH), range(Recall().keep_turns)):
        text = f"Customer: Where is order B{turn}? Desk: Here is what I found: B{turn} has shipped."
        record = {"format": 1, "text": text, "at": turn, "trace_id": None}
        store.put(("recall", "teahouse", "turns", f"user-{user}"), str(turn), record)
    return store


def speed() -> None:
    runtime = production_runtime()
    ours, bare = (asking(full_store(), parts, users=BATCH) for parts in ([runtime], []))
    compare(subject=batch(ours), baseline=batch(bare), rounds=100)
    for cache in ("answer", "tool"):
        labels = {"cache": cache, "result": "hit"}
        if runtime[Observe].telemetry.registry.get_sample_value(
            "agent_cache_lookups_total", labels
        ):
            raise SystemExit(f"The {cache} cache answered, so the ratio is too low.")


def memory(runs: int = 10_000) -> None:
    """The store is a file, as records are meant to grow. Every per-user table is in use."""
    from langgraph.store.sqlite import SqliteStore

    policy = ToolPolicy(read_only=True, cache_seconds=300, calls_per_minute=10)
    runtime = production_runtime(ToolManager({"find_order": policy}))
    blocks = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        SqliteStore.from_conn_string(str(Path(folder, "store.db"))) as store,
    ):
        store.setup()
        store.conn.execute("PRAGMA synchronous = OFF")
        run = asking(store, [runtime], users=runs)
        for done in range(1, runs + 1):
            run()
            if done % (runs // 10) == 0:
                gc.collect()
                blocks[done] = sys.getallocatedblocks()
                print(f"{done:6} runs: {blocks[done]:,} blocks of memory in use", flush=True)
    print(json.dumps({"ratio": round(blocks[runs] / blocks[runs // 2], 3), "blocks": blocks}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", action="store_true", help="measure memory instead of time")
    (memory if parser.parse_args().memory else speed)()
