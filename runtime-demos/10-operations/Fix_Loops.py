# %% [markdown]
# # When the agent goes round in circles
#
# Alice asks where her order is. The trace shows the desk looking it up again and again, until the
# recursion limit ends the run with an error. Every round was paid for, and she got no reply.
# **Why does an agent repeat itself, and how do we stop it?**
#
# ## Read the requests
#
# Suspect your own code first. This desk has a middleware that saves tokens by sending only what
# the customer wrote. Its model is the stand-in with no script, only its rules: call the tool that
# fits the question, and report the result once there is one.

# %%
from collections.abc import Callable

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain.tools import tool

from graphcourse import Call, chat_model, trace, watch_model
from graphcourse.shop import Shop

shop = Shop()
question = {"messages": [("user", "Where is order A1004?")]}
LIMIT = {"recursion_limit": 10}


@tool
def find_order(order_id: str) -> str:
    """Find an order by its id: item, price and status. There is no delivery date to find."""
    return str(shop.order("teahouse", "alice", order_id))


@wrap_model_call
def save_tokens(request: ModelRequest, handler: Callable) -> ModelResponse:
    return handler(request.override(messages=[m for m in request.messages if m.type == "human"]))


# %% [markdown]
# **Predict:** the tool works, and its result is stored in the thread. With `save_tokens` in place,
# how does the model's second request differ from its first?

# %%
agent = create_agent(chat_model(script=[]), [find_order], middleware=[save_tokens])
with watch_model() as seen:
    run = trace(agent, question, LIMIT)
print(*run.path, type(run.error).__name__)
seen.show(1)

assert "kettle" in run.state_after(2)["messages"][-1].text
assert [sent.body for sent in seen] == [seen[0].body] * 5

# %% [markdown]
# It does not differ. The model never sees the result, so it is right to ask again. This is a
# **lost observation**, and identical requests are its sign. Take the middleware away, or
# [prune by whole turns](../09-agent-runtime/Memory_Pruning.ipynb).

# %%
with watch_model() as seen:
    run = trace(create_agent(chat_model(script=[]), [find_order]), question, LIMIT)
print(*run.path)

assert "kettle" in seen[1].text
assert run.path == ["model", "tools", "model"]

# %% [markdown]
# ## Does the model know what the tool is for?
#
# A model knows a tool only by its name and description. With a vague one it may pass over the
# right tool, or keep asking the wrong one for something that it cannot give. Read what is sent.


# %%
@tool
def get_data(key: str) -> str:
    """Get data."""
    return find_order.invoke(key)


with watch_model() as seen:
    chat_model(script=["Noted."]).bind_tools([get_data, find_order]).invoke("Hello")
for name, described in seen[0].tools.items():
    print(f"{name}({', '.join(described['parameters']['properties'])}):", described["description"])

assert "order" not in str(seen[0].tools["get_data"])
assert "no delivery date" in seen[0].tools["find_order"]["description"]

# %% [markdown]
# Both do the same work. Only the second says what it takes, what it gives and what it cannot give,
# so that a model has a reason to stop. How much that helps is for a test on your own model.
#
# ## Tell the model that it is repeating itself
#
# From here on the stand-in has a script, so its loops and recoveries are simulated. Having a model
# look back at its own work is called **reflection**. The cheapest kind is a note from your code.
# In a wrap hook, `response.result` is a list that holds the model's reply, before any tool has
# run. The hook may ask again, as here, or return an `AIMessage` of its own to end the turn.

# %%
from langchain.messages import HumanMessage

FIND = Call("find_order", {"order_id": "A1004"})


def calls_in(messages: list) -> list[tuple]:
    return [(c["name"], c["args"]) for m in messages for c in getattr(m, "tool_calls", [])]


@wrap_model_call
def notice_repeats(request: ModelRequest, handler: Callable) -> ModelResponse:
    response = handler(request)
    if any(call in calls_in(request.messages) for call in calls_in(response.result)):
        note = HumanMessage("You have made that call already. Use its result.")
        return handler(request.override(messages=[*request.messages, note]))
    return response


model = chat_model(script=[FIND, FIND, "It has been shipped."])
with watch_model() as seen:
    run = trace(create_agent(model, [find_order], middleware=[notice_repeats]), question, LIMIT)
print(*run.path, "|", seen[2].messages[-1]["content"])

assert run.path.count("tools") == 1
assert "already" in seen[2].messages[-1]["content"]

# %% [markdown]
# The repeat never ran. But a model can ignore a note. `LoopGuard`, from the reference runtime,
# looks at the current turn only, sends such a note, and hands over if the next reply is a repeat
# too.

# %%
from graphcourse.agent_runtime import Limits, LoopGuard, outcome_of


def ending(script: list, *parts: object) -> tuple[int, str]:
    """How many rounds of tools ran, and how the run ended."""
    agent = create_agent(chat_model(script=script), [find_order], middleware=parts)
    run = trace(agent, question, LIMIT)
    last = None if run.error else run.result["messages"][-1]
    rounds, how = run.path.count("tools"), outcome_of(last) if last else type(run.error).__name__
    print(f"rounds of tools: {rounds} | {how} |", last.text if last else "no reply")
    return rounds, how


assert ending([FIND] * 9, LoopGuard(allowed=1)) == (1, "handed_over")

# %% [markdown]
# **Predict:** a model looks up the same order again and again, but adds a new `try` number each
# time, which the tool ignores. Does `LoopGuard` stop the loop?

# %%
wandering = [Call("find_order", {"order_id": "A1004", "try": number}) for number in range(9)]

assert ending(wandering, LoopGuard(allowed=1)) == (5, "GraphRecursionError")

# %% [markdown]
# ## Hard limits
#
# No: to the guard these are different calls. So keep a **hard limit** behind it, one that does not
# care why the run is long. `Limits` counts rounds, seconds and cost. It can end in a hand-over, or
# in a summary of what the tools found, which is made without asking the model again.

# %%
assert ending(wandering, Limits(rounds=3)) == (3, "handed_over")
assert ending(wandering, Limits(rounds=3, then="summary")) == (3, "summarised")

# %% [markdown]
# Three rounds take six steps, and the last message one more. Keep `recursion_limit` above that, or
# its error comes first. A summary suits a question. Hand over when something was to be changed.
#
# ## Give a long job a plan
#
# If honest jobs keep reaching the limit, do not raise it for everyone. Split them with
# [a plan](../09-agent-runtime/Orchestrator_PlanExecute.ipynb). Each step gets a small limit of its
# own, and the list says when the work is over. Three look-ups in turn do not fit in two rounds, but
# each alone does.

# %%
import json

from graphcourse.agent_runtime import plan_and_execute

ids = ["A1001", "A1004", "A1006"]
look_ups = [Call("find_order", {"order_id": each}) for each in ids]
assert ending([*look_ups, "All found."], Limits(rounds=2)) == (2, "handed_over")

plan = json.dumps({"steps": [f"Find order {each}" for each in ids]})
model = chat_model(script=[reply for call in look_ups for reply in (call, "Found.")])
executor = create_agent(model, [find_order], middleware=[Limits(rounds=2)]).with_config(LIMIT)
desk = plan_and_execute(chat_model(script=[plan, "All found."]), executor, most_steps=3)

result = desk.invoke({"messages": [("user", "Where are A1001, A1004 and A1006?")]})
print(*result["results"], sep="\n")

assert [line.split(":")[0] for line in result["results"]] == ["Done"] * 3
assert outcome_of(result["messages"][-1]) == "answered"

# %% [markdown]
# ## Remember
#
# - Read the requests first. Look for a result that never arrived, then for a vague tool.
# - Tell a model that repeats a call. That catches exact repeats only.
# - Always keep a hard limit that ends in a summary or a hand-over.
# - A job that is long by nature needs a plan, with a limit on each step.
#
# **Try it:** call `ending(wandering, Limits(rounds=5))`. Why does Alice get no reply, and what is
# the largest `rounds` with which she does?

# %% [raw] tags=["teaching"]
# expect = """That a loop is the model's fault. Read the requests first: if your code drops the
# tool's result, asking again is the right thing to do."""
# demo = """Call `ending(wandering, Limits(rounds=5))`. The recursion limit of 10 comes first, and
# Alice gets no reply. With `rounds=4` she gets the hand-over."""
#
# [[slide]]
# title = "The result never reaches the model, so it asks again"
# cell = "middleware=[save_tokens]"
# code = ["def save_tokens", "agent = create_agent"]
# output = ["GraphRecursionError", "Request 2", "Where is order"]
# note = "All five requests are identical. The model is the stand-in, so the loop is simulated."
#
# [[slide]]
# title = "A guard stops a model that repeats one call (simulated)"
# cell = "def ending"
# code = ["FIND = ", "assert ending([FIND]"]
# note = "`ending` runs an agent with this script and middleware, and says how the turn ended."
#
# [[slide]]
# title = "A changed argument gets past the guard (simulated)"
# cell = "wandering = ["
# code = ["wandering = ["]
#
# [[slide]]
# title = "A hard limit ends the turn, whatever the cause (simulated)"
# cell = 'then="summary"'
# code = ["Limits(rounds=3))", 'then="summary"']
