"""Write it: sort the returns

Parcels come back to the shop, and each belongs in one bin. At present every parcel goes back on
the shelf. Build `graph` so that it follows these rules:

- A parcel that comes back after more than 30 days goes in the bin "send back". Inspections take
  time, so the node `inspect` must not run for it.
- For any other parcel, `inspect` runs once and writes its `condition`, which decides the bin:

      "sealed"                "shelf"
      "opened" or "dented"    "outlet"
      "faulty"                "supplier"
      anything else           "ask a person"

- Each bin is filled by a node of its own, with any name you like. Only one of them runs.

For example, {"parcel": "P2", "days": 12} is found to be opened, and ends with "bins": ["outlet"].
Keep `REPORTS` and `inspect` as they are: the check adds parcels of its own to `REPORTS`.
"""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import trace

REPORTS = {"P1": "sealed", "P2": "opened", "P3": "faulty", "P4": "smells of fish"}


class Return(TypedDict, total=False):
    parcel: str
    days: int
    condition: str
    bins: Annotated[list[str], operator.add]


def inspect(state: Return) -> Return:
    return {"condition": REPORTS[state["parcel"]]}


def shelf(state: Return) -> Return:
    return {"bins": ["shelf"]}


# Write the other bins' nodes, and replace this wiring with your own.
builder = StateGraph(Return)
builder.add_node(shelf)
builder.add_edge(START, "shelf")
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"parcel": "P2", "days": 12}).show()
