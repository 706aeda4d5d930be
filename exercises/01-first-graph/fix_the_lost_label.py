"""Fix it: the lost label

`graph` prepares a parcel in three steps. It tidies the postcode, with capital letters and no spaces
at either end. It chooses the service: "freight" above 20 kg, and otherwise "standard". Then it
writes the label.

{"name": "Alice", "postcode": " ls1 4ap", "kg": 25} should end with:

    "postcode": "LS1 4AP", "service": "freight", "label": "Alice, LS1 4AP, by freight"

There is no error, but there is no label either. Make all three values come out right, and keep the
three nodes and their names. There is more than one fault: run this file after each repair.
"""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph

from graphcourse import trace


class Parcel(TypedDict, total=False):
    name: str
    postcode: str
    kg: int
    label: str


def tidy_postcode(state: Parcel) -> dict:
    state["postcode"] = state["postcode"].strip().upper()
    return {}


def choose_service(state: Parcel) -> dict:
    return {"service": "freight" if state["kg"] > 20 else "standard"}


def write_label(state: Parcel) -> dict:
    service = state.get("service", "standard")
    return {"label": f"{state['name']}, {state['postcode']}, by {service}"}


builder = StateGraph(Parcel)
builder.add_node(tidy_postcode)
builder.add_node(choose_service)
builder.add_node(write_label)
builder.add_edge(START, "tidy_postcode")
builder.add_edge("tidy_postcode", "choose_service")
builder.add_edge("choose_service", END)
builder.add_edge("write_label", END)
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"name": "Alice", "postcode": " ls1 4ap", "kg": 25}).show()
