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

# solution:
import operator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypedDict

# starter:
# import operator
# from dataclasses import dataclass
# from typing import Annotated, TypedDict
#
# end
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

# solution:
from langgraph.runtime import Runtime

# end
from graphcourse import trace


@dataclass(frozen=True)
class Card:
    fee: int


class Tag(TypedDict, total=False):
    euros: int
    prices: Annotated[dict[str, float], operator.or_]


# solution:
# Each value has its own way in. The euros are the data, so they are in the state. The card differs
# from run to run, so it is the context. The currency and rate are fixed when the graph is built.
def convert(state: Tag, runtime: Runtime[Card], currency: str, rate: float) -> Tag:
    return {"prices": {currency: (state["euros"] + runtime.context.fee) * rate}}


def build_graph(rates: dict[str, float]) -> CompiledStateGraph:
    builder = StateGraph(Tag, context_schema=Card)
    for currency, rate in rates.items():
        # `partial` keeps the values as they are now. A lambda would read the loop's variables when
        # it ran, and every node would then convert to the last currency.
        builder.add_node(currency, partial(convert, currency=currency, rate=rate))
        builder.add_edge(START, currency)
    return builder.compile()


# starter:
# # This knows only one currency, at one rate, and nothing of the card.
# def convert(state: Tag) -> Tag:
#     return {"prices": {"GBP": state["euros"] * 0.75}}
#
#
# def build_graph(rates: dict[str, float]) -> CompiledStateGraph:
#     builder = StateGraph(Tag)
#     builder.add_node("GBP", convert)
#     builder.add_edge(START, "GBP")
#     return builder.compile()
#
#
# end
if __name__ == "__main__":
    trace(build_graph({"GBP": 0.75, "JPY": 160}), {"euros": 10}, context=Card(fee=2)).show()
