"""Write it: merge the stock counts

`graph` follows a day in the warehouse. `stock` says how many of each item are on the shelves. Each
of the three nodes writes only a change to it, such as {"cup": 6} for a delivery or {"cup": -2} for
a sale.

Write a reducer for `stock`, and attach it in `Day`, so that:

- a change is added to the item's count, and the other items keep theirs;
- an item that is not in stock yet starts from 0;
- an item whose count is 0 is left out.

For example, a stock of {"cup": 2, "teapot": 1}, with {"cup": 6, "tea": 10} delivered, nothing
returned and {"teapot": 1, "tea": 3} sold, ends as {"cup": 8, "tea": 7}.

Leave the nodes as they are. The shop never sells more than it has.
"""

# solution:
from typing import Annotated, TypedDict

# starter:
# from typing import TypedDict
#
# end
from langgraph.graph import START, StateGraph

from graphcourse import trace


# solution:
# LangGraph calls this for the input and then for each node's write. It builds a new dictionary,
# because `current` is the very one that earlier steps were given.
def add_counts(current: dict[str, int], update: dict[str, int]) -> dict[str, int]:
    counts = dict(current)
    for item, change in update.items():
        counts[item] = counts.get(item, 0) + change
    return {item: count for item, count in counts.items() if count != 0}


# starter:
# # Write your reducer above this class.
# end
class Day(TypedDict):
    # solution:
    # Only this key has the reducer. The three below are still replaced by a write.
    stock: Annotated[dict[str, int], add_counts]
    # starter:
    # stock: dict[str, int]
    # end
    delivered: dict[str, int]
    returned: dict[str, int]
    sold: dict[str, int]


def unload_van(state: Day) -> dict:
    return {"stock": state["delivered"]}


def shelve_returns(state: Day) -> dict:
    return {"stock": state["returned"]}


def ship_orders(state: Day) -> dict:
    return {"stock": {item: -count for item, count in state["sold"].items()}}


builder = StateGraph(Day)
builder.add_sequence([unload_van, shelve_returns, ship_orders])
builder.add_edge(START, "unload_van")
graph = builder.compile()

if __name__ == "__main__":
    day = {
        "stock": {"cup": 2, "teapot": 1},
        "delivered": {"cup": 6, "tea": 10},
        "returned": {},
        "sold": {"teapot": 1, "tea": 3},
    }
    trace(graph, day).show()
