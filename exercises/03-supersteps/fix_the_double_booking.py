"""Fix it: the double booking

A customer is swapping a bicycle. `graph` packs the new one, and books two of the van's `free`
slots: the first in the list for the `delivery`, and the next for the `collection` of the old one.
There are always at least two.

{"free": ["Mon", "Tue", "Fri"]} should end with "delivery": "Mon", "collection": "Tue" and
"free": ["Fri"]. Its `log` should hold these lines, in any order:

    "packed", "delivery on Mon", "collection on Tue"

At present every run ends in an error. A colleague once made the error go away, and then the van was
booked twice for Monday. Repair the graph properly.

Keep the three nodes and their names, and run each once. Packing is slow, so `pack` must share
step 1 with a booking. The list of slots that the caller passed in must not be changed.
"""

from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import trace


class Swap(TypedDict, total=False):
    free: list[str]
    delivery: str
    collection: str
    log: list[str]


def pack(state: Swap) -> Swap:
    return {"log": ["packed"]}


def book_delivery(state: Swap) -> Swap:
    slot, *rest = state["free"]
    return {"delivery": slot, "free": rest, "log": [f"delivery on {slot}"]}


def book_collection(state: Swap) -> Swap:
    slot, *rest = state["free"]
    return {"collection": slot, "free": rest, "log": [f"collection on {slot}"]}


builder = StateGraph(Swap)
builder.add_node(pack)
builder.add_node(book_delivery)
builder.add_node(book_collection)
builder.add_edge(START, "pack")
builder.add_edge(START, "book_delivery")
builder.add_edge(START, "book_collection")
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"free": ["Mon", "Tue", "Fri"]}).show()
