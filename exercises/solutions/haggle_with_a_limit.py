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
    # solution:
    # What the loop must remember goes in the state, which is new for each run. A counter outside
    # the state would carry over to the next purchase.
    offer: int
    offers_made: int
    accepted: bool
    # end


def make_graph(accepts: Callable[[int], bool]) -> CompiledStateGraph:
    # solution:
    def make_offer(state: Purchase) -> Purchase:
        made = state.get("offers_made", 0)
        offer = min(state["opening"] + 10 * made, state["budget"])
        # Ask here and write the answer down. A router cannot keep what it finds out.
        return {"offer": offer, "offers_made": made + 1, "accepted": accepts(offer)}

    def what_next(state: Purchase) -> str:
        # Look for a yes first, or a yes to the last offer would be thrown away.
        if state["accepted"]:
            return "agree"
        # She may never say yes, so the loop needs an exit that is sure to come.
        if state["offers_made"] >= 4 or state["offer"] == state["budget"]:
            return "walk_away"
        return "make_offer"

    def agree(state: Purchase) -> Purchase:
        return {"outcome": f"deal at {state['offer']}"}

    def walk_away(state: Purchase) -> Purchase:
        return {"outcome": "no deal"}

    builder = StateGraph(Purchase)
    for node in (make_offer, agree, walk_away):
        builder.add_node(node)
    builder.add_edge(START, "make_offer")
    builder.add_conditional_edges("make_offer", what_next, ["make_offer", "agree", "walk_away"])
    # The longest run is five steps. The limit is only a backstop, in case an exit breaks.
    return builder.compile().with_config(recursion_limit=8)
    # starter:
    # # This buyer gives up without making an offer. Replace it with your own nodes and edges.
    # builder = StateGraph(Purchase)
    # builder.add_node("give_up", lambda state: {"outcome": "no deal"})
    # builder.add_edge(START, "give_up")
    # return builder.compile()
    # end


if __name__ == "__main__":
    graph = make_graph(lambda offer: offer >= 65)
    trace(graph, {"opening": 50, "budget": 75}, {"recursion_limit": 20}).show()
