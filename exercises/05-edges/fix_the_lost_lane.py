"""Fix it: the parcels that reach no lane

The depot weighs each parcel and puts it in one lane:

- Over 20 kilos, it goes in the lane "freight", whatever its service.
- Otherwise the service "standard" goes in the lane "van", and both "express" and "next day" go in
  the lane "bike".

For example, {"service": "next day", "items": [2, 3]} weighs 5 kilos and should end with
"lane": "bike". But every evening some parcels are still on the belt. Their runs ended with no
error and no `lane`. Make `graph` put each of them where it belongs.

The depot never wants to lose a parcel this quietly again. If one of 20 kilos or less has a service
that is not listed above, such as "drone", the run must stop with an error that names the service.
"""

from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import trace


class Parcel(TypedDict, total=False):
    service: str
    items: list[int]  # the weight of each, in kilos
    kilos: int
    lane: str


def weigh(state: Parcel) -> Parcel:
    return {"kilos": sum(state["items"])}


def load_van(state: Parcel) -> Parcel:
    return {"lane": "van"}


def load_bike(state: Parcel) -> Parcel:
    return {"lane": "bike"}


def load_lorry(state: Parcel) -> Parcel:
    return {"lane": "freight"}


def choose_lane(state: Parcel) -> str:
    return "heavy" if state["kilos"] > 20 else state["service"]


builder = StateGraph(Parcel)
builder.add_node(weigh)
builder.add_node("standard", load_van)
builder.add_node("express", load_bike)
builder.add_node("freight", load_lorry)
builder.add_edge(START, "weigh")
builder.add_conditional_edges("weigh", choose_lane)
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"service": "next day", "items": [2, 3]}).show()
