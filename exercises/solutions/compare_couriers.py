"""Write it: compare the couriers

Three couriers each have a function below that gives their price for a parcel, or None if it is too
heavy for them. Make `graph` ask them all and choose one. Its input is `kg`.

- Step 1 has three nodes, side by side. Each asks one courier and writes the answer to the state.
- Step 2 has one node, which chooses.
- The result has `quotes`, a dictionary from a courier's name to its price, without those that
  refuse the parcel. The names are "bike", "post" and "van".
- The result has `best`, the name of the cheapest courier. In a tie it is the name that comes first
  in the alphabet. If they all refuse, it is "nobody".

For example, {"kg": 8} ends with "quotes": {"post": 14, "van": 16} and "best": "post".

Name the nodes as you like.
"""

# solution:
import operator
from typing import Annotated, TypedDict

# starter:
# from typing import TypedDict
#
# end
from langgraph.graph import START, StateGraph

from graphcourse import trace


def bike_price(kg: int) -> int | None:
    return 3 * kg if kg <= 5 else None


def post_price(kg: int) -> int | None:
    return 6 + kg if kg <= 20 else None


def van_price(kg: int) -> int | None:
    return 16 if kg <= 100 else None


class Parcel(TypedDict, total=False):
    kg: int
    # solution:
    # Three nodes write this key in one step, which is an error without a reducer. Each price is
    # labelled with its courier, so the order of merging does not matter.
    quotes: Annotated[dict[str, int], operator.or_]
    # starter:
    # quotes: dict[str, int]
    # end
    best: str


# solution:
def quote(name: str, price: int | None) -> Parcel:
    return {"quotes": {} if price is None else {name: price}}


def ask_bike(state: Parcel) -> Parcel:
    return quote("bike", bike_price(state["kg"]))


def ask_post(state: Parcel) -> Parcel:
    return quote("post", post_price(state["kg"]))


def ask_van(state: Parcel) -> Parcel:
    return quote("van", van_price(state["kg"]))


def choose(state: Parcel) -> Parcel:
    quotes = state["quotes"]
    # `min` keeps the first of equal prices, so sorting the names settles a tie.
    return {"best": min(sorted(quotes), key=quotes.get, default="nobody")}


builder = StateGraph(Parcel)
builder.add_node(choose)
# All three edges choose `choose` for step 2, so it runs once, and sees every quote.
for node in (ask_bike, ask_post, ask_van):
    builder.add_node(node)
    builder.add_edge(START, node.__name__)
    builder.add_edge(node.__name__, "choose")
# starter:
# # Write a node for each courier here, and finish `choose`.
# def choose(state: Parcel) -> Parcel:
#     return {"best": "nobody"}
#
#
# builder = StateGraph(Parcel)
# builder.add_node(choose)
# builder.add_edge(START, "choose")
# end
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"kg": 8}).show()
