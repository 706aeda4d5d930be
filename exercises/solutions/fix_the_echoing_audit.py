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
    # solution:
    # Both reducers add the write to what is there. So write the new line and the new minutes, and
    # not the whole list or the running total.
    return {"audit": ["inspected"], "minutes": 10}
    # starter:
    # return {"audit": [*state["audit"], "inspected"], "minutes": 10}
    # end


def fix_brakes(state: Job) -> Job:
    # solution:
    if not state["worn"]:
        # Returning `state` looks like no change, but it writes every key again.
        return {}
    return {"worn": False, "audit": ["brakes fixed"], "minutes": 25}
    # starter:
    # if not state["worn"]:
    #     return state
    # return {"worn": False, "audit": ["brakes fixed"], "minutes": state["minutes"] + 25}
    # end


def ride_bike(state: Job) -> Job:
    # solution:
    # `append` changed the graph's own list, and the reducer then added that list to itself.
    return {"ready": True, "audit": ["test ride"], "minutes": 5}
    # starter:
    # audit = state["audit"]
    # audit.append("test ride")
    # return {"ready": True, "audit": audit, "minutes": 5}
    # end


builder = StateGraph(Job)
builder.add_sequence([inspect_bike, fix_brakes, ride_bike])
builder.add_edge(START, "inspect_bike")
graph = builder.compile()

if __name__ == "__main__":
    trace(graph, {"worn": True, "audit": ["booked"], "minutes": 0}).show()
