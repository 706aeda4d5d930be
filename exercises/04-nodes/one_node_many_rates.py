"""Write it: one node, many rates

A shop shows each price in several currencies. Finish `build_graph(rates)`, where `rates` says how
much of each currency one euro buys. It holds at least one currency.

- The graph has one node for each currency, named after it. They all run in step 1.
- The input is `euros`. Each run also has a `Card` as its context, whose `fee` is in euros.
- Each node adds its own currency to `prices`: the euros plus the fee, times the rate. Do not round.
- The result has the keys `euros` and `prices`, and no others.
- Several graphs, with different rates, may be in use at once.

For example, with the rates {"GBP": 0.75, "JPY": 160}, the input {"euros": 10} and the context
Card(fee=2) give "prices": {"GBP": 9.0, "JPY": 1920}.

One node function is enough for all the currencies.
"""

import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from graphcourse import trace


@dataclass(frozen=True)
class Card:
    fee: int


class Tag(TypedDict, total=False):
    euros: int
    prices: Annotated[dict[str, float], operator.or_]


# This knows only one currency, at one rate, and nothing of the card.
def convert(state: Tag) -> Tag:
    return {"prices": {"GBP": state["euros"] * 0.75}}


def build_graph(rates: dict[str, float]) -> CompiledStateGraph:
    builder = StateGraph(Tag)
    builder.add_node("GBP", convert)
    builder.add_edge(START, "GBP")
    return builder.compile()


if __name__ == "__main__":
    trace(build_graph({"GBP": 0.75, "JPY": 160}), {"euros": 10}, context=Card(fee=2)).show()
