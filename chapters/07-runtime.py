# %% [markdown]
# # The agent's Runtime
#
# **You will learn** to make an agent in one call, and to give its tools what the model should not
# be trusted to supply: who is signed in, what they may do and what the shop remembers about them.
# You will read the requests that the model is sent, to check what it does and does not see.
#
# **You need** [the agent that you built by hand](../05-edge/Edge_ReAct.ipynb) in chapter 5, and
# [chapter 6](06-send-command-context.ipynb) for context, streams and threads.
#
# **Time:** about 15 minutes for this page, and 100 for its nine lessons.
#
# The desk serves two shops, which we call its **tenants**. Each has its own customers and numbers
# its own orders. So when Alice at the teahouse and Bob at the bikeshop both write, "Where is order
# A1001?", she means a teapot and he means a helmet. **How does a tool know who is asking?**
#
# ## An agent in one call
#
# From here on, tools work on `Shop()`, a small set of made-up customers and orders that comes with
# the course. To find an order, it wants a tenant, a user id and an order id. The question holds
# only the last of these, so for now we write the other two into the tool.

# %%
from langchain.agents import create_agent
from langchain.tools import tool

from graphcourse import chat_model, diagram, draw, trace
from graphcourse.shop import Shop

shop = Shop()


@tool
def find_alices_order(order_id: str) -> str:
    """Find an order by its id and say where it is."""
    return str(shop.order("teahouse", "alice", order_id))


# %% [markdown]
# In chapter 5 you joined a model and its tools into a loop. LangChain's **`create_agent`** builds
# that loop for you. It takes a model, the tools and a **system prompt**, which it sends as a system
# message at the start of every request. Its own step limit is in the thousands, so we set a small
# one.

# %%
PROMPT = "You work at a shop's support desk. Use your tools, and be brief."

agent = create_agent(chat_model(), tools=[find_alices_order], system_prompt=PROMPT)
agent = agent.with_config(recursion_limit=8)

draw(agent)

# %% [markdown]
# These are the two nodes that you know. The agent is an ordinary compiled graph whose state holds
# `messages`, so `invoke`, `stream` and `trace` all work on it. From here on we write a message as
# a pair of its role and its text: `("user", "Hello")` is short for `HumanMessage("Hello")`.
#
# **Predict:** Bob, at the bikeshop, asks this agent about his order A1001. Does the run fail? If
# not, what is he told?

# %%
question = {"messages": [("user", "Where is order A1001?")]}

run = trace(agent, question)
found = next(message.text for message in run.result["messages"] if message.type == "tool")
print(run.path)
print(run.result["messages"][-1].text)

assert run.path[:3] == ["model", "tools", "model"]
assert found == "A1001: teapot, 30 euros, delivered"

# %% [markdown]
# The run goes smoothly, and he is told about Alice's teapot. Nothing in it says that he is Bob.
#
# We could build an agent for each customer, but there may be thousands. We could keep the customer
# in a global variable, but a server handles many runs at once. We could let the model pass the user
# id, but then Bob need only say that he is Alice.
#
# ## Hand the tool what it needs
#
# The way out is for the tool to *declare* what it needs, and for whoever starts the run to supply
# it. This is called **dependency injection**. You have seen it in nodes, which ask for a
# [`runtime`](../04-node/Node_Parameters.ipynb) and find the run's context in it. A tool can ask
# too, with the type `ToolRuntime`.

# %%
from dataclasses import dataclass

from langchain.tools import ToolRuntime


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


@tool
def find_order(order_id: str, runtime: ToolRuntime[Context]) -> str:
    """Find an order by its id and say where it is."""
    return str(shop.order(runtime.context.tenant, runtime.context.user_id, order_id))


agent = create_agent(
    chat_model(), tools=[find_order], system_prompt=PROMPT, context_schema=Context
).with_config(recursion_limit=8)

# %% [markdown]
# **Predict:** Alice and Bob both ask about order A1001, each with their own context. Do the
# model's two tool calls differ? Do the two results?

# %%
arguments, results = [], []
for context in (Context("teahouse", "alice"), Context("bikeshop", "bob")):
    messages = agent.invoke(question, context=context)["messages"]
    arguments.append(next(each for each in messages if each.type == "ai").tool_calls[0]["args"])
    results.append(next(each for each in messages if each.type == "tool").text)
    print(f"{context.user_id:5}", arguments[-1], "->", results[-1])

assert arguments[0] == arguments[1] == {"order_id": "A1001"}
assert results == ["A1001: teapot, 30 euros, delivered", "A1001: helmet, 80 euros, delivered"]

# %% [markdown]
# The calls are the same and the results differ. The tool's two parameters reached it by different
# roads, and only one of those passes through the model.

# %%
diagram(
    [
        ("What the customer types", "messages", "The model"),
        ("The model", "order_id", "find_order"),
        ("Who has signed in", "context=", "The runtime"),
        ("The runtime", "runtime", "find_order"),
    ]
)

# %% [markdown]
# That is the idea of this chapter: **the model chooses what to do, and the runtime says for whom.**
#
# The context is one of five things that the runtime brings. Tools get them in a `ToolRuntime`.
# Nodes get them in a `Runtime`, and so does **middleware**: functions of yours that the agent calls
# at fixed points in its loop.
#
# | `runtime.` | Answers |
# |---|---|
# | `context` | Who is this run for? |
# | `store` | What do we remember from other conversations? |
# | `stream_writer` | How do I report progress while I work? |
# | `execution_info` | Which thread, run and attempt is this? |
# | `server_info` | Is this running on a LangGraph server, and whom did it authenticate? |
#
# **Try it:** ask the same question with `Context("teahouse", "bob")`. The teahouse's A1001 is not
# his. Does he see it? What becomes of the run when a tool raises an error?
#
# ## Lessons
#
# 1. [One agent, many customers](../runtime-demos/07-runtime/Runtime_Context.ipynb): benefits by
#    user, tenant, membership and language.
# 2. [Three things called context](../runtime-demos/07-runtime/Runtime_ThreeContexts.ipynb): reading
#    the request that was really sent.
# 3. [Whose order is it?](../runtime-demos/07-runtime/ToolRuntime_Order.ipynb): a customer who
#    claims to be someone else, and how to test a tool.
# 4. [Remembering across conversations](../runtime-demos/07-runtime/ToolRuntime_Store.ipynb): email
#    preferences in a store.
# 5. [Progress from inside a tool](../runtime-demos/07-runtime/ToolRuntime_StreamWriter.ipynb): a
#    sales report in three stages.
# 6. [A retry, or a second refund?](../runtime-demos/07-runtime/ToolRuntime_ExecutionInfo.ipynb):
#    the ids of a run, and which of them to rely on.
# 7. [Who does the server say this is?](../runtime-demos/07-runtime/ToolRuntime_ServerInfo.ipynb): a
#    risky action on a laptop, a test server and the real one.
# 8. [Code around every model call](../runtime-demos/07-runtime/Runtime_Middleware.ipynb):
#    middleware, and a system prompt for each customer.
# 9. [Who may refund?](../runtime-demos/07-runtime/ToolRuntime_Permission.ipynb): a rule that holds
#    whatever the customer types.
#
# Do the lessons now, then come back for the table and the questions.
#
# ## Which to use
#
# | A tool or a prompt needs | Use | Watch for |
# |---|---|---|
# | What the customer asked for | An argument of the tool | Who writes it |
# | The user, the tenant, their rights | `runtime.context` | Passing it with every run |
# | What was said in this conversation | `runtime.state` | Where the thread ends |
# | What was said in another one | `runtime.store` | The namespace |
# | To tell the model a fact | The tool's result | What else is in it |
# | To tell the customer about progress | `runtime.stream_writer` | The stream mode |
# | To know a retry when it sees one | `runtime.execution_info.task_id` | A model that asks again |
# | The user whom a server authenticated | `runtime.server_info` | Runs without a server |
# | A system prompt for each customer | `dynamic_prompt` middleware | The fixed prompt |
# | A rule that must always hold | A check in code, on the context | Every way to the action |

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - `create_agent` builds the loop between a model and its tools, and returns an ordinary graph.
# - The runtime is dependency injection. A tool declares `runtime: ToolRuntime[Context]`, and is
#   handed the context, the store, a stream writer and facts about the run and the server.
# - The model sees the system prompt, the messages and the tools' schemas. It does not see the
#   context, and cannot forge the runtime. It does see whatever a tool returns.
# - The context lasts for a run, the state for a thread, and the store across threads.
# - Take identity and rights from the runtime, and check them in code. A prompt can only ask.
#
# ## Next
#
# You now know several places to keep a piece of data: the state, the context, the config and the
# store. [Chapter 8](08-where-data-lives.ipynb) sorts the data of one support call among them, and
# builds the shop's whole agent.

# %% [raw] tags=["teaching"]
# expect = """That the model must pass the user's id to the tool. The model passes only the order
# id, and the runtime says who is asking."""
# demo = """In the loop, change Bob's context to `Context("teahouse", "bob")`. That A1001 is not
# his: the tool raises a `ShopError`, which ends the run."""
#
# [[slide]]
# title = "`create_agent` builds the loop of model and tools"
# cell = "draw(agent)"
# code = ["create_agent(chat"]
#
# [[slide]]
# title = "Nothing in the run says who is asking"
# cell = "run = trace"
# code = ["def find_alices_order", "question =", "run = trace"]
# note = "The reply is the stand-in's. The fault is in the tool, whatever the model."
#
# [[slide]]
# title = "With a `ToolRuntime`, the same call gives each their own order"
# cell = "arguments, results = [], []"
# code = ["def find_order", "question =", "messages = agent.invoke"]
#
# [[slide]]
# title = "The model chooses what to do, and the runtime says for whom"
# cell = "What the customer types"
# code = []
