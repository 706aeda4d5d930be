"""Fix it: the double invoice

`graph` prices an order's goods and its delivery side by side, and then sends one invoice for the
sum. Delivery costs 5 euros at home. Abroad it costs 12 euros, and 2 more for each customs form.

Customers at home are happy. Customers abroad get two invoices, and the first is too low:
{"prices": [30, 10], "abroad": True} ends with "invoices": [40, 56], and should end with [56].

Make every order get exactly one invoice, for the full amount. Keep the nodes and their names.
`price_goods` must still start in step 1, side by side with the first node for the delivery.
"""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import trace


class Order(TypedDict, total=False):
    prices: list[int]
    abroad: bool
    forms: int
    charges: Annotated[list[int], operator.add]
    invoices: Annotated[list[int], operator.add]


def price_goods(state: Order) -> Order:
    return {"charges": [sum(state["prices"])]}


def post_at_home(state: Order) -> Order:
    return {"charges": [5]}


def fill_in_forms(state: Order) -> Order:
    return {"forms": len(state["prices"])}


def post_abroad(state: Order) -> Order:
    return {"charges": [12 + 2 * state["forms"]]}


def send_invoice(state: Order) -> Order:
    return {"invoices": [sum(state["charges"])]}


def goes_abroad(state: Order) -> bool:
    return state["abroad"]


builder = StateGraph(Order)
builder.add_node(price_goods)
builder.add_node(post_at_home)
builder.add_sequence([fill_in_forms, post_abroad])
builder.add_node(send_invoice)
builder.add_edge(START, "price_goods")
builder.add_conditional_edges(START, goes_abroad, {True: "fill_in_forms", False: "post_at_home"})
builder.add_edge("price_goods", "send_invoice")
builder.add_edge("post_at_home", "send_invoice")
builder.add_edge("post_abroad", "send_invoice")
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"prices": [30, 10], "abroad": True}).show()
