# %% [markdown]
# # Retries and backoff
#
# Before it confirms an order, the desk asks the payment service whether the card is good. Sometimes
# the connection drops or the service is too slow, and a second try would work. Sometimes the card
# is declined, and no number of tries will change that. **Which failures should be tried again, and
# how soon?**
#
# Here is a graph whose one node raises the errors that we give it, one for each attempt, and then
# succeeds.

# %%
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import RetryPolicy

from graphcourse import bar_chart, expect_error, trace


class Order(TypedDict):
    card_ok: bool


def checkout(policy: RetryPolicy | None, errors: list[Exception]) -> CompiledStateGraph:
    remaining = list(errors)

    def check_card(state: Order) -> Order:
        if remaining:
            raise remaining.pop(0)
        return {"card_ok": True}

    builder = StateGraph(Order)
    builder.add_node(check_card, retry_policy=policy)
    builder.add_edge(START, "check_card")
    builder.add_edge("check_card", END)
    return builder.compile()


# %% [markdown]
# ## One dropped connection
#
# A node has no retries unless you ask for them. One error ends the run.

# %%
dropped = ConnectionError("the line dropped")

with expect_error(ConnectionError, "the line dropped"):
    checkout(None, [dropped]).invoke({"card_ok": False})

# %% [markdown]
# With a `RetryPolicy`, LangGraph waits and calls the node again. All the attempts belong to one
# step. The two settings here only keep the wait short; we come back to them below.

# %%
quick = RetryPolicy(initial_interval=0.01, jitter=False)

run = trace(checkout(quick, [dropped, dropped]), {"card_ok": False})
run.show()

assert run.attempts_of("check_card") == 3
assert run.steps == [["check_card"]]
assert run.result == {"card_ok": True}

# %% [markdown]
# ## How long it waits
#
# A service that is struggling is not helped by a stream of instant retries. So each wait is longer
# than the one before, which is called **exponential backoff**. A policy has six parameters.
#
# | Parameter | Default | Sets |
# |---|---|---|
# | `max_attempts` | 3 | The number of attempts, counting the first |
# | `initial_interval` | 0.5 | The first wait, in seconds |
# | `backoff_factor` | 2 | What each wait is multiplied by to give the next |
# | `max_interval` | 128 | The longest that a wait may grow |
# | `jitter` | `True` | Whether a random extra is added to each wait |
# | `retry_on` | A built-in rule | Which errors are tried again |
#
# You may skip reading the next cell, but do run it. Its helper `waits_for(policy)` lists the waits
# of a node that never recovers, without sitting through them. It reaches into LangGraph to replace
# the clock and the random numbers, which is for experiments only.

# %%
import time
from contextlib import suppress
from random import Random
from unittest.mock import patch


def waits_for(policy: RetryPolicy) -> list[float]:
    """The seconds that LangGraph waits between attempts, if every attempt fails."""
    waits: list[float] = []
    with (
        patch("langgraph.pregel._retry.time", wraps=time, sleep=waits.append),
        patch("langgraph.pregel._retry.random", Random(1)),
        suppress(ConnectionError),
    ):
        checkout(policy, [dropped] * 100).invoke({"card_ok": False})
    return waits


# %% [markdown]
# First the defaults, without the random extra.

# %%
print(waits_for(RetryPolicy(jitter=False)))

assert waits_for(RetryPolicy(jitter=False)) == [0.5, 1]
assert waits_for(RetryPolicy(jitter=False, max_attempts=12))[-3:] == [128, 128, 128]

# %% [markdown]
# Three attempts have two waits between them. Now a more patient policy, which we run with and
# without a ceiling on the wait.
#
# **Predict:** a policy has six attempts, a first wait of 1 second, a factor of 3 and
# `max_interval=10`. If every attempt fails, how many waits are there, and how long is the last?

# %%
patient = RetryPolicy(max_attempts=6, initial_interval=1, backoff_factor=3, jitter=False)
capped = RetryPolicy(
    max_attempts=6, initial_interval=1, backoff_factor=3, max_interval=10, jitter=False
)
waits = {"patient": waits_for(patient), "capped at 10 s": waits_for(capped)}

bar_chart(
    "Wait before each attempt",
    {
        name: {f"attempt {number}": wait for number, wait in enumerate(series, start=2)}
        for name, series in waits.items()
    },
    unit="s",
)

assert waits["patient"] == [1, 3, 9, 27, 81]
assert waits["capped at 10 s"] == [1, 3, 9, 10, 10]

# %% [markdown]
# Five waits, and the last is 10 seconds. They add up to 33 seconds, against 121 without the
# ceiling. Do that sum before you choose a policy: a customer is waiting through all of it.
#
# If an outage hits a thousand runs at once, they all come back at once too. **Jitter** spreads them
# out by adding up to a second, at random, to each wait. It is added after the ceiling is applied,
# so a wait can be longer than `max_interval`.

# %%
jittered = waits_for(RetryPolicy(max_attempts=6, initial_interval=0.1, max_interval=0.1))
print([round(wait, 2) for wait in jittered])

assert all(0.1 < wait <= 1.1 for wait in jittered)
assert len(set(jittered)) == 5

# %% [markdown]
# That is why the short policies in this course say `jitter=False`.
#
# ## What the default really retries
#
# We have not set `retry_on` yet, so the built-in rule has been choosing. Here are the desk's three
# failures and three bugs, and a function that counts the attempts when an error keeps coming.


# %%
class CardDeclinedError(Exception):
    """The bank said no."""


failures = [ConnectionError(), TimeoutError(), CardDeclinedError()]
bugs = [ValueError(), KeyError(), AttributeError()]


def attempts(policy: RetryPolicy, error: Exception) -> int:
    run = trace(checkout(policy, [error] * policy.max_attempts), {"card_ok": False})
    return run.attempts_of("check_card")


# %% [markdown]
# **Predict:** which errors in `failures` and `bugs` would you try again? Compare your list with
# that of LangGraph's default rule, where 3 attempts means retried and 1 means not.

# %%
counts = {type(error).__name__: attempts(quick, error) for error in failures + bugs}
for name, count in counts.items():
    print(f"{name:18} {count}")

retried = [name for name, count in counts.items() if count > 1]
assert retried == ["ConnectionError", "CardDeclinedError", "AttributeError"]

# %% [markdown]
# The timeout, which deserved another try, got none. The declined card went to the bank three times.
#
# The rule does not know which errors are temporary. It retries `ConnectionError`, refuses a fixed
# list of Python's own errors, and retries whatever is left. `TimeoutError`, `ValueError` and
# `KeyError` are covered by that list. `AttributeError` is not, and nor is any class that you derive
# straight from `Exception`.
#
# The rule has a special case for the HTTP library `httpx`, whose errors carry the server's status.
# 503 means "unavailable", 429 "slow down and try later", and 404 "no such thing".

# %%
import httpx


def httpx_error(status: int) -> Exception:
    request = httpx.Request("GET", "/card")  # built by hand: nothing is sent
    return httpx.HTTPStatusError("failed", request=request, response=httpx.Response(status))


verdicts = {}
for status in (503, 429, 404):
    verdicts[status] = "retried" if attempts(quick, httpx_error(status)) > 1 else "not retried"
    print(f"{status}: {verdicts[status]}")

assert verdicts == {503: "retried", 429: "not retried", 404: "not retried"}

# %% [markdown]
# It gives up on the 429, the very status that asks for another try.
#
# ## Say what to retry
#
# So name the errors yourself. `retry_on` takes an exception class or several, and replaces the
# built-in rule.

# %%
named = RetryPolicy(retry_on=(ConnectionError, TimeoutError), initial_interval=0.01, jitter=False)

counts = {type(error).__name__: attempts(named, error) for error in failures + bugs}
for name, count in counts.items():
    print(f"{name:18} {count}")

retried = [name for name, count in counts.items() if count > 1]
assert retried == ["ConnectionError", "TimeoutError"]

# %% [markdown]
# When the class is not enough, as with HTTP statuses, give it a function. It receives the error and
# returns `True` to try again. Any other error fails at once: no wait, and the caller gets the
# original exception.


# %%
def is_temporary(error: Exception) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    return isinstance(error, ConnectionError | TimeoutError)


policy = RetryPolicy(retry_on=is_temporary, initial_interval=0.01, jitter=False)
declined = CardDeclinedError("the bank said no")

run = trace(checkout(policy, [httpx_error(429), declined]), {"card_ok": False})
run.show()

assert run.attempts_of("check_card") == 2
assert run.error is declined

# %% [markdown]
# The 429 was tried again. The declined card ended the run, although one attempt was left.
# [The next lesson](Node_Timeout.ipynb) gives the customer an answer even then.
#
# ## Remember
#
# - `max_attempts` counts the first try. The waits start at `initial_interval` and grow by
#   `backoff_factor` up to `max_interval`. Jitter comes on top.
# - The default rule retries your own exception classes, and does not retry `TimeoutError`. Set
#   `retry_on`.
# - Each attempt runs the whole node, so it must be [safe to repeat](DefNode.ipynb). Checking a card
#   is; charging one is not.
#
# **Try it:** derive `CardDeclinedError` from `ValueError`. How many attempts does it get under the
# default rule now?

# %% [raw] tags=["teaching"]
# expect = """That the default policy retries temporary errors and no others. It gives up on
# `TimeoutError` and on an httpx 429, and retries a class derived straight from `Exception`."""
# demo = """Derive `CardDeclinedError` from `ValueError`, then run its cell and the next: its
# attempts fall from 3 to 1, and the assert objects."""
#
# [[slide]]
# title = "All the attempts belong to one step"
# cell = "quick = RetryPolicy"
# code = ["dropped = ", "quick = ", "run = trace"]
# note = """`checkout` builds a graph whose one node raises the listed errors, one for each attempt,
# and then succeeds."""
#
# [[slide]]
# title = "The waits grow until they reach max_interval"
# cell = "patient = RetryPolicy"
# code = ["capped = "]
# note = "In the chart, `patient` is the same policy without `max_interval=10`."
#
# [[slide]]
# title = "The default rule cannot tell what is temporary"
# cell = "attempts(quick, error) for"
# code = ["quick = ", "class CardDeclinedError", "failures = ", "bugs = "]
#
# [[slide]]
# title = "Name the errors to try again with retry_on"
# cell = "named = RetryPolicy"
# code = ["named = "]
# note = "The numbers are attempts, as before: 3 means retried, and 1 means not."
