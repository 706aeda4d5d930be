"""Fix it: the echoing audit

`graph` takes a bicycle through the workshop. Each piece of work adds one line to `audit` and its
time to `minutes`, after whatever the job came in with:

- `inspect_bike`: "inspected", 10 minutes.
- `fix_brakes`: "brakes fixed", 25 minutes, and `worn` becomes False. If the brakes are not worn,
  it changes nothing.
- `ride_bike`: "test ride", 5 minutes, and `ready` becomes True.

{"worn": True, "audit": ["booked"], "minutes": 0} should end with 40 minutes and the audit
["booked", "inspected", "brakes fixed", "test ride"].

Instead the audit repeats itself, and the customer is billed for work that nobody did. Repair it,
for worn brakes and for good ones. Keep the three nodes and their names.
"""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import trace


class Job(TypedDict, total=False):
    worn: bool
    ready: bool
    audit: Annotated[list[str], operator.add]
    minutes: Annotated[int, operator.add]


def inspect_bike(state: Job) -> Job:
    return {"audit": [*state["audit"], "inspected"], "minutes": 10}


def fix_brakes(state: Job) -> Job:
    if not state["worn"]:
        return state
    return {"worn": False, "audit": ["brakes fixed"], "minutes": state["minutes"] + 25}


def ride_bike(state: Job) -> Job:
    audit = state["audit"]
    audit.append("test ride")
    return {"ready": True, "audit": audit, "minutes": 5}


builder = StateGraph(Job)
builder.add_sequence([inspect_bike, fix_brakes, ride_bike])
builder.add_edge(START, "inspect_bike")
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"worn": True, "audit": ["booked"], "minutes": 0}).show()
