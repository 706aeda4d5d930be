# %% [markdown]
# # One agent, many customers
#
# "What are my benefits?" has no single answer. Each shop sets its own discount and return period
# for each level of membership, and Bob would like to hear his in German. None of that is in the
# question, but the web page knows it all once the customer has signed in. **How does one agent give
# each customer the right answer?**
#
# ## What the desk knows before the question
#
# Four facts decide the answer. They come from your own code, and they stay the same for the whole
# run, so they belong in the [context](../../04-node/Node_Parameters.ipynb). The **locale** is the
# customer's language. `sign_in` stands for the web page: it is called after the password has been
# checked.

# %%
from dataclasses import dataclass

from graphcourse import Call, chat_model, expect_error
from graphcourse.shop import Shop

shop = Shop()


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str
    membership: str
    locale: str


def sign_in(tenant: str, user_id: str) -> Context:
    customer = shop.customer(tenant, user_id)
    return Context(tenant, user_id, customer.membership, customer.locale)


alice = sign_in("teahouse", "alice")
print(alice)

# %% [markdown]
# A plain function turns a context into an answer, and uses all four fields to do it.

# %%
WORDING = {
    "en": "{name}: {percent}% off, returns within {days} days",
    "de": "{name}: {percent}% Rabatt, Retoure innerhalb von {days} Tagen",
    "fr": "{name} : {percent}% de remise, retours sous {days} jours",
}


def describe_benefits(context: Context) -> str:
    name = shop.customer(context.tenant, context.user_id).name
    benefits = shop.benefits(context.tenant, context.membership)
    wording = WORDING.get(context.locale, WORDING["en"])
    return wording.format(name=name, percent=benefits.discount_percent, days=benefits.return_days)


print(describe_benefits(alice))

# %% [markdown]
# ## Getting the context into a tool
#
# An agent takes context as any graph does: `context_schema=` when you make it, and `context=` when
# you run it. In a node you would now add the parameter `runtime: Runtime[Context]`, so it is
# tempting to do the same in a tool.

# %%
from langchain.agents import create_agent
from langchain.tools import tool
from langgraph.runtime import Runtime
from pydantic import PydanticInvalidForJsonSchema


@tool
def like_a_node(runtime: Runtime[Context]) -> str:
    """Look up the benefits of the signed-in customer."""
    return describe_benefits(runtime.context)


question = {"messages": [("user", "What are my benefits?")]}
broken = create_agent(chat_model(), tools=[like_a_node], context_schema=Context)

with expect_error(PydanticInvalidForJsonSchema, "Failed to generate JSON schema"):
    broken.invoke(question, {"recursion_limit": 8}, context=alice)

# %% [markdown]
# A tool's parameters are there for the model to fill in. LangChain took `runtime` for one of those,
# tried to describe a `Runtime` to the model in JSON, and failed.
#
# The type for tools is **`ToolRuntime`**. It marks the parameter as one that the agent fills in.
# The type of your context goes in the square brackets.

# %%
from langchain.tools import ToolRuntime


@tool
def get_benefits(runtime: ToolRuntime[Context]) -> str:
    """Look up the benefits of the signed-in customer."""
    return describe_benefits(runtime.context)


agent = create_agent(
    chat_model(),
    tools=[get_benefits],
    system_prompt="You work at a shop's support desk. Reply in the language of the tool's result.",
    context_schema=Context,
).with_config(recursion_limit=8)

messages = agent.invoke(question, context=alice)["messages"]
calls = [call for message in messages if message.type == "ai" for call in message.tool_calls]
print("call: ", calls[0]["name"], calls[0]["args"])
print("reply:", messages[-1].text)

assert (calls[0]["name"], calls[0]["args"]) == ("get_benefits", {})

# %% [markdown]
# The model chose the tool and gave it no arguments. The rest came from the context.
#
# ## The same question, five times
#
# Here are five customers, all served by that one agent. We print what the tool returned, since a
# model would word its reply differently each time.
#
# **Predict:** Dana at the teahouse and Alice at the bikeshop are both basic members who read
# English. Apart from the name, must they get the same answer?


# %%
def tool_result(context: Context) -> str:
    messages = agent.invoke(question, context=context)["messages"]
    return next(message.text for message in messages if message.type == "tool")


answers = {}
for tenant, users in {"teahouse": ["alice", "dana", "bob"], "bikeshop": ["alice", "bob"]}.items():
    for user_id in users:
        context = sign_in(tenant, user_id)
        answers[tenant, user_id] = tool_result(context)
        print(f"{tenant} {context.membership:5} {context.locale} |", answers[tenant, user_id])

assert answers["teahouse", "alice"] == "Alice Martin: 10% off, returns within 60 days"
assert answers["teahouse", "dana"] == "Dana Rossi: 0% off, returns within 14 days"
assert answers["teahouse", "bob"] == "Bob Keller: 0% Rabatt, Retoure innerhalb von 14 Tagen"
assert answers["bikeshop", "alice"] == "Alice Okafor: 0% off, returns within 30 days"

# %% [markdown]
# No: a basic member has 14 days at one shop and 30 at the other. Every field had its effect. From
# the first line to the second the membership changes the numbers, and from the second to the third
# the locale changes the language. And the user id `alice` is a different person in each shop, so a
# user id is of no use without its tenant.
#
# ## Leaving the context out
#
# Suppose that one page of the web site forgets `context=`. We give the stand-in a script, so that
# we know what the model will do.
#
# **Predict:** the agent has a `context_schema`, and is run twice with no context. The first run
# only answers a greeting, and the second calls `get_benefits`. Which run fails?

# %%
model = chat_model(script=["Hello!", Call("get_benefits", {})])
forgetful = create_agent(model, tools=[get_benefits], context_schema=Context)
forgetful = forgetful.with_config(recursion_limit=8)

greeting = forgetful.invoke({"messages": [("user", "Hello")]})
print(greeting["messages"][-1].text)

assert greeting["messages"][-1].type == "ai"

with expect_error(AttributeError, "'NoneType' object has no attribute 'tenant'"):
    forgetful.invoke(question)

# %% [markdown]
# Only the second. `context_schema` does not make the context compulsory, and nothing goes wrong
# until a tool reads it. A quick test with "Hello" would have passed. So call the agent from one
# function that requires a `Context`, as `tool_result` does.
#
# ## Keep the square brackets
#
# Many examples write a bare `ToolRuntime`. The tool works, but Pydantic, the library that checks a
# tool's arguments, then expects the context to be `None`. We catch its warning to read it.

# %%
import re
import warnings


@tool
def bare(runtime: ToolRuntime) -> str:
    """Look up the benefits of the signed-in customer."""
    return describe_benefits(runtime.context)


noisy = create_agent(chat_model(), tools=[bare], context_schema=Context)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    noisy.invoke(question, {"recursion_limit": 8}, context=alice)

warning = str(caught[0].message)
print(warning.splitlines()[0], re.findall(r"input_value=Context\(.*?\)", warning)[0])

assert "input_value=Context(tenant='teahouse'" in warning

# %% [markdown]
# The warning quotes the start and the end of the context, and on a server it would go to the log.
#
# ## Remember
#
# - Make the agent once, with `context_schema=Context`. Say who is asking on each run, with
#   `context=`.
# - A tool asks for the context with `runtime: ToolRuntime[Context]`. `Runtime` is for nodes, and a
#   bare `ToolRuntime` puts your context in a warning.
# - A missing context is `None`, and is noticed only when something reads it.
#
# **Try it:** Chen's locale at the teahouse is `zh`. Predict
# `tool_result(sign_in("teahouse", "chen"))`, then run it. Now pass
# `Context("teahouse", "dana", "gold", "en")`. Does anything check that Dana is a gold member?

# %% [raw] tags=["teaching"]
# expect = """That `context_schema` makes the context compulsory. A run without one starts as usual,
# and fails only when something reads it."""
# demo = """Run `tool_result(Context("teahouse", "dana", "gold", "en"))`. Dana, a basic member, gets
# 10% off: nothing checks a context."""
#
# [[slide]]
# title = "A node's `Runtime` does not work in a tool"
# cell = "def like_a_node"
# code = ["def like_a_node", "broken = ", "broken.invoke"]
# output = ["PydanticInvalid"]
#
# [[slide]]
# title = "A `ToolRuntime` is filled in by the agent, not by the model"
# cell = "def get_benefits"
# code = ["def get_benefits", "messages = agent.invoke"]
# output = ["call:"]
#
# [[slide]]
# title = "One agent gives each customer the benefits of their own shop"
# cell = "def tool_result"
# code = ["def describe_benefits"]
#
# [[slide]]
# title = "A missing context is noticed only when something reads it"
# cell = "forgetful ="
# code = [
#     "model = chat_model",
#     "forgetful = create",
#     "greeting = ",
#     "print(greeting",
#     "forgetful.invoke(question)",
# ]
