# %% [markdown]
# # A cheap model and a strong one
#
# Most questions to the desk are as plain as "Where is A1001?", and a small model could handle them.
# A few need a large one, at twenty times the price. **How do we pay for the large model only when
# it is needed?**
#
# Both models here are the scripted stand-in, at made-up prices. We script the cheap one to get a
# question wrong, so the results are simulated: they show how to measure, not what you would find.

# %%
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage

from graphcourse import Call, bar_chart, chat_model, watch_model
from graphcourse.agent_runtime import Metering, Price, cost_of

PRICES = {"cheap": Price(input=0.5, output=2), "strong": Price(input=10, output=40)}
ORDERS = {"A1001": "delivered", "A1004": "shipped", "A1006": "being packed"}
QUESTIONS = {  # each with the result that a right answer rests on
    "Where is A1001?": "delivered",
    "Where is A1004?": "shipped",
    "Where is A1006?": "being packed",
    "And the order after A1003?": "shipped",
}


@tool
def find_order(order_id: str) -> str:
    """Find an order."""
    return ORDERS.get(order_id, "no such order")


# %% [markdown]
# The next cell is the simulation, and you may skip it. Each model looks an order up and then
# answers. The cheap one misreads "the order after A1003", and the strong one does not.


# %%
def simulated(name: str, question: str) -> BaseChatModel:
    order_id = question[-6:-1]
    if name == "strong" and "after" in question:
        order_id = "A1004"
    return chat_model(model=name, script=[Call("find_order", {"order_id": order_id})])


# %% [markdown]
# ## Cost and results together
#
# A provider charges by the token, and each reply says how many it used. `Metering` multiplies those
# by the price for a million, and notes the cost on the reply. `cost_of` adds the notes up.


# %%
def turn(question: str, model: BaseChatModel, *routing: AgentMiddleware) -> list[AnyMessage]:
    agent = create_agent(model, [find_order], middleware=[*routing, Metering(PRICES)])
    return agent.invoke({"messages": [("user", question)]}, {"recursion_limit": 8})["messages"]


def score(turns: list[list[AnyMessage]]) -> tuple[int, float]:
    """How many questions got the right result, and the cost of a million such turns."""
    found = [[m.text for m in messages if m.type == "tool"][-1] for messages in turns]
    right = sum(got == wanted for got, wanted in zip(found, QUESTIONS.values(), strict=True))
    return right, round(sum(map(cost_of, turns)) / len(turns) * 1_000_000)


scores = {name: score([turn(q, simulated(name, q)) for q in QUESTIONS]) for name in PRICES}
for name, (right, cost) in scores.items():
    print(f"{name:6} {right} of 4 right, {cost} euros for a million turns")

assert (scores["cheap"][0], scores["strong"][0]) == (3, 4)
assert scores["strong"][1] > 15 * scores["cheap"][1]

# %% [markdown]
# Either model alone is a bad bargain. One gets a question wrong, and the other charges its full
# price for three that did not need it.
#
# ## Routing in a few lines
#
# A wrap hook may change any part of a request, the model included. The usual first rule sends long
# questions to the strong model.
#
# **Predict:** with a limit of 100 characters, which of the four `QUESTIONS` go to the strong
# model?

# %%
from collections.abc import Callable

from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call


def by_length(strong: BaseChatModel) -> AgentMiddleware:
    @wrap_model_call
    def route(request: ModelRequest, handler: Callable) -> ModelResponse:
        long = len(request.messages[0].text) > 100
        return handler(request.override(model=strong) if long else request)

    return route


with watch_model() as seen:
    turns = [turn(q, simulated("cheap", q), by_length(simulated("strong", q))) for q in QUESTIONS]
print(sorted({request.body["model"] for request in seen}), score(turns))

assert score(turns) == scores["cheap"]

# %% [markdown]
# None. The hard question is short. You can seldom tell from a question alone that it is hard, but
# you can often tell from how the turn is going: here the cheap model's look-up finds nothing.
#
# ## Decide in each round
#
# The reference `Router` asks its rule before every model call, so a turn can begin cheap and move
# up when there is a sign of trouble.

# %%
from graphcourse.agent_runtime import Router


def went_wrong(request: ModelRequest) -> bool:
    return any(message.text == "no such order" for message in request.messages)


def routed(question: str) -> list[AnyMessage]:
    cheap, strong = simulated("cheap", question), simulated("strong", question)
    return turn(question, cheap, Router(cheap, strong, is_hard=went_wrong))


turns = [routed(question) for question in QUESTIONS]
used = [[m.response_metadata["model_name"] for m in each if m.type == "ai"] for each in turns]
for question, models in zip(QUESTIONS, used, strict=True):
    print(f"{question:27}", models)

assert used == [["cheap", "cheap"]] * 3 + [["cheap", "strong", "strong"]]

# %% [markdown]
# **Predict:** the router moves one question in four up to the strong model. Is the bill about a
# quarter of what the strong model alone costs, or less, or more?

# %%
scores["routed"] = score(turns)
bar_chart(
    "Simulated cost of a million turns",
    {f"{name}: {right} of 4 right": cost for name, (right, cost) in scores.items()},
    unit="euros",
)

assert scores["routed"][0] == 4
assert scores["strong"][1] / 4 < scores["routed"][1] < scores["strong"][1]
hard = list(QUESTIONS)[-1]
assert cost_of(turns[-1]) > cost_of(turn(hard, simulated("strong", hard)))

# %% [markdown]
# More. The easy questions still cost something, and the hard one costs more than it did before: it
# paid for the cheap model's attempt, and then the strong model had to read that attempt too.
# Routing pays only if most questions are easy, so measure it on your own questions.
#
# Without `is_hard`, `Router` moves up for a long question, a tool error or a third round. A wrong
# answer that leaves no such sign stays with the cheap model.
#
# ## Remember
#
# - Compare models by cost and results together, on the same questions.
# - `request.override(model=...)` in a wrap hook is all that routing takes.
# - Signs from the run, such as a failed look-up, say more than the length of the question.
# - A turn that moves up pays for both models.
#
# **Try it:** make `went_wrong` always return `True`. Which bar should the routed one match now?

# %% [raw] tags=["teaching"]
# expect = """That sending a quarter of the questions to the strong model costs a quarter of its
# bill. It costs more, since a turn that moves up pays for both models."""
# demo = """Make `went_wrong` return `True`, and remove the asserts below it. Every call goes to the
# strong model, and the routed bar matches the strong one."""
#
# [[slide]]
# title = "Compare cost and results together (simulated)"
# cell = "def score"
# code = ["PRICES = ", "QUESTIONS = "]
#
# [[slide]]
# title = "Routing by length misses a short, hard question (simulated)"
# cell = "def by_length"
# code = ["QUESTIONS = ", "def route"]
# note = "The output is the models used, then the right answers out of four and the cost."
#
# [[slide]]
# title = "Move up when the turn shows trouble (simulated)"
# cell = "def went_wrong"
# code = ["def went_wrong", "def routed"]
#
# [[slide]]
# title = "A turn that moves up pays for both models"
# cell = 'scores["routed"] ='
# code = ["PRICES = ", "def routed"]
