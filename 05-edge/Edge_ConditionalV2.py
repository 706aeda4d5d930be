# %% [markdown]
# # Routing by label
#
# The shop's contact form has a menu of three topics: billing, delivery and general. Each topic has
# its own team, so `True` and `False` are no longer enough to route a ticket. And the form is kept
# by someone else, who may one day mistype a topic. **What happens to a ticket whose topic matches
# no team?**

# %%
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

from graphcourse import draw, expect_error, trace


class Ticket(TypedDict, total=False):
    topic: str
    status: str


def open_ticket(state: Ticket) -> Ticket:
    return {"status": "waiting"}


def billing(state: Ticket) -> Ticket:
    return {"status": "with the accountant"}


def delivery(state: Ticket) -> Ticket:
    return {"status": "with the warehouse"}


def general(state: Ticket) -> Ticket:
    return {"status": "with the front desk"}


# %% [markdown]
# ## A router that returns a name
#
# A router may return a string, which we call a **label**. If you give no mapping, LangGraph takes
# the label as the name of the next node. The topics and the teams have the same names, so the
# router can return the topic.


# %%
def by_topic(state: Ticket) -> str:
    return state["topic"]


def desk() -> StateGraph:
    """The four nodes, with no edge out of `open_ticket` yet."""
    builder = StateGraph(Ticket)
    for node in (open_ticket, billing, delivery, general):
        builder.add_node(node)
    builder.add_edge(START, "open_ticket")
    return builder


builder = desk()
builder.add_conditional_edges("open_ticket", by_topic)
unmapped = builder.compile()

run = trace(unmapped, {"topic": "delivery"})
print(run.path, run.result)

assert run.path == ["open_ticket", "delivery"]

# %% [markdown]
# Then the form is redesigned, and starts to send `delivry`. A misspelt name in a plain edge
# [fails at compile](Edge_Normal.ipynb), but this one does not exist until the graph runs.
#
# **Predict:** the router returns `delivry`. No node has that name, and the edge has no mapping.
# Does `invoke` raise an error, send the ticket to some team, or return as if all were well?

# %%
from unittest import TestCase

with TestCase().assertLogs("langgraph", "WARNING") as log:
    result = unmapped.invoke({"topic": "delivry"})

print(result)
print(log.output[0])

assert result["status"] == "waiting"
assert "unknown channel branch:to:delivry" in log.output[0]

# %% [markdown]
# It returns normally, and the ticket waits for ever. The only sign is one warning in the log, which
# `assertLogs`, from Python's `unittest`, collected so that we could print it. Ignore
# `__pregel_pull`, a name from inside LangGraph. The part to read is "unknown channel
# branch:to:delivry", which means "there is no node called `delivry`".
#
# ## Say which labels exist
#
# Give the edge a mapping from labels, on the left, to nodes, on the right. LangGraph now knows
# every way out of `open_ticket`, and can draw them.

# %%
TEAMS = {"billing": "billing", "delivery": "delivery", "general": "general"}

builder = desk()
builder.add_conditional_edges("open_ticket", by_topic, TEAMS)
mapped = builder.compile()

draw(mapped)

# %%
for topic in ("billing", "delivery", "general"):
    run = trace(mapped, {"topic": topic})
    print(f"{topic:9}", run.result["status"])
    assert run.path == ["open_ticket", topic]

with expect_error(KeyError, "delivry"):
    mapped.invoke({"topic": "delivry"})

# %% [markdown]
# The three good labels reach their teams, and the misspelt one stops the run with an error that
# names it. Someone will notice that today, and not when the customer complains.
#
# The right-hand side of the mapping is checked sooner still, because `compile` can see it.

# %%
builder = desk()
builder.add_conditional_edges("open_ticket", by_topic, {**TEAMS, "billing": "biling"})

with expect_error(ValueError, "unknown target 'biling'"):
    builder.compile()

# %% [markdown]
# ## Two more topics
#
# The form gains two topics. The accountant takes `refund`, and `spam` needs nobody. A router can
# return `END` to run no further node, so try that for spam.
#
# **Predict:** the router returns `END` for spam, and the mapping is still `TEAMS`. Does a spam
# ticket's run end normally?


# %%
def by_topic_or_end(state: Ticket) -> str:
    return END if state["topic"] == "spam" else state["topic"]


builder = desk()
builder.add_conditional_edges("open_ticket", by_topic_or_end, TEAMS)

with expect_error(KeyError, "__end__"):
    builder.compile().invoke({"topic": "spam"})

# %% [markdown]
# No. `END` is the string `"__end__"`, and it is looked up like any other label. You could add
# `END: END` to the mapping. It is neater to keep the first router, which says what the ticket is,
# and let the mapping say where it goes: a label need not be a node's name.

# %%
builder = desk()
builder.add_conditional_edges("open_ticket", by_topic, {**TEAMS, "refund": "billing", "spam": END})
five_topics = builder.compile()

paths = {topic: trace(five_topics, {"topic": topic}).path for topic in ("refund", "spam")}
print(paths)

assert paths == {"refund": ["open_ticket", "billing"], "spam": ["open_ticket"]}

# %% [markdown]
# ## Two shorthands
#
# When every label is a node's name, a list of the names can stand for the mapping. So can a
# `Literal` return type on the router, which LangGraph reads when you give no mapping. You will meet
# both in other people's code, and both catch the misspelt label.

# %%
from typing import Literal


def by_team(state: Ticket) -> Literal["billing", "delivery", "general"]:
    return state["topic"]


listed = desk().add_conditional_edges("open_ticket", by_topic, ["billing", "delivery", "general"])
typed = desk().add_conditional_edges("open_ticket", by_team)

for graph in (listed.compile(), typed.compile()):
    assert trace(graph, {"topic": "delivery"}).path == ["open_ticket", "delivery"]
    with expect_error(KeyError, "delivry"):
        graph.invoke({"topic": "delivry"})

# %% [markdown]
# ## Remember
#
# - Always tell LangGraph a router's possible answers: with a mapping, a list or a `Literal`.
# - If you do, a misspelt label raises `KeyError`. If you do not, it logs a warning and the path
#   ends there.
# - Several labels may lead to one node, and a label may lead to `END`. Every answer must be in the
#   mapping, `END` included.
#
# **Try it:** an error is better than a lost ticket, but the customer still has no answer. Change
# `by_topic` so that any topic that is not in `TEAMS` goes to `general`, build `mapped` again, and
# send it `delivry`.

# %% [raw] tags=["teaching"]
# expect = """That a misspelt label always raises an error. Unless LangGraph knows the possible
# labels, it logs a warning and the path ends there."""
# demo = """Make `by_topic` return `general` for any topic that is not in `TEAMS`. Build `mapped`
# again and send it `delivry`: the ticket is with the front desk."""
#
# [[slide]]
# title = "With no mapping, a misspelt label only logs a warning"
# cell = "assertLogs("
# code = ["def by_topic", "for node in", "builder.add_conditional_edges", "result = unmapped"]
#
# [[slide]]
# title = "A mapping names every way out of the node"
# cell = "draw(mapped)"
# code = ["TEAMS =", "builder.add_conditional_edges"]
#
# [[slide]]
# title = "With a mapping, a misspelt label stops the run"
# cell = 'for topic in ("billing"'
# code = ["TEAMS =", "builder.add_conditional_edges", 'mapped.invoke({"topic": "delivry"']
# output = ["KeyError"]
#
# [[slide]]
# title = "END is looked up in the mapping like any other label"
# cell = "def by_topic_or_end"
# code = [
#     "TEAMS =",
#     "def by_topic_or_end",
#     "builder.add_conditional_edges",
#     "builder.compile().invoke",
# ]
