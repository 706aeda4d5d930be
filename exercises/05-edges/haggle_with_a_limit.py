"""Write it: haggle with a limit

The shop buys tea from a supplier who likes to haggle. `accepts(offer)` puts an offer to her, and
returns True or False. Write `make_graph(accepts)`, which returns a graph that haggles like this:

- The first offer is `opening`, and each later one is 10 euros more than the last.
- No offer is over `budget`. If one would be, even the first, offer exactly the budget instead.
- When she accepts, stop. The `outcome` is "deal at 70", with the accepted offer for the number.
- When she has refused the whole budget, or four offers, stop. The `outcome` is "no deal".
- She hears each offer once, and each in a step of its own, so that a trace shows the haggling.

For example, take {"opening": 50, "budget": 75}. A supplier who wants 65 hears 50, 60 and 70, and
the outcome is "deal at 70". One who wants 90 hears 50, 60, 70 and 75, and it is "no deal".

Add any keys that you need to the state. The same graph is used for one purchase after another.
"""

from collections.abc import Callable
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from graphcourse import trace


class Purchase(TypedDict, total=False):
    opening: int
    budget: int
    outcome: str


def make_graph(accepts: Callable[[int], bool]) -> CompiledStateGraph:
    # This buyer gives up without making an offer. Replace it with your own nodes and edges.
    builder = StateGraph(Purchase)
    builder.add_node("give_up", lambda state: {"outcome": "no deal"})
    builder.add_edge(START, "give_up")
    return builder.compile()


if __name__ == "__main__":
    graph = make_graph(lambda offer: offer >= 65)
    trace(graph, {"opening": 50, "budget": 75}, {"recursion_limit": 20}).show()
