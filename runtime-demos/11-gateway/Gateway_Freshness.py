# %% [markdown]
# # Settings that change while the server runs
#
# The desk's settings are in a file, `config.yaml`. On a busy morning you want to change a limit
# without a restart, which would cut off every customer. Reading the file on each request sounds
# like the whole answer. **Which settings can follow the file, and which must not?**
#
# ## Read it every time
#
# Our small server has two settings. `limit` is the longest message that it takes. `backend` says
# where it keeps events: in `memory` or in a `db`, a database. The file is **YAML**, with one
# `name: value` on a line.
#
# You may skip this cell. `running` writes the file in a temporary folder, and starts a server whose
# lifespan makes the event store that the file names. Both stores are lists that stand in for real
# ones. `/note` reports the backend in the config, beside the store that it really wrote to.

# %%
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from fastapi import FastAPI
from fastapi.testclient import TestClient


class MemoryEvents(list): ...


class DbEvents(list): ...


@contextmanager
def running(reader: Callable) -> Iterator[tuple[Path, Callable]]:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.config = reader(file)
        backend = app.state.config.current()["backend"]
        app.state.events = DbEvents() if backend == "db" else MemoryEvents()
        yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/note")
    async def note() -> dict:
        config = app.state.config.current()
        app.state.events.append("Where is my order?"[: config["limit"]])
        return {**config, "wrote to": type(app.state.events).__name__}

    with TemporaryDirectory() as folder:
        file = Path(folder, "config.yaml")
        file.write_text("backend: memory\nlimit: 100\nformat: 1\n")
        with TestClient(app) as client:
            yield file, lambda: client.post("/note").json()


# %% [markdown]
# `note()` sends a request, which asks a reader for the `current()` config. This reader opens the
# file every time. Ignore the line `format: 1` for now.
#
# **Predict:** the server starts with `backend: memory` and `limit: 100`, and reads its file on
# every request. We change the file to `backend: db` and `limit: 500`. Which backend does the next
# request report, and which store does it write to?


# %%
class EveryTime:
    def __init__(self, file: Path) -> None:
        self.file = file

    def current(self) -> dict:
        return yaml.safe_load(self.file.read_text())


EDITED = "backend: db\nlimit: 500\nformat: 1\n"

with running(EveryTime) as (file, note):
    print("Before:", note())
    file.write_text(EDITED)
    print("After: ", after := note())

assert (after["limit"], after["backend"], after["wrote to"]) == (500, "db", "MemoryEvents")

# %% [markdown]
# The new limit works. But the config says "db" over a store that is still in memory. Nothing fails,
# and you believe that the events are safe until the next restart loses them.
#
# ## Half a file
#
# There is a second trap. An editor may empty a file and then write it, and a request can come in
# between. Here the file is cut at three points.

# %%
from graphcourse import expect_error

with running(EveryTime) as (file, note):
    file.write_text("")
    with expect_error(TypeError):
        note()
    file.write_text("backend: db\n")
    with expect_error(KeyError):
        note()
    file.write_text("backend: db\nlimit: 5")
    print(cut := note())

assert cut["limit"] == 5

# %% [markdown]
# The last is the worst: valid YAML with a limit of 5, where 500 was meant. That is what `format: 1`
# is for. It is the last line, so a file without it is not all there.
#
# ## Freeze some, follow the rest
#
# The next reader keeps the start-up config, and takes only `limit` from later readings. If a
# reading fails, it goes on with the **last good config**. At start-up there is none, so the error
# stops the server, which is right: no customer is relying on it yet.

# %%
from contextlib import suppress


class LastGood:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.config = self.read()

    def read(self) -> dict:
        found = yaml.safe_load(self.file.read_text())
        if not isinstance(found, dict) or found.get("format") != 1 or "limit" not in found:
            raise ValueError("The file is not complete.")
        return found

    def current(self) -> dict:
        with suppress(OSError, ValueError, yaml.YAMLError):
            self.config = self.config | {"limit": self.read()["limit"]}
        return self.config


with running(LastGood) as (file, note):
    file.write_text(EDITED)
    print("Edited:    ", edited := note())
    file.write_text("backend: db\nlimit: 5")
    print("Half saved:", half := note())

assert (edited["limit"], edited["backend"]) == (500, "memory") and half == edited

# %% [markdown]
# The config is true again. But this reader ignores an edit in silence, and whoever made it should
# be told.
#
# ## The same in the gateway
#
# The gateway's `RunContext` holds things with three kinds of **freshness**, or how recent they are.
#
# | What | As of | Why |
# |---|---|---|
# | The checkpointer and the stores | Start-up | Runs in progress are using them. |
# | `run_events_config` | Start-up, with the event store | It describes that store. |
# | `model` and `limits` in `app_config` | This request | No open resource was made from them. |
#
# We add a route that shows the `RunContext` of a request, with `open_runs` as one of the limits.
# `/ready` is where the gateway says what it has ignored. `look` asks both routes.

# %%
from typing import Annotated

from fastapi import Depends

from graphcourse.gateway import RunContext, create_app, create_key, get_run_context


async def show(context: Annotated[RunContext, Depends(get_run_context)]) -> dict:
    return {
        "open_runs": context.app_config.limits.open_runs,
        "backend": context.run_events_config.backend,
        "store": type(context.event_store).__name__,
    }


@contextmanager
def gateway(data: str) -> Iterator[TestClient]:
    app = create_app(data)
    app.get("/context")(show)
    with TestClient(app, headers={"x-api-key": create_key(data, "alice")}) as client:
        yield client


def look(when: str, client: TestClient) -> dict:
    context, ready = client.get("/context").json(), client.get("/ready")
    print(f"{when}: {context}\n    /ready {ready.status_code} {ready.json()['config']}")
    assert ready.status_code == 200
    return context | ready.json()["config"]


FIRST = "limits: {open_runs: 10}\nrun_events: {backend: memory}\nformat: 1\n"
SECOND = "limits: {open_runs: 50}\nrun_events: {backend: db}\nformat: 1\n"

# %% [markdown]
# **Predict:** the gateway starts on `FIRST`. We save `SECOND`, and then a file that breaks off
# after `limits: {open_runs: 7}`. What is `open_runs` now: 10, 50 or 7? And the backend?

# %%
with TemporaryDirectory() as data:
    file = Path(data, "config.yaml")
    file.write_text(FIRST)
    with gateway(data) as client:
        file.write_text(SECOND)
        edited = look("Edited", client)
        file.write_text("limits: {open_runs: 7}\n")
        half = look("Half saved", client)
    file.write_text(SECOND)
    with gateway(data) as client:
        restarted = look("Restarted", client)

assert edited["restart_needed"] == ["run_events.backend"] and edited["problem"] is None
assert (half["open_runs"], half["backend"], half["store"]) == (50, "memory", "MemoryEventStore")
assert "half saved" in half["problem"]
assert restarted["store"] == "DbEventStore" and restarted["restart_needed"] == []

# %% [markdown]
# 50, from the last good file, and still `memory`. `/ready` stays at 200, since the gateway can
# serve. It names the fault in `problem`, and what is waiting in `restart_needed`.
#
# `run_events` has a second setting, `track_token_usage`, which says whether token counts go into
# the event store. It is frozen with that store too. We switch it off in the file, and ask the
# support desk a question before and after a restart.


# %%
def model_calls_recorded(client: TestClient) -> int:
    runs = f"/threads/{client.post('/threads', json={}).json()['thread_id']}/runs"
    question = {"messages": [{"role": "user", "content": "Where is order A1001?"}]}
    body = {"assistant_id": "support", "input": question}
    run = f"{runs}/{client.post(runs, json=body).json()['run_id']}"
    client.get(f"{run}/join").raise_for_status()  # waits for the run to end
    return client.get(f"{run}/usage").json()["model_calls"]


with TemporaryDirectory() as data:
    with gateway(data) as client:
        Path(data, "config.yaml").write_text("run_events: {track_token_usage: false}\nformat: 1\n")
        before = model_calls_recorded(client)
    with gateway(data) as client:
        after = model_calls_recorded(client)

print("Usage recorded before the restart:", before > 0)
print("Usage recorded after it:          ", after > 0)
assert before > 0 and after == 0

# %% [markdown]
# ## Remember
#
# - Resources are frozen at start-up, and so is any setting that describes one.
# - Read the other settings on each request. Keep the last good config when the file is bad.
# - Say what you ignored: `/ready` reports `problem` and `restart_needed`.
#
# **Try it:** in the cell that prints "Half saved" for the gateway, save
# `"limits: {open_runs: -7}\nformat: 1\n"` in place of the half-saved file. Which assert fails, and
# what does `problem` say now?

# %% [raw] tags=["teaching"]
# expect = """That reading the config on each request makes every setting live. A store made at
# start-up stays as it was, whatever the file now says."""
# demo = """In the gateway's "Half saved" cell, save `open_runs: -7` in a file that does end with
# `format: 1`. The limit stays at 50, `problem` names the bad value, and the assert on its wording
# fails."""
#
# [[slide]]
# title = "A reloaded config can say db while the store is in memory"
# cell = "class EveryTime"
# code = ["async def lifespan", "class EveryTime"]
#
# [[slide]]
# title = "A half-saved file can be valid, and wrong"
# cell = "expect_error(KeyError"
# code = ["EDITED = ", 'limit: 5")', "print(cut"]
# output = ["'limit': 5"]
#
# [[slide]]
# title = "Follow only the limit, and keep the last good config"
# cell = "class LastGood"
# code = ["def current"]
# note = "`read` raises `ValueError` unless the file has `format: 1` and a limit."
#
# [[slide]]
# title = "The gateway keeps the last good file, and says what it ignored"
# cell = "restarted = look"
# code = ["FIRST = ", "SECOND = ", "open_runs: 7", "half = look"]
# output = ["Half saved:", "half saved?"]
