# %% [markdown]
# # Asking the logs, and watching the numbers
#
# A trace explains one turn, once somebody has complained about it. Today nobody has. Yet since the
# morning the model has been writing broken tool calls, and the gate after the model has been
# asking again, at the price of one more request each time. **How do we notice trouble that no
# customer sees?**
#
# ## Sentences are hard to count
#
# Here is a log in the usual style. We want the number of replies that could not be parsed.

# %%
sentences = [
    "could not parse the reply, asking again",
    "find_order took 12 ms",
    "bad JSON from the model",
    "find_order could not parse the date",
    "Reply unreadable",
]
matched = [line for line in sentences if "parse" in line]
print(*matched, sep="\n")

assert matched == [sentences[0], sentences[3]]

# %% [markdown]
# Three replies were bad. The search found one of them, and a line about something else.
#
# ## Lines with fields
#
# A **structured log** has one JSON object on each line, and a fixed name for each kind of event.
# A question becomes a filter.

# %%
import json

lines: list[str] = []


def log(component: str, event: str, **details: object) -> None:
    lines.append(json.dumps({"component": component, "event": event, "details": details}))


log("model", "format_failure")
log("tool", "end", tool="find_order", seconds=0.012)
log("model", "format_failure")
log("tool", "failure", tool="find_order")
log("model", "format_failure")

count = sum(json.loads(line)["event"] == "format_failure" for line in lines)
print(lines[1])
print("Format failures:", count)

assert count == 3

# %% [markdown]
# ## A morning at the desk
#
# The reference runtime writes such lines for every part, and adds the time, a level and the
# [trace id](Observe_Tracing.ipynb). We simulate 20 turns with a scripted stand-in. Each has a tool
# call and an answer. In three of them the first call is cut off, so the gate asks again.

# %%
from langchain.agents import create_agent
from langchain.tools import tool

from graphcourse import Call, chat_model
from graphcourse.agent_runtime import Observe, Telemetry, production_runtime


@tool
def find_order(order_id: str) -> str:
    """Find an order."""
    return "shipped"


def serve(telemetry: Telemetry, turns: int, broken: int) -> None:
    good = [Call("find_order", {"order_id": "A1001"}), "It has been shipped."]
    bad = [Call("find_order", '{"order_id": "A10'), *good]
    model = chat_model(script=bad * broken + good * (turns - broken))
    agent = create_agent(model, [find_order], middleware=[production_runtime(Observe(telemetry))])
    for _ in range(turns):
        agent.invoke({"messages": [("user", "Where is A1001?")]}, {"recursion_limit": 8})


morning = Telemetry()
serve(morning, turns=20, broken=3)

entries = [json.loads(line) for line in morning.logs]
print("Fields:", ", ".join(sorted(entries[0])))
for entry in entries[:5]:
    print(f"{entry['level']:8}{entry['component']:7}{entry['event']:15}", *entry["details"])

# %% [markdown]
# Those are the first five lines, with the names of their details. Now two questions: how many
# replies could not be parsed in the last day, and how long does `find_order` take on average? A log
# server has a query language for this, and a list comprehension does the same.

# %%
from datetime import UTC, datetime, timedelta
from statistics import mean


def select(component: str, event: str) -> list[dict]:
    return [e for e in entries if (e["component"], e["event"]) == (component, event)]


since = datetime.now(UTC) - timedelta(days=1)
unparsed = select("model", "format_failure")
today = [entry for entry in unparsed if datetime.fromisoformat(entry["timestamp"]) > since]
print(f"{len(today)} parse failures, in {len({entry['trace_id'] for entry in today})} traces")

calls = [e["details"] for e in select("tool", "end") if e["details"]["tool"] == "find_order"]
mean_seconds = mean(call["seconds"] for call in calls)
print(f"{len(calls)} calls have a time. Their mean differs on each run: print `mean_seconds`.")

assert len(today) == 3 and len(calls) == 20 and mean_seconds > 0

# %% [markdown]
# ## Numbers that are always ready
#
# A query reads every line, and only when somebody asks. A **metric** is a number that the process
# keeps up to date, such as a **counter**, which only goes up. **Prometheus** is a server that
# collects these numbers every few seconds and keeps their history. The runtime counts the same
# events that it logs.
#
# **Predict:** in three of 20 turns the model wrote a broken tool call, and the gate asked again.
# How many turns count as `answered`?

# %%
from math import isclose

from graphcourse import dashboard

dashboard(morning.registry)

read = morning.registry.get_sample_value
assert read("agent_sessions_total", {"outcome": "answered"}) == 20
assert read("agent_format_failures_total") == len(today)
assert isclose(read("agent_tool_seconds_sum", {"tool": "find_order"}) / len(calls), mean_seconds)

# %% [markdown]
# All 20. The gate hid the fault from the customers, and from anyone who watches outcomes alone. It
# shows under the model's replies and the gate's failures.
#
# `outcome` and `tool` are **labels**, and each value of a label is one more number to keep. So a
# user or a trace id is never a label.
#
# ## An alert
#
# Nobody watches a dashboard at night. An **alert rule** is a condition that Prometheus keeps
# checking. The runtime comes with this one.

# %%
from graphcourse.agent_runtime import ALERT_RULES

print(ALERT_RULES.read_text(encoding="utf-8"))

# %% [markdown]
# `increase(...[10m])` is how much a counter grew in the last ten minutes. We can do that sum by
# hand, from two readings.
#
# **Predict:** we simulate three periods of ten minutes, each with 20 turns of two replies. The
# last period has three broken replies besides. Does their share pass 5% when it is taken since the
# start? And over the last period alone?

# %%
from graphcourse import bar_chart

day = Telemetry()
readings = [(0.0, 0.0)]
for broken in (0, 0, 3):
    serve(day, turns=20, broken=broken)
    read = day.registry.get_sample_value
    readings.append((read("agent_format_failures_total"), read("agent_model_replies_total")))


def share(earlier: tuple[float, float], later: tuple[float, float]) -> float:
    failures, replies = later[0] - earlier[0], later[1] - earlier[1]
    return failures / replies if replies else 0.0


shares = {"since the start": share(readings[0], readings[-1])}
shares["last 10 minutes"] = share(readings[-2], readings[-1])
bar_chart(
    "Malformed replies, simulated", {k: round(100 * v, 1) for k, v in shares.items()}, unit="%"
)
for period, value in shares.items():
    print(f"{period}: {'FIRING' if value > 0.05 else 'quiet'}")

assert shares == {"since the start": 3 / 123, "last 10 minutes": 3 / 43}
assert shares["since the start"] < 0.05 < shares["last 10 minutes"]

# %% [markdown]
# Since the start, the good periods drown the bad one, and they would do so more the longer the
# process ran. Over ten minutes the share is 3 replies in 43, and the alert fires.
#
# ## Remember
#
# - Log events with fixed names and fields, so that a question is a filter.
# - A fault that the runtime repairs does not show in outcomes. Count the repairs.
# - Alert on a share over a recent window, not on a total.
#
# **Try it:** change the last period to two broken replies, and remove the asserts. That is one turn
# in ten. Why does the alert stay quiet?

# %% [raw] tags=["teaching"]
# expect = """That a fault will show in the outcomes. One that the runtime repairs still ends in an
# answer, so count the repairs too."""
# demo = """Change `(0, 0, 3)` to `(0, 0, 2)` and remove that cell's asserts. One turn in ten is
# broken, yet the alert is quiet: it counts replies, and 2 in 42 is under 5%."""
#
# [[slide]]
# title = "Searching sentences finds one bad reply in three"
# cell = "sentences = ["
#
# [[slide]]
# title = "With fixed names for events, a question is a filter"
# cell = "def log("
# code = ["def log(", "count = sum"]
#
# [[slide]]
# title = "A repaired fault does not show in outcomes (simulated)"
# cell = "dashboard(morning"
# code = ["bad = [", "serve(morning", "dashboard(morning"]
#
# [[slide]]
# title = "Only a recent window shows the bad period (simulated)"
# cell = "readings = ["
# code = ["for broken in", "def share"]
