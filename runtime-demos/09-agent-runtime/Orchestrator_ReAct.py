# %% [markdown]
# # ReAct without tool calls
#
# The teahouse wants to run its desk on a small model of its own. That model has no **native tool
# calls**: it only writes text, and its replies never have `tool_calls`. Alice still asks where her
# order is. **How can a model that only writes text use a tool, and when does the loop stop?**
#
# ## An action as JSON
#
# Here is one tool, and a helper that prints a thread. Every model in this lesson is the stand-in
# with a script, so its replies are simulated. The parsing, the routing and the tool are real.

# %%
import json

from langchain.agents import create_agent
from langchain.tools import tool

from graphcourse import Call, chat_model, trace, watch_model
from graphcourse.shop import Shop

shop = Shop()
question = {"messages": [("user", "Where is order A1004?")]}
LIMIT = {"recursion_limit": 10}


@tool
def find_order(order_id: str) -> str:
    """Find an order by its id."""
    return str(shop.order("teahouse", "alice", order_id))


def show(messages: list) -> None:
    for message in messages:
        calls = [f"{call['name']}({call['args']})" for call in getattr(message, "tool_calls", [])]
        print(f"{message.type:6}", ", ".join(calls) or message.text)


# %% [markdown]
# The model can still say what it wants, as JSON: a `thought`, then either an `action` with its
# `action_input`, or a `final_answer`. Such an agreed form of reply is a **protocol**.
#
# **Predict:** the model writes `ACT`, which names the right tool and the right order. Does
# `create_agent` run the tool?

# %%
ACT = json.dumps(
    {"thought": "I need the record.", "action": "find_order", "action_input": {"order_id": "A1004"}}
)
ANSWER = json.dumps({"thought": "That is enough.", "final_answer": "Your kettle is on its way."})

run = trace(create_agent(chat_model(script=[ACT, ANSWER]), [find_order]), question, LIMIT)
show(run.result["messages"])

assert run.path == ["model"]
assert run.result["messages"][-1].text == ACT

# %% [markdown]
# No. The agent looks only at `tool_calls`. It takes the text for an answer, and Alice gets JSON.
#
# ## Parse, then route
#
# Our orchestrator, the part that decides what runs next, is the loop of
# [chapter 5](../../05-edge/Edge_ReAct.ipynb) with three changes. The tool is described in the
# prompt. The route comes from the parsed text. And the result, the **observation**, goes back as a
# user message, since there is no tool call for a tool message to answer.

# %%
from typing import Literal

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

PROMPT = """Reply with one JSON object: a thought, then action and action_input, or final_answer.
Action find_order(order_id): find an order by its id."""


def by_hand(script: list[str]) -> CompiledStateGraph:
    model = chat_model(script=script)

    def think(state: MessagesState) -> Command[Literal["act", "answer"]]:
        reply = model.invoke([("system", PROMPT), *state["messages"]])
        way = "act" if "action" in json.loads(reply.text) else "answer"
        return Command(update={"messages": [reply]}, goto=way)

    def act(state: MessagesState) -> dict:
        step = json.loads(state["messages"][-1].text)
        found = {"find_order": find_order}[step["action"]].invoke(step["action_input"])
        return {"messages": [("user", f"Observation: {found}")]}

    def answer(state: MessagesState) -> dict:
        return {"messages": [("ai", json.loads(state["messages"][-1].text)["final_answer"])]}

    builder = StateGraph(MessagesState).add_node(think).add_node(act).add_node(answer)
    return builder.add_edge(START, "think").add_edge("act", "think").compile()


# %%
run = trace(by_hand([ACT, ANSWER]), question, LIMIT)
run.show()

assert run.path == ["think", "act", "think", "answer"]
assert run.result["messages"][2].text.startswith("Observation: A1004: kettle")

# %% [markdown]
# ## Beside native calls
#
# The reference runtime has this as the middleware `JsonProtocol`. It translates each request into
# text, and each reply into an ordinary message. We run it beside an agent whose model makes native
# calls.
#
# **Predict:** one agent's model writes JSON under `JsonProtocol`, and another's makes a native
# tool call. Do their two threads differ?

# %%
from graphcourse.agent_runtime import JsonProtocol

native_script = [Call("find_order", {"order_id": "A1004"}), "Your kettle is on its way."]
native_agent = create_agent(chat_model(script=native_script), [find_order])
json_agent = create_agent(
    chat_model(script=[ACT, ANSWER]), [find_order], middleware=[JsonProtocol()]
)

with watch_model() as native_sent:
    native = native_agent.invoke(question, LIMIT)["messages"]
with watch_model() as seen:
    translated = json_agent.invoke(question, LIMIT)["messages"]
show(native)
print()
show(translated)

assert [(m.type, m.text) for m in native] == [(m.type, m.text) for m in translated]
assert native[1].tool_calls[0]["args"] == translated[1].tool_calls[0]["args"]

# %% [markdown]
# They read the same, so your tools and your other middleware need no change. What differs is the
# request. Here is the second request that `JsonProtocol` sent.

# %%
seen.show(1)

assert "find_order" in native_sent[1].tools
assert native_sent[1].messages[-1]["role"] == "tool"
assert not seen[1].tools
assert "find_order" in seen[1].system
assert seen[1].messages[-1]["role"] == "user"

# %% [markdown]
# Use native calls where the model has them: the provider does the parsing, and one reply can ask
# for several tools. The protocol is for models that have none.
#
# ## Three ways to end
#
# A loop ends when the model answers, when it reaches a limit, or when an error leaves no way on.
# Our own graph is ready for the first alone.

# %%
scripts = {
    "an answer": [ACT, ANSWER],
    "no end": [ACT] * 10,
    "no JSON": ["Let me have a look."] * 10,
}
errors = {}
for name, script in scripts.items():
    error = trace(by_hand(script), question, LIMIT).error
    errors[name] = type(error).__name__ if error else None
    print(f"{name:10}", errors[name] or "no error")

assert list(errors.values()) == [None, "GraphRecursionError", "JSONDecodeError"]

# %% [markdown]
# Twice, Alice gets no reply at all. In the reference runtime, `Limits` counts the rounds of a
# turn, and `JsonProtocol` asks again for a reply that it cannot read. When either gives up, it
# writes a hand-over in the model's place. `outcome_of` tells your application that a person must
# take over. The reason is in the message's `response_metadata`, a dictionary of notes about a
# reply.

# %%
from graphcourse.agent_runtime import Limits, outcome_of

endings = []
for name, script in scripts.items():
    parts = [Limits(rounds=3), JsonProtocol(retries=1)]
    agent = create_agent(chat_model(script=script), [find_order], middleware=parts)
    with watch_model() as seen:
        last = agent.invoke(question, LIMIT)["messages"][-1]
    endings.append((outcome_of(last), last.response_metadata.get("reason"), len(seen)))
    print(f"{name:10} {endings[-1]}\n{'':10} {last.text}")

assert endings == [
    ("answered", None, 2),
    ("handed_over", "limit_on_rounds", 3),
    ("handed_over", "bad_format", 2),
]

# %% [markdown]
# Each run now ends in a message, after a known number of requests.
#
# ## Remember
#
# - A model without native tool calls can write its action as JSON. Your code parses it, routes on
#   it and sends back the observation.
# - `JsonProtocol` changes what the model is sent. The thread keeps ordinary tool calls.
# - A loop ends in an answer, at a limit or on an error. The customer needs a reply in all three.
#
# **Try it:** add the script `["Let me have a look.", ACT, ANSWER]` to `scripts`. How does it end by
# hand, and how with the middleware, after how many requests? Extend the two asserts to match.

# %% [raw] tags=["teaching"]
# expect = """That an agent runs a tool when the model's text names it. `create_agent` looks only at
# `tool_calls`, so your code has to parse the text and route on it."""
# demo = """Add `["Let me have a look.", ACT, ANSWER]` to `scripts`, and remove the two asserts that
# list the endings. By hand it raises `JSONDecodeError`. With the middleware it is answered after
# three requests."""
#
# [[slide]]
# title = "An action written as text runs no tool (simulated)"
# cell = "ACT = json.dumps"
# code = ["ACT = json"]
#
# [[slide]]
# title = "Parse the text, then route on what it says"
# cell = "def by_hand"
# code = ["def think", "def act"]
#
# [[slide]]
# title = "It loops until the model answers (simulated)"
# cell = "run.show()"
# code = []
# note = "The model's replies are simulated. The parsing, the routing and the tool are real."
#
# [[slide]]
# title = "With limits, all three simulated runs end in a reply"
# cell = "endings = []"
# code = ["scripts = {", "parts = ["]
# note = """Each row has the outcome, the reason and the number of requests. Our own graph raised an
# error on the last two scripts."""
