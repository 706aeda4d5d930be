"""Write it: have I enough points?

Customers collect loyalty points and spend them on rewards. Each shop has its own customers, in
`POINTS`, and its own price for each reward, in `REWARDS`.

Finish the tool `check_reward`, and give it to the agent that `make_agent(model)` returns. Every run
is passed a `Context`. The tool answers for the signed-in customer with one of these:

    Yes: 20 points to spare.       the customer has enough (exactly enough is 0 to spare)
    No: 60 points short.           the customer has too few
    No such reward.                the customer's shop does not offer it

For example, Alice at the teahouse has 120 points, so for "mug" she gets the first answer.

- A customer who is not in `POINTS` has 0 points.
- The model is offered one parameter, `reward`. It has no way to choose the customer.
- The context's `card_number` never reaches the model.
"""

from dataclasses import dataclass

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model, trace

POINTS = {("teahouse", "alice"): 120, ("teahouse", "bob"): 40, ("bikeshop", "alice"): 300}
REWARDS = {"teahouse": {"mug": 100, "teapot": 250}, "bikeshop": {"mug": 150, "pump": 300}}


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str
    card_number: str


@tool
def check_reward(reward: str) -> str:
    """Say whether the signed-in customer has enough loyalty points for a reward."""
    return "Not written yet."


def make_agent(model: BaseChatModel) -> CompiledStateGraph:
    return create_agent(model, tools=[]).with_config(recursion_limit=8)


if __name__ == "__main__":
    model = chat_model(script=[Call("check_reward", {"reward": "mug"})])
    question = {"messages": [("user", "Have I enough points for a mug?")]}
    trace(make_agent(model), question, context=Context("teahouse", "alice", "card-7731")).show()
