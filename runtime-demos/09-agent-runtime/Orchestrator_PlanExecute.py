# %% [markdown]
# # Plan first, then act
#
# Alice has moved, and asks for two of her orders to go to the new address. A
# [ReAct agent](Orchestrator_ReAct.ipynb) chooses one action at a time, and has finished whenever
# the model says so. Nothing outside the model knows that the job has two parts.
# **How do we keep track of a job with several steps, even when one of them fails?**
#
# ## Half a job
#
# An address can be changed only while the order is being packed. Alice's A1006 is, but her A1004
# has been shipped. Every model here is the stand-in with a script, so its choices are simulated.
#
# A tool raises `ToolException` to say no. With `handle_tool_error`, the model gets those words as a
# result whose status is `error`, and the run goes on.

# %%
import json

from langchain.agents import create_agent
from langchain.tools import ToolException, tool
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model, draw, trace, watch_model
from graphcourse.shop import Shop, ShopError

NEW = "9 High Street, York"
TASK = f"Send A1004 and A1006 to {NEW}."
request = {"messages": [("user", TASK)]}


def make_agent(shop: Shop, script: list) -> CompiledStateGraph:
    @tool
    def change_address(order_id: str, address: str) -> str:
        """Change where an order is sent."""
        try:
            shop.change_address("teahouse", "alice", order_id, address)
        except ShopError as error:
            raise ToolException(str(error)) from error
        return f"{order_id} now goes to {address}."

    change_address.handle_tool_error = True  # a tool message with the status "error"
    return create_agent(chat_model(script=script), [change_address]).with_config(recursion_limit=6)


# %% [markdown]
# This model tries the first order, reads the error, apologises and forgets the second.

# %%
TRY_A1004 = [Call("change_address", {"order_id": "A1004", "address": NEW}), "Sorry, too late."]
TRY_A1006 = [Call("change_address", {"order_id": "A1006", "address": NEW}), "Changed."]


def address_of_a1006(shop: Shop) -> str:
    return shop.order("teahouse", "alice", "A1006").address


shop = Shop()
messages = make_agent(shop, TRY_A1004).invoke(request)["messages"]
print("tool: ", messages[-2].text)
print("reply:", messages[-1].text)
print("A1006:", address_of_a1006(shop))

assert messages[-2].status == "error"
assert address_of_a1006(shop) != NEW

# %% [markdown]
# The run ended normally, and her tea will go to the old house.
#
# ## A list that the code holds
#
# In **Plan-and-Execute**, a **planner** model first writes the steps down. Code then gives them,
# one at a time, to an **executor**, which is an ordinary agent. The job is over when the list is
# empty, whatever the executor thinks.
#
# A plan is made before any tool has run, so it can be wrong. After a failure we tell the planner
# what has happened and ask for the rest again. That is **replanning**, and like any loop it needs a
# limit.

# %%
from langchain_core.language_models import BaseChatModel


def by_hand(planner: BaseChatModel, executor: CompiledStateGraph) -> list[str]:
    results: list[str] = []
    for _ in range(3):
        prompt = f'Plan what is left, as JSON {{"steps": [...]}}. Task: {TASK} So far: {results}'
        for step in json.loads(planner.invoke(prompt).text)["steps"]:
            messages = executor.invoke({"messages": [("user", step)]})["messages"]
            failed = any(m.type == "tool" and m.status == "error" for m in messages)
            results.append(f"{'Failed' if failed else 'Done'}: {step}")
            if failed:
                break  # later steps may have counted on this one
        else:
            return results
    return [*results, "Gave up."]


# %% [markdown]
# **Predict:** the planner gives the plan `FIRST`, whose step for A1004 fails, and then `SECOND`.
# Both plans have a step for A1006. How many times is that step carried out?

# %%
FIRST = json.dumps({"steps": [f"Send A1004 to {NEW}", f"Send A1006 to {NEW}"]})
SECOND = json.dumps({"steps": [f"Send A1006 to {NEW}"]})

shop = Shop()
results = by_hand(chat_model(script=[FIRST, SECOND]), make_agent(shop, TRY_A1004 + TRY_A1006))
print(*results, sep="\n")

assert results == [f"Failed: Send A1004 to {NEW}", f"Done: Send A1006 to {NEW}"]
assert address_of_a1006(shop) == NEW

# %% [markdown]
# Once. The failure threw away the rest of the first plan, and the second took its place.
#
# ## The same as a graph
#
# Our plan lives in a local variable, where no checkpointer can save it. `plan_and_execute`, from
# the reference runtime, keeps it in the state and carries out one step of the plan in each step of
# the graph. It also checks the plan's form, and has the planner write the reply.

# %%
from graphcourse.agent_runtime import outcome_of, plan_and_execute

REPLY = "A1006 will go to York. A1004 had already left."
shop = Shop()
planner = chat_model(script=[FIRST, SECOND, REPLY], model="planner")
desk = plan_and_execute(planner, make_agent(shop, TRY_A1004 + TRY_A1006))

with watch_model() as seen:
    run = trace(desk, request)
draw(desk)

outer = [node for node in run.path if "/" not in node]  # without the executor's own nodes
print(*outer)

assert outer == ["plan", "execute", "plan", "execute", "answer"]
assert address_of_a1006(shop) == NEW
assert [message.text for message in run.result["messages"]] == [TASK, REPLY]

# %% [markdown]
# The thread holds only Alice's request and the reply. Here is what the planner was sent the second
# time, with the tool's own words for what went wrong.

# %%
to_planner = [sent for sent in seen if sent.body["model"] == "planner"]
print(to_planner[1].messages[-1]["content"])
print(f"\n{len(seen)} requests, {len(to_planner)} of them to the planner")

assert "Failed:" not in to_planner[0].text
assert f"Failed: Send A1004 to {NEW} -> {messages[-2].text}" in to_planner[1].text
assert not any(sent.tools for sent in to_planner)
assert (len(seen), len(to_planner)) == (7, 3)

# %% [markdown]
# That is the price: seven requests, where a ReAct agent that did not forget would make three, one
# for each order and one for the reply. For a question that needs one look-up, do not plan. Note
# also that the planner is not shown the tools, and can ask for a step that none of them does.
#
# ## The same plan again
#
# **Predict:** the step for A1004 always fails, the planner gives the plan `FIRST` every time, and
# `replans=1`. How many plans are made, and does A1006 get its new address?

# %%
shop = Shop()
desk = plan_and_execute(chat_model(script=[FIRST] * 9), make_agent(shop, TRY_A1004 * 9), replans=1)

result = desk.invoke(request)
last = result["messages"][-1]
print(*result["results"], last.text, sep="\n")

assert result["plans_made"] == 2
assert address_of_a1006(shop) != NEW
assert (outcome_of(last), last.response_metadata["reason"]) == ("handed_over", "limit_on_plans")

# %% [markdown]
# Two, the first and one more, and neither gets as far as A1006. A plan does not make a model
# wiser. But this time the run does not pass for a success: it ends in a hand-over, and `results`
# tells the colleague what was tried.
#
# ## Remember
#
# - The planner writes the steps, code holds the list, and an ordinary agent carries out each one.
# - After a failure, drop the rest of the plan and show the planner what happened. Limit how often.
# - Planning costs extra requests. Use it for jobs with several parts.
#
# **Try it:** in the last cell, give the planner the script `["First I will look.", SECOND, REPLY]`
# and the executor `TRY_A1006`, and take out the last two asserts. Does a plan that cannot be read
# count against `replans`?

# %% [raw] tags=["teaching"]
# expect = """That a plan makes the model wiser. It lets code keep track of the steps, so that half
# a job does not pass for a whole one."""
# demo = """Set `replans=2` in the last cell. The same step fails three times before the hand-over,
# and the assert on `plans_made` fails."""
#
# [[slide]]
# title = "A simulated agent does half the job, and ends normally"
# cell = "TRY_A1004 = ["
# code = ["TASK = ", "TRY_A1004 = [", "messages = make_agent"]
#
# [[slide]]
# title = "After a failure, a new plan replaces the rest (simulated)"
# cell = "FIRST = json"
# code = ["FIRST = ", "SECOND = ", "for step in json"]
# note = "`by_hand` gives each step to an agent. After a failed step it asks the planner again."
#
# [[slide]]
# title = "As a graph, the plan is in the state and can be saved"
# cell = "draw(desk)"
# code = []
# note = "The last line is the path of this run: two plans, a step of each, and the reply."
#
# [[slide]]
# title = "A limit on replanning ends in a hand-over (simulated)"
# cell = "[FIRST] * 9"
# code = ["FIRST = ", "desk = plan_and", "result = desk", "last = ", "print(*result"]
