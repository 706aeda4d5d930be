"""Write it: price a basket

Make `graph` price a shopping basket. Its input is `items`, which says how many of each item the
customer wants. It works out three values, in this order, each in a node of its own:

1. `goods`: what the items cost together, from PRICES.
2. `postage`: 5 euros. It is 0 if the goods cost 50 euros or more, or if the basket is empty.
3. `total`: the goods and the postage together.

For example, {"items": {"teapot": 1, "cup": 2}} ends with goods 42, postage 5 and total 47.

Name the nodes as you like. Run this file at any time to see what your graph does so far.
"""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph

from graphcourse import trace

PRICES = {"teapot": 30, "cup": 6, "tea": 4, "spoon": 1}


class Basket(TypedDict, total=False):
    items: dict[str, int]
    goods: int


def price_goods(state: Basket) -> Basket:
    return {"goods": 0}  # Start here: work it out from state["items"].


# Write the other two nodes here, then add them to the graph.

builder = StateGraph(Basket)
builder.add_node(price_goods)
builder.add_edge(START, "price_goods")
builder.add_edge("price_goods", END)
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"items": {"teapot": 1, "cup": 2}}).show()
