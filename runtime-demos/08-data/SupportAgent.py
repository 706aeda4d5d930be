# %% [markdown]
# # The shop's support agent
#
# Alice has a busy afternoon. She checks an order, sends it to a new address, asks to be phoned in
# future, and wants her money back for a teapot, which a manager must approve. Tomorrow she will
# start a new chat. **Where does each piece of her data go when one agent does all this?**
#
# | Data | Must last | Place |
# |---|---|---|
# | Tenant, user, permissions | One run, then be checked afresh | Context |
# | Messages, the selected order | This conversation | State |
# | Which conversation this is | One run | Config |
# | How she likes to be contacted | Across conversations | Store |
# | Orders, addresses, refunds | As long as the business | The shop's own records |

# %%
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, NotRequired

from langchain.agents import AgentState, create_agent
from langchain.messages import ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.types import Command

from graphcourse import chat_model, diagram, watch_model
from graphcourse.shop import Shop, ShopError


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str
    permissions: frozenset[str] = frozenset()


class DeskState(AgentState):
    selected_order: NotRequired[Annotated[str, lambda old, new: new]]


shop = Shop()
alice = Context("teahouse", "alice", frozenset({"refund"}))

# %% [markdown]
# ## The tools
#
# Every tool takes the customer from the context, so the model cannot name another. Looking up an
# order also selects it, with [a Command](ToolRuntime_Command.ipynb), which is why `selected_order`
# has a reducer.


# %%
@tool
def look_up_order(order_id: str, runtime: ToolRuntime[Context]) -> Command:
    """Look up one order's status and address, and select it."""
    order = shop.order(runtime.context.tenant, runtime.context.user_id, order_id)
    found = ToolMessage(f"{order}, to {order.address}", tool_call_id=runtime.tool_call_id)
    return Command(update={"selected_order": order.order_id, "messages": [found]})


@tool
def change_address(order_id: str, address: str, runtime: ToolRuntime[Context]) -> str:
    """Send an order to a new address."""
    order = shop.change_address(runtime.context.tenant, runtime.context.user_id, order_id, address)
    return f"{order.order_id} will go to {order.address}."


# %% [markdown]
# The preference goes to the [store](../07-runtime/ToolRuntime_Store.ipynb). The refund carries
# [its `task_id` as a key](../07-runtime/ToolRuntime_ExecutionInfo.ipynb), so that the shop pays a
# retried call once.


# %%
@tool
def set_contact_preference(
    channel: Literal["email", "phone", "post"], runtime: ToolRuntime[Context]
) -> str:
    """Remember how the customer prefers to be contacted."""
    namespace = ("preferences", runtime.context.tenant, runtime.context.user_id)
    runtime.store.put(namespace, "contact", {"channel": channel})
    return f"Saved: contact by {channel}."


@tool
def refund_order(order_id: str, runtime: ToolRuntime[Context]) -> str:
    """Refund an order in full."""
    who, key = runtime.context, runtime.execution_info.task_id
    refund = shop.refund(who.tenant, who.user_id, order_id, key=key)
    return f"Refunded {refund.amount} euros for {refund.order_id}."


# %% [markdown]
# ## The middleware
#
# The model sees no state but the messages, so a dynamic prompt tells it the selected order, and the
# preference too. An exception in a tool would end the run. The built-in **`ToolErrorMiddleware`**
# turns the ones you choose into a tool result: here the shop's refusals, which are written for
# customers.

# %%
from langchain.agents.middleware import (
    ModelRequest,
    ToolCallRequest,
    ToolErrorMiddleware,
    dynamic_prompt,
)


@dynamic_prompt
def briefing(request: ModelRequest[Context]) -> str:
    who, store = request.runtime.context, request.runtime.store
    saved = store.get(("preferences", who.tenant, who.user_id), "contact")
    return (
        "You work at a support desk. Do what is asked with your tools, without asking back. "
        f"Selected order: {request.state.get('selected_order') or 'none'}. "
        f"Contact by: {saved.value['channel'] if saved else 'not known'}."
    )


def explain(error: Exception, request: ToolCallRequest) -> str | None:
    return f"Error: {error}" if isinstance(error, ShopError) else None  # None: let it end the run


# %% [markdown]
# A refund must pass two checks. One is the [permission](../07-runtime/ToolRuntime_Permission.ipynb)
# in the context. The other is a person. The built-in **`HumanInTheLoopMiddleware`** calls
# [`interrupt`](../../06-specialApi/InterruptDemo.ipynb) before the tools that you name. In its
# `per_call` mode it does so in a `wrap_tool_call` hook, once for each call.

# %%
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call


@wrap_tool_call
def permission(request: ToolCallRequest, handler: Callable) -> ToolMessage | Command:
    call, who = request.tool_call, request.runtime.context
    if call["name"] == "refund_order" and "refund" not in who.permissions:
        return ToolMessage("Error: no permission.", tool_call_id=call["id"], status="error")
    return handler(request)


approval = HumanInTheLoopMiddleware(
    {"refund_order": {"allowed_decisions": ["approve", "reject"]}}, interrupt_mode="per_call"
)

# %% [markdown]
# `desk` puts it all together, with the two checks in whichever order we give them.

# %%
from langchain.agents.middleware import AgentMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.memory import InMemoryStore


def desk(*checks: AgentMiddleware) -> CompiledStateGraph:
    return create_agent(
        chat_model(),
        [look_up_order, change_address, set_contact_preference, refund_order],
        middleware=[briefing, *checks, ToolErrorMiddleware(explain)],
        state_schema=DeskState,
        context_schema=Context,
        checkpointer=InMemorySaver(),
        store=InMemoryStore(),
    ).with_config(recursion_limit=12)


# %% [markdown]
# `turn` sends a message, or a Command that resumes. It prints what the tools returned in that run,
# and any request for approval. You may skip its code.

# %%
from langgraph.types import GraphOutput

today = {"configurable": {"thread_id": "alice-today"}}


def turn(agent: CompiledStateGraph, said: str | Command, who: object) -> GraphOutput:
    before = len(agent.get_state(today).values.get("messages", []))
    is_text = isinstance(said, str)
    print(">", said if is_text else f"(the manager: {said.resume['type']})")
    given = {"messages": [("user", said)]} if is_text else said
    output = agent.invoke(given, today, context=who, version="v2")
    for message in output.value["messages"][before:]:
        if message.type == "tool":
            print("  tool:  ", message.text.replace("\n", "; "))
    for pause in output.interrupts:
        print("  paused:", pause.value["name"], pause.value["args"])
    return output


# %% [markdown]
# ## Two checks on a refund
#
# Start with the refund, and suppose that Alice's account has lost the right to one. The manager
# says yes by resuming with `APPROVE`.
#
# **Predict:** the desk lists `approval`, then `permission`. Alice asks for a refund without the
# permission. Is the manager asked? Is anything paid?

# %%
blocked = Context("teahouse", "alice")
APPROVE = Command(resume={"type": "approve"})

shop, first_try = Shop(), desk(approval, permission)
asked = turn(first_try, "Refund order A1001.", blocked)
turn(first_try, APPROVE, blocked)

assert len(asked.interrupts) == 1
assert shop.refunds == []

# %% [markdown]
# Nothing is paid, but the manager was asked about a refund that Alice had no right to, and Alice
# was kept waiting. The first middleware in the list is the outermost, so the pause came before the
# check. Swap them.

# %%
swapped = desk(permission, approval)
asked = turn(swapped, "Refund order A1001.", blocked)

assert not asked.interrupts
assert any(m.text == "Error: no permission." for m in asked.value["messages"])

# %% [markdown]
# Now nobody is disturbed. But a manager may take days to answer, and much can change in that time.
#
# **Predict:** `permission` is listed before `approval`. Alice has the permission when she asks for
# a refund, and has lost it by the time the manager approves. Is she paid?

# %%
shop, swapped = Shop(), desk(permission, approval)
asked = turn(swapped, "Refund order A1001.", alice)
resumed = turn(swapped, APPROVE, blocked)

assert len(asked.interrupts) == 1
assert any(m.text == "Error: no permission." for m in resumed.value["messages"])
assert shop.refunds == []

# %% [markdown]
# No. A resumed tool call starts again from the outermost middleware, and the context is
# [not saved](Context_NotSaved.ipynb), so the check ran a second time on what was passed with the
# resume. A permission kept in the state would have come back as it was on the day she asked.
#
# So resume with the *customer's* context, looked up afresh. Who may approve is a separate question,
# which your application must settle before it sends the Command.
#
# This is the path of a refund through the finished desk:

# %%
diagram(
    [
        ("model", "calls refund_order", "permission"),
        ("permission", "missing", "error to the model"),
        ("permission", "held", "manager"),
        ("manager", "rejects", "error to the model"),
        ("manager", "approves", "permission, again"),
        ("permission, again", "lost", "error to the model"),
        ("permission, again", "held", "shop"),
        ("shop", "refuses", "error to the model"),
        ("shop", "pays", "result to the model"),
    ]
)

# %% [markdown]
# ## The whole afternoon
#
# Now for Alice's conversation. On the way she mistypes an id as A1002, which is Bob's order.

# %%
shop, agent = Shop(), desk(permission, approval)

looked = turn(agent, "Where is order A1006?", alice)
turn(agent, "Change its address to 9 High Street, York.", alice)
turn(agent, "Remember that I prefer to be contacted by phone.", alice)
mistyped = turn(agent, "Where is order A1002?", alice).value["messages"]
turn(agent, "Refund order A1001.", alice)
assert shop.refunds == []
turn(agent, APPROVE, alice)

assert looked.value["selected_order"] == "A1006"
assert "9 High Street" in shop.order("teahouse", "alice", "A1006").address
assert agent.store.get(("preferences", "teahouse", "alice"), "contact").value["channel"] == "phone"
assert "Error: You have no order A1002." in [message.text for message in mistyped]
assert mistyped[-1].type == "ai"
assert [(refund.order_id, refund.amount) for refund in shop.refunds] == [("A1001", 30)]

# %% [markdown]
# The shop's refusal did not end the run, so the model could tell her about it. The refund was paid
# only after the manager's answer.
#
# **Predict:** today Alice selected order A1006, changed its address and asked to be phoned.
# Tomorrow she asks about it on a new thread. Which does the agent still have: the selected order,
# the preference, the new address?

# %%
from uuid import uuid4

tomorrow = {"configurable": {"thread_id": str(uuid4())}}
with watch_model() as seen:
    result = agent.invoke(
        {"messages": [("user", "Where is order A1006?")]}, tomorrow, context=alice
    )
found = next(message.text for message in result["messages"] if message.type == "tool")
print("prompt:", seen[0].system)
print("tool:  ", found)

assert "Selected order: none" in seen[0].system
assert "Contact by: phone" in seen[0].system
assert "9 High Street" in found
assert "alice" not in seen.text and "teahouse" not in seen.text

# %% [markdown]
# The selection stayed with yesterday's thread. The preference came from the store and the address
# from the shop. The context chose whose they were, and was never sent to the model.
#
# ## The packaged agent
#
# `graphcourse` has a finished version of this agent, `support_agent`. It also lists orders, looks
# up benefits, refunds part of a price and runs async. It says so when the context is missing, and
# copes with a customer who writes again while an approval is open. Start reading it at
# `src/graphcourse/shop/agent.py`.

# %%
from graphcourse.shop import SupportContext, support_agent

shop = Shop()
packaged = support_agent(shop=shop, checkpointer=InMemorySaver(), store=InMemoryStore())
customer = SupportContext("teahouse", "alice", frozenset({"refund"}))

turn(packaged, "List my orders.", customer)
turn(packaged, "Refund 10 euros of order A1001.", customer)
turn(packaged, APPROVE, customer)

assert [refund.amount for refund in shop.refunds] == [10]

# %% [markdown]
# ## Remember
#
# - Place data by how long it must last: context for a run, state for a conversation, the store for
#   a customer. Orders and money stay in the shop's own records.
# - List the permission check before the approval. It then runs before anyone is asked, and again
#   on resume.
# - Pass the context with every run, a resume too.
# - Send the model the refusals that it can explain, and let other errors end the run.
#
# **Try it:** in "The whole afternoon", resume with
# `Command(resume={"type": "reject", "message": "The teapot was used."})`. What is the model told,
# and which assert fails? Then try `{"type": "yes"}`.

# %% [raw] tags=["teaching"]
# expect = """That a permission checked before the pause still counts after it. The resumed call is
# checked again, on the context that is passed with the resume."""
# demo = """In "The whole afternoon", resume with `Command(resume={"type": "reject", "message": "The
# teapot was used."})`. The model is told the reason, nothing is paid, and the last assert fails."""
#
# [[slide]]
# title = "A hook refuses a refund that the context does not permit"
# cell = "def permission"
# code = ["def permission"]
#
# [[slide]]
# title = "With approval first, the manager is asked in vain"
# cell = "first_try ="
# code = ["blocked = ", "APPROVE = ", "shop, first_try", "asked = turn", "turn(first_try, APPROVE"]
# note = """`approval` pauses for a manager before a refund. `desk` lists the two checks as
# middleware in the order given. `blocked` has no permissions."""
#
# [[slide]]
# title = "With permission first, it is checked again on resume"
# cell = "resumed = turn"
# code = ["alice = Context", "blocked = ", "shop, swapped", "asked = turn", "resumed = turn"]
#
# [[slide]]
# title = "A refund passes the permission check twice"
# cell = '"calls refund_order"'
# code = []
