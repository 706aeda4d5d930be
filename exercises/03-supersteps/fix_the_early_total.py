"""Fix it: the early total

`graph` works out a bill. Members get 10 per cent off the goods, rounded down to whole euros.
Postage is 5 euros, or nothing if the goods cost 50 or more before the discount.

{"prices": [40, 20], "member": True} should end with goods 60, discount 6, postage 0 and total 54.
Since someone rearranged the graph to make it faster, it charges 65.

Make those four values right for every bill. Keep the five nodes and their names, and run each of
them once. The shop still wants speed, so a run may take three steps and no more.
"""

from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import trace


class Bill(TypedDict, total=False):
    prices: list[int]
    member: bool
    goods: int
    percent: int
    discount: int
    postage: int
    total: int


def price_goods(state: Bill) -> Bill:
    return {"goods": sum(state["prices"])}


def find_percent(state: Bill) -> Bill:
    return {"percent": 10 if state["member"] else 0}


def find_discount(state: Bill) -> Bill:
    return {"discount": state.get("goods", 0) * state.get("percent", 0) // 100}


def price_postage(state: Bill) -> Bill:
    return {"postage": 0 if state.get("goods", 0) >= 50 else 5}


def add_up(state: Bill) -> Bill:
    return {"total": state.get("goods", 0) - state.get("discount", 0) + state.get("postage", 0)}


builder = StateGraph(Bill)
for node in (price_goods, find_percent, find_discount, price_postage, add_up):
    builder.add_node(node)
builder.add_edge(START, "price_goods")
builder.add_edge(START, "find_percent")
builder.add_edge("find_percent", "find_discount")
builder.add_edge(START, "price_postage")
builder.add_edge("price_goods", "add_up")
builder.add_edge("price_postage", "add_up")
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"prices": [40, 20], "member": True}).show()
