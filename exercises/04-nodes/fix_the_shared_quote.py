"""Fix it: the shared quote

`build_graph(courier)` makes a graph that quotes for postage. Its input has `kg`, `zone` and the
customer's `note`. The `price` should be `courier(kg, zone)`, less the `discount` in euros of the
`Customer` in the run's context.

The courier charges for each call, so the graph has a cache. Since it was added, there have been two
complaints. Bob, who has no discount, got Alice's lower price for the same parcel. And someone who
sent 11 kg to zone 2 was quoted the price of quite another parcel. Run this file to see both.

Make every price right. A graph may call the courier only once for each pair of weight and zone,
whoever asks and whatever their note says. You may add nodes and keys.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from langgraph.cache.memory import InMemoryCache
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import CachePolicy


@dataclass(frozen=True)
class Customer:
    discount: int


class Quote(TypedDict, total=False):
    kg: int
    zone: int
    note: str
    price: int


def by_parcel(state: Quote) -> str:
    return f"{state['kg']}{state['zone']}"


def build_graph(courier: Callable[[int, int], int]) -> CompiledStateGraph:
    def ask_courier(state: Quote, runtime: Runtime[Customer]) -> Quote:
        return {"price": courier(state["kg"], state["zone"]) - runtime.context.discount}

    builder = StateGraph(Quote, context_schema=Customer)
    builder.add_node(ask_courier, cache_policy=CachePolicy(key_func=by_parcel))
    builder.add_edge(START, "ask_courier")
    return builder.compile(cache=InMemoryCache())


if __name__ == "__main__":

    def courier(kg: int, zone: int) -> int:
        print(f"(the courier is asked about {kg} kg to zone {zone})")
        return 3 * kg + zone

    graph = build_graph(courier)
    for name, discount, kg, zone in [("Alice", 4, 1, 12), ("Bob", 0, 1, 12), ("Chen", 0, 11, 2)]:
        parcel = {"kg": kg, "zone": zone, "note": f"from {name}"}
        price = graph.invoke(parcel, context=Customer(discount))["price"]
        print(f"{name} is quoted {price}, and should be quoted {3 * kg + zone - discount}")
