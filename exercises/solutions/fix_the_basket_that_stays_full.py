"""Fix it: the basket that stays full

`graph` is a shop's checkout. `add_sample` puts a free "sample" at the end of any basket that holds
a teapot. Then `check_out` moves everything that is in stock to `ordered`. Only the items that are
sold out should stay in the basket, for another day. Both lists keep the order of the basket.

{"basket": ["teapot", "kettle"], "sold_out": ["kettle"]} should end with:

    "ordered": ["teapot", "sample"], "basket": ["kettle"]

The order is right, but afterwards the basket is fuller than ever, and customers buy things twice.
Repair it. Keep both nodes and their names.
"""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

# solution:
from langgraph.types import Overwrite

# end
from graphcourse import trace


class Checkout(TypedDict, total=False):
    basket: Annotated[list[str], operator.add]
    sold_out: list[str]
    ordered: list[str]


def add_sample(state: Checkout) -> dict:
    return {"basket": ["sample"]} if "teapot" in state["basket"] else {}


def check_out(state: Checkout) -> dict:
    ordered = [item for item in state["basket"] if item not in state["sold_out"]]
    left = [item for item in state["basket"] if item in state["sold_out"]]
    # solution:
    # A plain list goes through the reducer, which can only add. `Overwrite` skips it for this one
    # write. Taking the reducer away would break `add_sample`, which relies on it.
    return {"ordered": ordered, "basket": Overwrite(left)}
    # starter:
    # return {"ordered": ordered, "basket": left}
    # end


builder = StateGraph(Checkout)
builder.add_sequence([add_sample, check_out])
builder.add_edge(START, "add_sample")
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"basket": ["teapot", "kettle"], "sold_out": ["kettle"]}).show()
