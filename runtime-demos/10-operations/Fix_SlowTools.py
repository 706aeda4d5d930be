# %% [markdown]
# # The desk is slow
#
# Customers complain that "Where is my order?" takes too long, and that now and then no answer comes
# at all. The agent uses three tools for it, and somebody suggests a faster model.
# **Where does the time go, and what can we do about it?**
#
# ## Measure first
#
# You may skip this cell. `Courier` plays a slow service. So that every machine prints the same
# numbers, the tools do not sleep: they add made-up seconds to a pretend clock. The model is the
# stand-in with a script, so its calls are simulated too.

# %%
from collections.abc import Callable

from langchain.agents import create_agent
from langchain.tools import tool

from graphcourse import Call, bar_chart, chat_model


class Courier:
    def __init__(self, while_busy: Callable[[], object] = lambda: None) -> None:
        self.seconds, self.calls, self.while_busy = 0.0, 0, while_busy

    def tools(self) -> list:
        @tool
        def find_order(order_id: str) -> str:
            """Find an order."""
            self.seconds += 0.25
            return f"{order_id} was shipped."

        @tool
        def track_parcel(order_id: str) -> str:
            """Ask the courier where a parcel is."""
            self.seconds, self.calls = self.seconds + 4, self.calls + 1
            self.while_busy()
            return f"{order_id} is in Leeds."

        @tool
        def delivery_policy() -> str:
            """Read the delivery policy."""
            self.seconds += 0.5
            return "Parcels leave within two working days."

        return [find_order, track_parcel, delivery_policy]


def ask(courier: Courier, script: list, *middleware: object) -> list[str]:
    """The tool results of one of Alice's turns, in which the stand-in follows this script."""
    agent = create_agent(chat_model(script=script), courier.tools(), middleware=middleware)
    question = {"messages": [("user", "Where is my order?")]}
    alice = {"tenant": "teahouse", "user_id": "alice"}
    messages = agent.invoke(question, {"recursion_limit": 12}, context=alice)["messages"]
    return [message.text for message in messages if message.type == "tool"]


# %% [markdown]
# Timing each tool call takes a few lines of middleware. In a real service it would read
# `time.monotonic()`, and the [spans](Observe_Tracing.ipynb) and
# [metrics](Observe_LogsMetrics.ipynb) that you already have hold the same numbers.

# %%
from collections import Counter

from langchain.agents.middleware import ToolCallRequest, wrap_tool_call

courier, spent = Courier(), Counter()


@wrap_tool_call
def stopwatch(request: ToolCallRequest, handler: Callable) -> object:
    start = courier.seconds
    result = handler(request)
    spent[request.tool_call["name"]] += courier.seconds - start
    return result


find = Call("find_order", {"order_id": "A1004"})
track = Call("track_parcel", {"order_id": "A1004"})
ask(courier, [find, track, Call("delivery_policy", {})], stopwatch)

bar_chart("Time in each tool (simulated)", dict(spent), unit="seconds")
assert spent["track_parcel"] > 0.8 * spent.total()

# %% [markdown]
# One tool takes over four fifths of the tools' time, and no model would make it faster. We cannot
# speed up the courier either. We can wait for it less.
#
# ## Wait for several at once
#
# Alice has two parcels. The model can ask about them in two replies, or put both calls in one. In
# the next cell each call waits at a barrier, which opens only if two calls are there together.
#
# **Predict:** the script `[first, second]` is two replies with one call each, and
# `[[first, second]]` is one reply with both. In which do the two calls run at the same time?

# %%
from threading import Barrier, BrokenBarrierError


def calls_meet(script: list, patience: float) -> bool:
    try:
        ask(Courier(while_busy=Barrier(2, timeout=patience).wait), script)
    except BrokenBarrierError:
        return False
    return True


first, second = track, Call("track_parcel", {"order_id": "A1006"})
two_replies = calls_meet([first, second], patience=0.2)
one_reply = calls_meet([[first, second]], patience=60)
print("Two replies:", two_replies)
print("One reply:  ", one_reply)
assert one_reply and not two_replies

# %% [markdown]
# The calls of one reply run at the same time, so Alice waits for the slower one and not for the
# sum. The agent does that unasked. Your part is to tell the model to ask for independent things
# together, or to offer a tool that takes a list.
#
# ## Stop waiting
#
# Now for the turns that get no answer at all. Sometimes the courier hangs, and a plain agent waits
# as long as it does. Here we run the turn on a Python thread, to be able to look at it while it is
# stuck.

# %%
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

back = Event()  # the courier hangs until this is set

with ThreadPoolExecutor() as pool:
    turn = pool.submit(ask, Courier(while_busy=back.wait), [track])
    finished = bool(wait([turn], timeout=1).done)
    back.set()

print("Finished while the courier hung:", finished)
assert not finished and turn.result() == ["A1004 is in Leeds."]

# %% [markdown]
# That `wait` with a `timeout` is the whole idea. The
# [tool manager](../09-agent-runtime/Tools_Sandbox.ipynb) gives every tool one. An error is a
# poor answer, though, so give it a **fallback**: something less good that is quick and true.

# %%
from graphcourse.agent_runtime import ToolManager, ToolPolicy
from graphcourse.shop import Shop


def from_our_records(request: ToolCallRequest) -> str:
    who, order_id = request.runtime.context, request.tool_call["args"]["order_id"]
    order = Shop().order(who["tenant"], who["user_id"], order_id)
    return f"Live tracking is down. Our own records say: {order.status}."


back = Event()
hung = Courier(while_busy=back.wait)
plain = ToolPolicy(read_only=True, timeout=0.2)
helpful = ToolPolicy(read_only=True, timeout=0.2, fallback=from_our_records)

[error] = ask(hung, [track], ToolManager({"track_parcel": plain}))
[second_best] = ask(hung, [track], ToolManager({"track_parcel": helpful}))
back.set()  # the abandoned threads are still waiting, so let them go

print(error)
print(second_best)
assert "no answer in 0.2 seconds" in error
assert second_best.startswith("Live tracking is down")

# %% [markdown]
# A fallback should say that it is one, or the model may pass old news off as live. Choose a real
# timeout from your measurements: a little above the slowest calls that still succeed. A timed-out
# thread goes on waiting, so give the tool's own HTTP client a timeout as well.
#
# ## Do not ask again
#
# A parcel does not move far in a minute, so a result can be used again. `cache_seconds` says for
# how long. The manager gets our pretend clock.
#
# **Predict:** Alice asks three times within a minute, and results are cached for 60 seconds. The
# courier fails on its first call, so the fallback answers, and then works. How many of her
# questions reach the courier?


# %%
def fail_once() -> None:
    if courier.calls == 1:
        raise ConnectionError


courier = Courier(while_busy=fail_once)
policy = ToolPolicy(read_only=True, cache_seconds=60, fallback=from_our_records)
manager = ToolManager({"track_parcel": policy}, clock=lambda: courier.seconds)

calls = []
for _ in range(3):
    [result] = ask(courier, [track], manager)
    calls.append(courier.calls)
    print(f"calls so far: {courier.calls} | {result}")

assert calls == [1, 2, 2] and result == "A1004 is in Leeds."

# %% [markdown]
# Two. A fallback is never cached, or one bad moment would last a whole minute. The second call
# brought a real result, and the third question used it.
#
# Neither a cache nor a fallback suits a tool that changes something. A cached or made-up
# "refunded" would be a refund that never happened, so the policy refuses both.

# %%
from graphcourse import expect_error

with expect_error(ValueError, "read_only"):
    ToolPolicy(cache_seconds=60)
with expect_error(ValueError, "read_only"):
    ToolPolicy(fallback=lambda request: "Refunded.")

# %% [markdown]
# ## Remember
#
# - Measure each tool before you change anything.
# - The calls of one reply run at the same time. Calls in separate replies add up.
# - Give every tool a timeout, and a read-only tool a fallback that says what it is.
# - Cache what is read often and changes slowly, and never a failure.
#
# **Try it:** add `courier.seconds += 60` at the end of the loop's body. How many calls reach the
# courier now, and why?

# %% [raw] tags=["teaching"]
# expect = """That a slow agent needs a faster model. Measure first: the time may be going to one
# tool, which no model can speed up."""
# demo = """Add `courier.seconds += 60` at the end of the loop in the cache's cell. The result has
# expired each time, so all three questions reach the courier and the assert fails."""
#
# [[slide]]
# title = "Measure first: one tool takes most of the tools' time"
# cell = "def stopwatch"
# code = []
#
# [[slide]]
# title = "Only the calls of one reply run at the same time"
# cell = "def calls_meet"
# code = ["first, second =", "two_replies = ", "one_reply = ", 'print("Two', 'print("One']
#
# [[slide]]
# title = "A timeout ends the wait, and a fallback gives an answer"
# cell = "def from_our_records"
# code = ["plain = ", "helpful = ", "[error] =", "[second_best] ="]
#
# [[slide]]
# title = "A real result is cached, and a fallback never is"
# cell = "def fail_once"
# code = ["def fail_once", "policy = ", "for _ in range(3)"]
