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

# solution:
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

# starter:
# from langchain.agents import create_agent
# from langchain.tools import tool
# from langchain_core.language_models import BaseChatModel
# from langgraph.graph.state import CompiledStateGraph
#
# end
from graphcourse import Call, chat_model, trace

POINTS = {("teahouse", "alice"): 120, ("teahouse", "bob"): 40, ("bikeshop", "alice"): 300}
REWARDS = {"teahouse": {"mug": 100, "teapot": 250}, "bikeshop": {"mug": 150, "pump": 300}}


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str
    card_number: str


# solution:
# The model writes `reward`. The agent fills in `runtime`, and leaves it out of the tool's schema.
@tool
def check_reward(reward: str, runtime: ToolRuntime[Context]) -> str:
    """Say whether the signed-in customer has enough loyalty points for a reward."""
    who = runtime.context
    # Both look-ups need the tenant: "alice" and "mug" mean something else in each shop.
    price = REWARDS[who.tenant].get(reward)
    if price is None:
        return "No such reward."  # returned, because an exception would end the run
    spare = POINTS.get((who.tenant, who.user_id), 0) - price
    # The result goes to the model, so it holds the answer and nothing else from the context.
    return f"Yes: {spare} points to spare." if spare >= 0 else f"No: {-spare} points short."


def make_agent(model: BaseChatModel) -> CompiledStateGraph:
    agent = create_agent(model, tools=[check_reward], context_schema=Context)
    return agent.with_config(recursion_limit=8)


# starter:
# @tool
# def check_reward(reward: str) -> str:
#     """Say whether the signed-in customer has enough loyalty points for a reward."""
#     return "Not written yet."
#
#
# def make_agent(model: BaseChatModel) -> CompiledStateGraph:
#     return create_agent(model, tools=[]).with_config(recursion_limit=8)
#
#
# end
if __name__ == "__main__":
    model = chat_model(script=[Call("check_reward", {"reward": "mug"})])
    question = {"messages": [("user", "Have I enough points for a mug?")]}
    trace(make_agent(model), question, context=Context("teahouse", "alice", "card-7731")).show()
