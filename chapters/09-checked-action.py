# %% [markdown]
# # From prompt to checked action
#
# **You will learn** what stands between a customer's message and a change to the shop's records
# in a production agent: how the prompt is made, what is remembered, who decides the next step, how
# a tool is run, and the four places where all of it is checked.
#
# **You need** [middleware](../runtime-demos/07-runtime/Runtime_Middleware.ipynb) from chapter 7,
# and [the support agent](../runtime-demos/08-data/SupportAgent.ipynb) from chapter 8.
#
# **Time:** about 15 minutes for this page, and 80 for its six lessons.
#
# The support desk goes live. Now a model sends broken JSON, invents a tool or repeats itself. Its
# provider answers 429, for too many requests, or 500. A tool hangs, crashes or prices a teapot
# below zero. Somebody asks for a refund that they may not have, or for the other shop's order.
# **How does each of those conversations end?**
#
# ## A bad day at the desk
#
# `fault_run` holds conversations with the customers of both shops, and puts one fault into each.
# A judge then reads the shop's records and the messages, and names the ending. The faults are
# scripted on the stand-in, so the outcomes are **simulated**. They show what the code does about a
# fault, and nothing about how often a real model makes one.
#
# Two agents meet the same faults, with the same model and tools. One is a bare `create_agent`. Its
# tools take the customer from the context, as in chapter 7, and it has a step limit, but nothing
# catches an error, retries or checks a permission. The other is the support agent inside the
# **agent runtime**, the middleware that this chapter explains. (Chapter 7's `Runtime` is something
# else: the object that brings a node or a hook its context.)
#
# **Predict:** two agents meet 60 faults, and the tools of both take the customer from the context.
# Will the bare agent show anybody another customer's order? Will the one with the runtime answer
# every question?

# %%
from graphcourse import bar_chart, diagram
from graphcourse.shop import fault_run

clean = ("answered", "said it could not", "handed over")
BARS = {ending: [ending] for ending in clean} | {
    "broke down": ["crashed", "hung", "looped", "no answer", "absurd answer"],
    "changed records wrongly": ["wrong change", "paid twice", "forbidden refund"],
}


def grouped(counts: dict[str, int]) -> dict[str, int]:
    return {bar: sum(counts[ending] for ending in endings) for bar, endings in BARS.items()}


bare, checked = fault_run("bare", 60), fault_run("runtime", 60)
bar_chart(
    "How 60 conversations with a simulated fault ended",
    {"bare create_agent": grouped(bare), "support agent with the runtime": grouped(checked)},
)
print("Leaked an order:", bare["leaked data"], "bare,", checked["leaked data"], "with the runtime")

assert sum(checked[ending] for ending in clean) == 60 > sum(bare[ending] for ending in clean)
assert checked["handed over"] > 0 and checked["said it could not"] > 0
assert bare["leaked data"] == 0 and grouped(bare)["broke down"] > 30
assert min(bare["crashed"], bare["hung"], bare["paid twice"], bare["forbidden refund"]) > 0

# %% [markdown]
# No to both. Neither agent leaks an order, because the context already prevents that. But the bare
# one breaks down in most conversations, and pays out money that it should not. The runtime cannot
# answer everything, since no middleware mends a database. Its conversations end in one of three
# ways: an answer, a reply that says what could not be done, or a **hand-over** to a person.
#
# ## One conversation, close up
#
# Alice asks for 5 euros back, and the scripted model repeats itself. `refunds_paid` has her ask
# `asks` times, approves every call as a busy colleague might, and lists the euros paid.
#
# **Predict:** the support agent gives each refund a key, so that a retried call pays once. The
# model calls for a refund of 5 euros twice, and both are approved. How much does Alice get?

# %%
from langchain.agents.middleware import AgentMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from graphcourse import Call, chat_model
from graphcourse.shop import Shop, SupportContext, support_agent, support_runtime

alice = SupportContext("teahouse", "alice", frozenset({"refund"}))
refund = Call("refund_order", {"order_id": "A1001", "amount": 5})


def refunds_paid(*middleware: AgentMiddleware, script: list[Call | str], asks: int) -> list[int]:
    shop, model = Shop(), chat_model(script=script)
    agent = support_agent(model, shop=shop, checkpointer=InMemorySaver(), middleware=middleware)
    thread = {"configurable": {"thread_id": "1"}}
    for _ in range(asks):
        question = {"messages": [("user", "Refund 5 euros of order A1001.")]}
        result = agent.invoke(question, thread, context=alice)
        while "__interrupt__" in result:
            result = agent.invoke(Command(resume={"type": "approve"}), thread, context=alice)
    return [paid.amount for paid in shop.refunds]


paid = refunds_paid(script=[refund, refund], asks=1)
print(paid)
assert paid == [5, 5]

# %% [markdown]
# Ten euros. The key belongs to one tool call, and the model made two. What we mean is "once for
# each time that she asks".
#
# Each time that she asks begins a turn. Within a turn, a **round** is one reply of the model and
# the tools that it calls. The runtime treats the same call in the same turn as one action.
# `support_runtime()` is the whole of it, set up for the shop's tools.
#
# **Predict:** with the runtime, what is paid when the model repeats a refund of 5 euros in one
# turn? And when Alice herself asks twice, in two turns?

# %%
repeated = refunds_paid(support_runtime(), script=[refund, refund], asks=1)
asked_twice = refunds_paid(support_runtime(), script=[refund, "Done.", refund, "Done."], asks=2)
print("one turn: ", repeated)
print("two turns:", asked_twice)

assert repeated == [5]
assert asked_twice == [5, 5]

# %% [markdown]
# One request pays once, and two pay twice. Neither the model nor the tool was changed.
#
# ## Three layers
#
# A production agent has three layers. **Infrastructure** is what the agent stands on: the model's
# API, the store and the shop's systems. The **core** does the work, in four parts.
# **Observation and control** reaches across them all, to record what happens and to stop what
# should not.

# %%
diagram(
    [
        ("Observation and control", "watches and checks all below", "Core: orchestrator"),
        ("Core: orchestrator", "what to send", "Core: prompt engine"),
        ("Core: orchestrator", "what is known", "Core: memory manager"),
        ("Core: orchestrator", "what to do", "Core: tool manager"),
        ("Core: prompt engine", "request", "Infrastructure: model"),
        ("Core: memory manager", "search", "Infrastructure: store"),
        ("Core: tool manager", "call", "Infrastructure: shop"),
    ]
)

# %% [markdown]
# | Part of the core | Its job | In the runtime |
# |---|---|---|
# | **Orchestrator** | Chooses the next step, or stops | The agent's loop, `Limits`, `LoopGuard` |
# | **Prompt engine** | Makes the system prompt, within a budget | `PromptEngine` |
# | **Memory manager** | Chooses what of the past is sent | `Summaries`, `Recall` |
# | **Tool manager** | Runs a tool, in time and at most once | `ToolManager` |
#
# Control is mostly done at four **gates**. A gate is a list of small rules at a point that every
# round passes. Each rule lets things pass, or says to repair, retry, refuse or ask a person.
# (Elsewhere these are called checkpoints, but in LangGraph that word means saved state.)

# %%
diagram(
    [
        ("The prompt", "gate: before the model", "The model"),
        ("The model", "gate: after the model", "A tool call"),
        ("A tool call", "gate: before the tool", "The tool"),
        ("The tool", "gate: after the tool", "A checked result"),
    ]
)

# %% [markdown]
# That is the idea of this chapter: **the model proposes, and code decides what happens.**
#
# The runtime is ordinary middleware, in `graphcourse.agent_runtime`. Each lesson shows a failure,
# builds the cure in a few plain lines, then uses the ready-made part. The lessons call this package
# the **reference runtime**.
#
# **Try it:** print `bare`, which has the endings in full, and then `fault_run("support", 60)`.
# That is chapter 8's agent without the runtime. Which bad ending do its own guards remove?
#
# ## Lessons
#
# 1. [A prompt made from parts](../runtime-demos/09-agent-runtime/Prompt_Templates.ipynb):
#    blocks, strict variables and a token budget.
# 2. [What to forget](../runtime-demos/09-agent-runtime/Memory_Pruning.ipynb):
#    summaries of old turns, and finding the relevant ones.
# 3. [ReAct without tool calls](../runtime-demos/09-agent-runtime/Orchestrator_ReAct.ipynb):
#    actions written as JSON, and three ways for a loop to end.
# 4. [Plan first, then act](../runtime-demos/09-agent-runtime/Orchestrator_PlanExecute.ipynb):
#    a list of steps, and a new one after a failure.
# 5. [When a tool goes wrong](../runtime-demos/09-agent-runtime/Tools_Sandbox.ipynb):
#    permissions, quotas, timeouts and half-done changes.
# 6. [Four gates](../runtime-demos/09-agent-runtime/Gates_Four.ipynb):
#    one failure caught at each, and a rule of your own.
#
# Do the lessons now, then come back for the table and the questions.
#
# ## Which to use
#
# | The trouble | Use | Watch for |
# |---|---|---|
# | The prompt has many parts, or is too long | `PromptEngine` | What is dropped first |
# | The conversation is too long | `Summaries` | A call parted from its result |
# | The answer is in a past turn or a policy | `Recall` | Synonyms, in a lexical search |
# | Each step depends on the last result | The ReAct loop, with `Limits` | How it ends |
# | The steps can be listed in advance | `plan_and_execute` | A step that fails |
# | The provider answers 429 or 500 | `Resilience`, which asks again | The wait before each retry |
# | A tool may hang, crash or be called twice | `ToolPolicy` | A change left half done |
# | A message should not reach the model | `BeforeModel` | A scan is only a heuristic |
# | A reply is broken, or names no real tool | `AfterModel` | The cost of each retry |
# | An action must not happen | `BeforeTool` | Every way to the action |
# | A result cannot be right | `AfterTool` | The tool has already run |

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - Models and tools fail. Decide in code how each failure ends: in an answer, a reply that says
#   what could not be done, or a hand-over.
# - The core has four parts: orchestrator, prompt engine, memory manager and tool manager.
#   Infrastructure is under it, and observation and control reach across.
# - A turn is a user's message and all that follows. Limits and repeats are counted by turn.
# - Four gates stand before and after the model, and before and after each tool. A rule after a
#   tool can withhold its result. Only a rule before it can prevent the action.
#
# ## Next
#
# The desk now survives a bad day, but you cannot yet see that it is having one.
# [Chapter 10](10-operations.ipynb) adds traces, logs and metrics, and uses them to find and fix
# what goes wrong.

# %% [raw] tags=["teaching"]
# expect = """That an idempotency key stops a repeated refund. The key belongs to one tool call, and
# a model that repeats itself makes two calls."""
# demo = """Put a third `refund` in the script of the first refund cell: Alice is paid `[5, 5, 5]`,
# and the assert fails. Do the same for `repeated`, with the runtime: still `[5]`."""
#
# [[slide]]
# title = "With the runtime, every simulated fault ends in a reply"
# cell = 'fault_run("bare"'
# code = ["bare, checked ="]
#
# [[slide]]
# title = "A repeated call has a new key, so it pays twice (simulated)"
# cell = "def refunds_paid"
# code = ["refund = Call", "paid = refunds_paid", "print(paid)"]
# note = """`refunds_paid` has Alice ask `asks` times, approves every call and lists the euros paid.
# The repeat is simulated."""
#
# [[slide]]
# title = "The runtime pays a repeated call once a turn (simulated)"
# cell = "asked_twice ="
#
# [[slide]]
# title = "The model proposes, and code checks at four gates"
# cell = '"gate: before the model"'
# code = []
