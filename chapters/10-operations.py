# %% [markdown]
# # Operating an agent
#
# **You will learn** to see what a running agent is doing, to mend its three most common faults, and
# to make it cheaper without making it worse.
#
# **You need** the runtime of [chapter 9](09-checked-action.ipynb).
#
# **Time:** about 15 minutes for this page, and 100 for its eight lessons.
#
# The support desk has been live for a week inside the agent runtime, and has not crashed once. Yet
# the clerks complain that more and more customers are being handed to them. **How do you find a
# fault that raises no error?**
#
# ## A morning at the desk
#
# The next cell simulates six conversations on the scripted stand-in. Do not read the scripts too
# closely: an operator would not have them either.
#
# `production_runtime()` is all the runtime's parts as one middleware. A part that you pass replaces
# the default of its class. `Observe` is the part that records what happens, in a `Telemetry`.

# %%
from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.messages import AnyMessage
from langchain_core.tools import BaseTool

from graphcourse import Call, bar_chart, chat_model
from graphcourse.agent_runtime import (
    Observe,
    Telemetry,
    ToolManager,
    ToolPolicy,
    outcome_of,
    production_runtime,
)

PLACES = {"P1": "in Lyon", "P2": "in Bonn", "P3": "delivered"}


@tool
def track_parcel(parcel_id: str) -> str:
    """Say where a parcel is."""
    return PLACES.get(parcel_id, "")


def morning(tracker: BaseTool, telemetry: Telemetry) -> list[AnyMessage]:
    """The last reply of each conversation. This model asks again whenever it is told nothing."""
    tools = ToolManager({"track_parcel": ToolPolicy(read_only=True)})
    runtime, replies = production_runtime(Observe(telemetry), tools), []
    for parcel in ("P1", "P2", "P7", "P3", "P8", "P1"):
        call = {"parcel_id": parcel}
        script = [Call("track_parcel", call)] * (1 if tracker.invoke(call) else 9)
        agent = create_agent(chat_model(script=script), [tracker], middleware=[runtime])
        result = agent.invoke(
            {"messages": [("user", f"Where is {parcel}?")]}, {"recursion_limit": 12}
        )
        replies.append(result["messages"][-1])
    return replies


telemetry = Telemetry()
replies = morning(track_parcel, telemetry)

# %% [markdown]
# No error was raised. What an agent reports about its own work is called **telemetry**, and it
# comes in three kinds, each for its own question.
#
# ## Is something wrong?
#
# A **metric** is a running count over all conversations. It is cheap enough to keep for ever, and
# it is what an alarm watches. `agent_sessions_total`, despite its name, counts turns by how they
# ended.


# %%
def outcomes(telemetry: Telemetry) -> dict[str, float]:
    count = telemetry.registry.get_sample_value
    names = ("answered", "handed_over", "failed")
    return {name: count("agent_sessions_total", {"outcome": name}) or 0 for name in names}


bar_chart("How the turns ended (simulated)", outcomes(telemetry), unit="turns")

assert outcomes(telemetry) == {"answered": 4, "handed_over": 2, "failed": 0}

# %% [markdown]
# ## What went wrong?
#
# The clerks are right, but a count cannot say why. A **log** has a line for each event. These lines
# are JSON, so you can query them.
#
# **Predict:** two of six customers who asked about a parcel were handed over, and nothing raised
# an error. Will the log's warnings point at the model or at the tool?

# %%
import json
from collections import Counter

lines = [json.loads(line) for line in telemetry.logs]
warnings = Counter(f"{x['component']} {x['event']}" for x in lines if x["level"] != "info")
endings = Counter(x["details"]["status"] for x in lines if x["event"] == "end")
print("warnings:  ", dict(warnings))
print("tool calls:", dict(endings))

assert warnings == {"loop repeated_call": 4, "session ended_early": 2}
assert list(endings) == ["ok"]

# %% [markdown]
# At the model: it repeated a call until the runtime stopped it, while every tool call ended well.
# It would be easy to blame the model now, and pay for a larger one.
#
# ## What happened in that conversation?
#
# A **trace** is the story of one turn, made of timed pieces called **spans**. (It is recorded in a
# live service, unlike the output of the course's `trace` helper.) A reply carries its trace's id,
# so a complaint leads straight to the right one.

# %%
complaint = next(reply for reply in replies if outcome_of(reply) == "handed_over")
trace_id = int(complaint.response_metadata["trace_id"], 16)

spans = [span.name for span in telemetry.spans if span.context.trace_id == trace_id]
story = [name.split()[0] for name in spans if name.startswith(("chat", "execute_tool"))]
print(" -> ".join(story))
print("the tool on an unknown parcel:", repr(track_parcel.invoke({"parcel_id": "P7"})))

assert story == ["chat", "execute_tool", "chat", "execute_tool", "chat", "chat"]
assert track_parcel.invoke({"parcel_id": "P7"}) == ""

# %% [markdown]
# The model made the same call twice. The runtime held back a third and sent a note, and handed over
# when the model asked yet again. So look at what the model was told about this customer's parcel,
# P7. Telemetry leaves out what customers and tools say, so we call the tool ourselves: for a parcel
# that it does not know, it returns an empty string. The model had nothing to go on.
#
# ## Change one thing, and measure again


# %%
@tool("track_parcel")
def track_clearly(parcel_id: str) -> str:
    """Say where a parcel is."""
    return PLACES.get(parcel_id, f"There is no parcel {parcel_id}. Ask for the number again.")


after = Telemetry()
morning(track_clearly, after)
print(outcomes(after))

assert outcomes(after) == {"answered": 6, "handed_over": 0, "failed": 0}

# %% [markdown]
# We scripted the stand-in to repeat itself only after an empty result, so this success is
# simulated. The method is what carries over: a metric says that something is wrong, the logs say
# what, a trace says where, and the same metric says whether the change helped.
#
# ## Lessons
#
# 1. [Following one turn](../runtime-demos/10-operations/Observe_Tracing.ipynb):
#    one id from the request's header to the stored record.
# 2. [Logs and metrics](../runtime-demos/10-operations/Observe_LogsMetrics.ipynb):
#    queries, a dashboard and an alert.
# 3. [When the reply cannot be read](../runtime-demos/10-operations/Fix_BadFormat.ipynb):
#    from a firmer instruction to a stronger model.
# 4. [When the agent goes round in circles](../runtime-demos/10-operations/Fix_Loops.ipynb):
#    why a model repeats itself, and how to stop it.
# 5. [The desk is slow](../runtime-demos/10-operations/Fix_SlowTools.ipynb):
#    finding the slow tool, and four remedies.
# 6. [Calls that you need not make](../runtime-demos/10-operations/Tune_CachesBreaker.ipynb):
#    three caches and a circuit breaker.
# 7. [Changing a prompt safely](../runtime-demos/10-operations/Tune_PromptVersions.ipynb):
#    a gradual roll-out, and what a comparison can show.
# 8. [A cheap model and a strong one](../runtime-demos/10-operations/Tune_ModelRouting.ipynb):
#    cost against results.
#
# Do the lessons now, then come back for the table and the questions.
#
# ## Which to use
#
# | You see | Look at | Then try |
# |---|---|---|
# | One customer's complaint | That turn's trace | Whatever its longest or failed span points to |
# | Format failures rising | The alert, then the logs | A schema, repair, a bounded retry |
# | Many rounds in a turn | What the model was sent | Clearer results, `LoopGuard`, `Limits` |
# | Slow turns | Time for each tool | A timeout, parallel calls, a cache, a fallback |
# | One tool failing again and again | Its calls by status | A `Breaker` |
# | A prompt that may be better | Outcomes by version | A `Rollout` to a few users first |
# | A high bill | Tokens and cost for each model | Caches, a `Router` |

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - A runtime turns crashes into hand-overs, so count outcomes: silence does not mean health.
# - Metrics say that something is wrong, logs say what, and a trace says where. One trace id joins a
#   reply to its logs, spans and stored records.
# - Before blaming the model, read what it was sent.
# - Every retry, loop, wait and cache needs a bound.
# - Change one thing at a time, and judge it by cost and results together.
#
# ## Next
#
# So far only your own code has called the agent. [Chapter 11](11-gateway.ipynb) puts it behind a
# server, for many customers at once and through restarts. To put the runtime round an agent of your
# own first, see `docs/agent-runtime.md`: it lists the parts, and each works alone.

# %% [raw] tags=["teaching"]
# expect = """That no errors means a healthy agent. The runtime turns faults into hand-overs, so you
# have to count how turns end."""
# demo = """Add `"P9"` to the parcels in `morning`, and remove the asserts. A third turn is handed
# over, with no error. With `track_clearly`, all seven simulated turns are answered."""
#
# [[slide]]
# title = "A metric says that something is wrong"
# cell = "def outcomes"
# code = []
#
# [[slide]]
# title = "The logs say what: the simulated model repeats a call"
# cell = "warnings = Counter"
#
# [[slide]]
# title = "A trace says where: after an empty result (simulated)"
# cell = "complaint = next"
# code = ["def track_parcel"]
#
# [[slide]]
# title = "Change one thing, and read the same metric (simulated)"
# cell = "def track_clearly"
