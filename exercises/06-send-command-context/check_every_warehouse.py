"""Write it: check every warehouse

A large order may have to come from several warehouses. The shop is the run's context:
`warehouses` lists their names, nearest first, and `count(warehouse, item)` asks one of them how
many it has. Build `graph`, which plans where to take an order from.

- Asking is slow. Ask each warehouse once, in a worker of its own, all in the same step.
- Then take as many as you can from the nearest, then from the next, until there are enough.
- `plan` is {warehouse: how many to take}. Leave out a warehouse from which you take none.
- `missing` is how many could not be found, or 0.
- Shops have any number of warehouses. With none, `plan` is {} and the whole order is missing.

For example, Porto has 3 teapots, Ghent has 0 and Lille has 9. Then {"item": "teapot",
"quantity": 5} ends with "plan": {"Porto": 3, "Lille": 2} and "missing": 0.

Keep `Shop` as it is. Add any keys that you need to the state.
A router can read the context too: give it a parameter called `runtime`, as you would a node.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphcourse import trace


@dataclass(frozen=True)
class Shop:
    warehouses: list[str]
    count: Callable[[str, str], int]


class Order(TypedDict, total=False):
    item: str
    quantity: int
    plan: dict[str, int]
    missing: int


# This graph asks nobody. Replace it with your own nodes and edges.
def make_plan(state: Order) -> Order:
    return {"plan": {}, "missing": state["quantity"]}


builder = StateGraph(Order, context_schema=Shop)
builder.add_node(make_plan)
builder.add_edge(START, "make_plan")
graph = builder.compile()

if __name__ == "__main__":
    teapots = {"Porto": 3, "Ghent": 0, "Lille": 9}
    shop = Shop(list(teapots), lambda warehouse, item: teapots[warehouse])
    trace(graph, {"item": "teapot", "quantity": 5}, context=shop).show()
