"""Fix it: in stock, but not on the shelf

Asking the warehouse is slow, so the agent from `make_agent(model, count, clock)` caches what
`count(shop, item, size)` says. `clock()` gives the time in seconds. There are three complaints. A
customer who asked about a large helmet was given the figure for a small one. The bikeshop quoted
the teahouse's stock of bottles. And on busy days a popular item stays "in stock" for hours after it
has sold out, though on quiet days it does not.

Mend the cache:

- A customer gets the figure for their own shop, and for the item and size that they asked about.
- A figure is reused while it is less than 60 seconds old, counted from when `count` gave it. So one
  from second 0 is used at second 59, and not at second 60.
- While it is fresh, `count` is not called for it again, whichever of that shop's customers asks.
  That goes for a figure of 0 too.
"""

from collections.abc import Callable
from dataclasses import dataclass

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model

LIFETIME = 60  # seconds


@dataclass(frozen=True)
class Context:
    shop: str
    user_id: str


def make_agent(
    model: BaseChatModel, count: Callable[[str, str, str], int], clock: Callable[[], float]
) -> CompiledStateGraph:
    cache: dict[object, tuple[int, float]] = {}  # a figure and a time

    @tool
    def check_stock(item: str, size: str, runtime: ToolRuntime[Context]) -> str:
        """Say how many of an item are in stock."""
        shop, now = runtime.context.shop, clock()
        # solution:
        # The key holds all that the figure depends on, and no more. The shop is in the context
        # and in no argument. The user is left out, so that customers share a figure.
        key = (shop, item, size)
        if key not in cache or now - cache[key][1] >= LIFETIME:
            # Note the time only when the warehouse is asked. Noting it on every use kept a
            # figure alive for as long as people went on asking.
            cache[key] = (count(shop, item, size), now)
        figure = cache[key][0]
        # starter:
        # if item in cache and now - cache[item][1] < LIFETIME:
        #     figure = cache[item][0]
        # else:
        #     figure = count(shop, item, size)
        # cache[item] = (figure, now)
        # end
        return f"{figure} in stock."

    return create_agent(model, [check_stock], context_schema=Context).with_config(recursion_limit=6)


if __name__ == "__main__":
    second, seconds = 0, (0, 40, 80, 120)
    script = [Call("check_stock", {"item": "helmet", "size": "L"}), "There you are."] * len(seconds)
    agent = make_agent(chat_model(script=script), lambda *_: 0 if second else 5, lambda: second)
    print("The helmets sell out just after second 0.")
    for second in seconds:
        question = {"messages": [("user", "Any large helmets?")]}
        result = agent.invoke(question, context=Context("bikeshop", "bob"))
        print(f"Second {second}:", result["messages"][-2].text)
