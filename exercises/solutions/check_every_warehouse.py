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

# solution:
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

# starter:
# from collections.abc import Callable
# from dataclasses import dataclass
# from typing import TypedDict
#
# from langgraph.graph import START, StateGraph
#
# end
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
    # solution:
    # All the workers write here in the same step, so the key needs a reducer.
    found: Annotated[list[tuple[str, int]], operator.add]
    # end


# solution:
def hand_out(state: Order, runtime: Runtime[Shop]) -> list[Send] | str:
    # A worker sees its Send's argument and not the state, so the item has to go along.
    sends = [
        Send("ask", {"warehouse": name, "item": state["item"]})
        for name in runtime.context.warehouses
    ]
    # With no workers, nothing would trigger `make_plan`.
    return sends or "make_plan"


def ask(job: dict[str, str], runtime: Runtime[Shop]) -> Order:
    return {"found": [(job["warehouse"], runtime.context.count(job["warehouse"], job["item"]))]}


def make_plan(state: Order) -> Order:
    # Workers cannot see each other's answers, so the sharing out is done here. Their writes were
    # merged in the order of the Sends, which is nearest first.
    plan, missing = {}, state["quantity"]
    for warehouse, in_stock in state["found"]:
        take = min(in_stock, missing)
        if take > 0:
            plan[warehouse] = take
            missing -= take
    return {"plan": plan, "missing": missing}


builder = StateGraph(Order, context_schema=Shop)
builder.add_sequence([ask, make_plan])
builder.add_conditional_edges(START, hand_out, ["ask", "make_plan"])
# starter:
# # This graph asks nobody. Replace it with your own nodes and edges.
# def make_plan(state: Order) -> Order:
#     return {"plan": {}, "missing": state["quantity"]}
#
#
# builder = StateGraph(Order, context_schema=Shop)
# builder.add_node(make_plan)
# builder.add_edge(START, "make_plan")
# end
graph = builder.compile()

if __name__ == "__main__":
    teapots = {"Porto": 3, "Ghent": 0, "Lille": 9}
    shop = Shop(list(teapots), lambda warehouse, item: teapots[warehouse])
    trace(graph, {"item": "teapot", "quantity": 5}, context=shop).show()
