# %% [markdown]
# # Code around every model call
#
# Alice reads English and Bob reads German, so each needs a different system prompt. The marketplace
# also wants a record of every model call, to bill each shop for its tokens. Neither is a job for a
# tool, since a tool runs only if the model asks for it, and the loop that calls the model is hidden
# inside `create_agent`. **How do we run our own code inside that loop, knowing whose run it is?**
#
# Here is the desk, with one tool and one house rule in its system prompt.

# %%
from dataclasses import dataclass

from langchain.tools import ToolRuntime, tool

from graphcourse import Call, chat_model, draw, trace, watch_model
from graphcourse.shop import Shop


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


shop = Shop()
alice, bob = Context("teahouse", "alice"), Context("teahouse", "bob")


@tool
def find_order(order_id: str, runtime: ToolRuntime[Context]) -> str:
    """Find an order by its id and say where it is."""
    return str(shop.order(runtime.context.tenant, runtime.context.user_id, order_id))


# %% [markdown]
# **Middleware** is code that `create_agent` runs for you at fixed points in its loop. Each such
# point is a **hook**. You write a function, mark it with the hook's decorator, and list it in
# `middleware=`.

# %%
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

RULE = "Never promise a delivery date."


def make_agent(model: BaseChatModel, *middleware: AgentMiddleware) -> CompiledStateGraph:
    return create_agent(
        model, [find_order], system_prompt=RULE, middleware=middleware, context_schema=Context
    ).with_config(recursion_limit=16)


hello = {"messages": [("user", "Hello")]}
question = {"messages": [("user", "Where is order A1002?")]}

# %% [markdown]
# ## A prompt for each customer
#
# A `dynamic_prompt` function is called before each model call, and returns a system prompt. It gets
# a `ModelRequest`, which holds all that is about to be sent. `request.runtime` is the `Runtime`
# that a node would get, with the context in it.
#
# **Predict:** the agent has both a `system_prompt` and a dynamic prompt. What is the model told
# when Bob says hello?

# %%
from langchain.agents.middleware import ModelRequest, dynamic_prompt

LANGUAGES = {"en": "English", "de": "German", "fr": "French", "zh": "Chinese"}


def about(who: Context) -> str:
    customer = shop.customer(who.tenant, who.user_id)
    return f"You serve {customer.name} at the {who.tenant}, in {LANGUAGES[customer.locale]}."


@dynamic_prompt
def personal_prompt(request: ModelRequest[Context]) -> str:
    return about(request.runtime.context)


with watch_model() as seen:
    make_agent(chat_model(), personal_prompt).invoke(hello, context=bob)
print(seen[0].system)

assert "German" in seen[0].system
assert RULE not in seen.text

# %% [markdown]
# The house rule has gone, and nothing warned us. A dynamic prompt *replaces* the system prompt. To
# add to it, start from the one in the request.


# %%
@dynamic_prompt
def personal_prompt(request: ModelRequest[Context]) -> str:
    return f"{request.system_message.text} {about(request.runtime.context)}"


agent = make_agent(chat_model(), personal_prompt)
for who, language in [(alice, "English"), (bob, "German")]:
    with watch_model() as seen:
        result = agent.invoke(hello, context=who)
    print(seen[0].system)

    assert RULE in seen[0].system and language in seen[0].system
    assert "system" not in [message.type for message in result["messages"]]

# %% [markdown]
# One agent, and a prompt for each customer. The prompt is made for the request and never enters the
# state. The model now knows the customer's name and shop, but only because we wrote them into the
# prompt.
#
# ## Before and after the model
#
# `before_model` and `after_model` functions look like nodes. They take the state and the runtime,
# and return an update or `None`. (`AgentState` is the schema of an agent's state, with its
# `messages`.) Our two hooks keep the record for the bill. A reply carries its token counts in
# `usage_metadata`.

# %%
from langchain.agents.middleware import after_model, before_model
from langgraph.runtime import Runtime

log: list[str] = []
bill: list[tuple[str, int]] = []


@before_model
def note_call(state: AgentState, runtime: Runtime[Context]) -> None:
    log.append(f"before: {runtime.context.user_id}, {len(state['messages'])} in the conversation")


@after_model
def charge(state: AgentState, runtime: Runtime[Context]) -> None:
    tokens = state["messages"][-1].usage_metadata["total_tokens"]
    bill.append((runtime.context.tenant, tokens))
    log.append(f"after:  charge the {runtime.context.tenant} for {tokens} tokens")


agent = make_agent(chat_model(), personal_prompt, note_call, charge)

# %% [markdown]
# **Predict:** `charge` is an `after_model` hook. Bob asks one question, which takes one look-up.
# How many entries does the bill get?

# %%
log.clear()
bill.clear()
with watch_model() as seen:
    run = trace(agent, question, context=bob)
print(*log, sep="\n")

assert len(bill) == 2
assert bill == [("teahouse", sent.input_tokens + sent.output_tokens) for sent in seen]
assert log[0].startswith("before: bob")

# %% [markdown]
# Two: one for the call that asks for the tool, and one for the answer. These hooks run once for
# each model call. (For once in each run, there are `before_agent` and `after_agent`.) They look
# like nodes because they are nodes.

# %%
draw(agent)

one_call = ["note_call.before_model", "model", "charge.after_model"]
assert run.path == [*one_call, "tools", *one_call]

# %% [markdown]
# Each takes a step, so this run took seven steps where a bare agent takes three. Allow for that in
# `recursion_limit`. (The dashed arrow from `charge` back to `note_call` is for a hook that sends
# the run back to the model. Ours never do.)
#
# ## Around the model, around a tool
#
# `personal_prompt` is not in the picture. It belongs to a second kind of hook, which runs *inside*
# a node. A **wrap hook** gets the request and a `handler`, the function that carries the request
# out. It may change the request first, call the handler again if it fails, or not call it at all.
# `dynamic_prompt` is a short way to write a `wrap_model_call` that changes only the prompt.
#
# These two wrap the model and the tool, and only take notes. (They serve `invoke` and `stream`. For
# `ainvoke`, write them with `async def` and await the handler.)

# %%
from collections.abc import Callable

from langchain.agents.middleware import (
    ModelResponse,
    ToolCallRequest,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import ToolMessage


@wrap_model_call
def note_prompt(request: ModelRequest[Context], handler: Callable) -> ModelResponse:
    log.append(f"prompt: {request.system_message.text}")
    return handler(request)


@wrap_tool_call
def note_tool(request: ToolCallRequest, handler: Callable) -> ToolMessage:
    result = handler(request)
    log.append(f"tool:   {request.runtime.context.user_id} was told {result.text!r}")
    return result


# %% [markdown]
# ## In what order?
#
# We list all five, with the two that deal with the prompt at the front. The stand-in follows a
# script here, so that the log is the same for every reader.
#
# **Predict:** `note_prompt` is listed first, then `personal_prompt`, which adds Bob's language.
# Does `note_prompt` write the first line of the log? Does the prompt that it records mention
# German?


# %%
def log_of(*middleware: AgentMiddleware) -> list[str]:
    log.clear()
    model = chat_model(script=[Call("find_order", {"order_id": "A1002"}), "It has been shipped."])
    make_agent(model, *middleware).invoke(question, context=bob)
    return list(log)


lines = log_of(note_prompt, personal_prompt, note_tool, charge, note_call)
print(*lines, sep="\n")

kinds = [line.split(":")[0] for line in lines]
assert kinds == ["before", "prompt", "after", "tool", "before", "prompt", "after"]
assert lines[1] == f"prompt: {RULE}"

# %% [markdown]
# No to both. Between kinds of hook, the list has no say: `before_model` runs first, then the wrap
# hooks with the model inside them, then `after_model`. So a `before_model` hook runs before the
# dynamic prompt exists.
#
# Among wrap hooks, the list decides. The first is the outermost, and its `handler` leads to the
# next. `note_prompt` saw the request before `personal_prompt` had changed it, so our record is of a
# prompt that was never sent. To see the final request, go last.

# %%
with watch_model() as seen:
    lines = log_of(personal_prompt, note_prompt)
print(lines[0])

assert lines[0] == f"prompt: {seen[0].system}"
assert "German" in lines[0]

# %% [markdown]
# The node hooks follow the same plan. Think of the list as layers round the model: a request goes
# in through the first layer first, and the reply comes out through it last.


# %%
def layer(name: str) -> list[AgentMiddleware]:
    return [
        before_model(lambda state, runtime: log.append(f"{name} in"), name=f"{name}_in"),
        after_model(lambda state, runtime: log.append(f"{name} out"), name=f"{name}_out"),
    ]


lines = log_of(*layer("first"), *layer("second"))
print(lines[:4])

assert lines[:4] == ["first in", "second in", "second out", "first out"]

# %% [markdown]
# ## Remember
#
# - Middleware runs inside the agent's loop, whatever the model asks for. It reads the context from
#   `runtime` or `request.runtime`.
# - `dynamic_prompt` replaces the system prompt of each request, and writes nothing to the state.
# - `before_model` and `after_model` are nodes, and can update the state. `wrap_model_call` and
#   `wrap_tool_call` stand round one call, and can change, repeat or skip it.
# - The order is before, wrap, after. Within a kind, the first in the list is the outermost.
#
# **Try it:** make `note_tool` return
# `ToolMessage("The records are closed.", tool_call_id=request.tool_call["id"])` without calling
# `handler`. Run `log_of(note_tool)` under `watch_model`. Does the model ever hear of Bob's cups?

# %% [raw] tags=["teaching"]
# expect = "That a dynamic prompt adds to the system prompt. It replaces it, and nothing warns you."
# demo = """Run `log_of(note_prompt, personal_prompt)`, then swap the two. The logged prompt
# mentions German only when `note_prompt` is last."""
#
# [[slide]]
# title = "A dynamic prompt replaces the system prompt"
# cell = "LANGUAGES ="
# code = ["RULE =", "def personal_prompt", "make_agent(chat_model(), personal", "print(seen[0]"]
# note = """`make_agent` passes `system_prompt=RULE`. `about` writes one sentence: the customer's
# name, shop and language."""
#
# [[slide]]
# title = "To add to the prompt, start from the one in the request"
# cell = "for who, language in"
# code = ["def personal_prompt"]
#
# [[slide]]
# title = "`before_model` and `after_model` hooks are nodes of the loop"
# cell = "draw(agent)"
# code = []
# note = "`note_call` logs each model call, and `charge` bills the shop for its tokens."
#
# [[slide]]
# title = "The order is before, wrap, after, and the first wrap is outermost"
# cell = "def log_of"
# code = ["def note_prompt", "lines = log_of"]
# note = """`personal_prompt` is the wrap hook that adds the language. `note_call` is a
# `before_model` hook, `charge` an `after_model` hook and `note_tool` a `wrap_tool_call` hook."""
