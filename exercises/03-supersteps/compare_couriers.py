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

from typing import TypedDict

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
    quotes: dict[str, int]
    best: str


# Write a node for each courier here, and finish `choose`.
def choose(state: Parcel) -> Parcel:
    return {"best": "nobody"}


builder = StateGraph(Parcel)
builder.add_node(choose)
builder.add_edge(START, "choose")
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"kg": 8}).show()
