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

# solution:
import operator
from typing import Annotated, TypedDict

# starter:
# from typing import TypedDict
#
# end
from langgraph.graph import START, StateGraph

from graphcourse import trace


class Swap(TypedDict, total=False):
    free: list[str]
    delivery: str
    collection: str
    # solution:
    # There were two conflicts, with different cures. The lines of the log do not depend on each
    # other, so a reducer can collect them.
    log: Annotated[list[str], operator.add]
    # starter:
    # log: list[str]
    # end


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
# solution:
# A reducer on `free` would only silence the error. In one step both bookings read the same list,
# and take the same slot. The second must see the first one's write, so it needs a later step.
builder.add_edge("book_delivery", "book_collection")
# starter:
# builder.add_edge(START, "book_collection")
# end
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"free": ["Mon", "Tue", "Fri"]}).show()
