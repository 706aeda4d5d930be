"""Write it: retry the label printer

Finish `build_graph(buy_stamp, print_label)`. The graph's input is `order_id`. It calls
`buy_stamp(order_id)` and keeps the answer as `stamp`. Then it calls `print_label(stamp)` and keeps
the answer as `label`. Use plain functions as nodes, not async ones.

Buying a stamp costs money. Do it once in a run, and never try it again, even if it fails.

The printer is unreliable, so give the printing a retry policy:

- Try again after a `TimeoutError`, or a `PrinterError` whose `code` is "busy" or "warming up".
- Any other error, such as the code "no paper", ends the run at once.
- Make at most four attempts. If the fourth fails, its error ends the run.
- Wait exactly 0.1 seconds before the second attempt, 0.3 before the third and 0.5 before the
  fourth.

For example, if the printer is busy, then times out and then works, the run buys one stamp, calls
the printer three times and ends with a label.
"""

from collections.abc import Callable
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

# solution:
from langgraph.types import RetryPolicy

# end
from graphcourse import trace


class PrinterError(Exception):
    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class Parcel(TypedDict, total=False):
    order_id: str
    stamp: str
    label: str


def build_graph(
    buy_stamp: Callable[[str], str], print_label: Callable[[str], str]
) -> CompiledStateGraph:
    # solution:
    # A retry repeats a whole node, so the purchase has a node of its own, with no policy.
    def buy(state: Parcel) -> Parcel:
        return {"stamp": buy_stamp(state["order_id"])}

    def print_it(state: Parcel) -> Parcel:
        return {"label": print_label(state["stamp"])}

    # The default rule would retry "no paper" and give up on a timeout. A list of classes is not
    # enough either, because only some `PrinterError`s are worth another try.
    def may_pass(error: Exception) -> bool:
        if isinstance(error, PrinterError):
            return error.code in ("busy", "warming up")
        return isinstance(error, TimeoutError)

    # The waits would be 0.1, 0.3 and 0.9, but the ceiling cuts the last to 0.5.
    policy = RetryPolicy(
        max_attempts=4,
        initial_interval=0.1,
        backoff_factor=3,
        max_interval=0.5,
        jitter=False,
        retry_on=may_pass,
    )

    builder = StateGraph(Parcel)
    builder.add_node(buy)
    builder.add_node(print_it, retry_policy=policy)
    builder.add_edge(START, "buy")
    builder.add_edge("buy", "print_it")
    # starter:
    # # This works only as long as the printer does.
    # def buy_and_print(state: Parcel) -> Parcel:
    #     stamp = buy_stamp(state["order_id"])
    #     return {"stamp": stamp, "label": print_label(stamp)}
    #
    # builder = StateGraph(Parcel)
    # builder.add_node(buy_and_print)
    # builder.add_edge(START, "buy_and_print")
    # end
    return builder.compile()


if __name__ == "__main__":
    errors = [PrinterError("busy"), TimeoutError("no answer")]

    def post_office(order_id: str) -> str:
        print("(a stamp is bought)")
        return f"stamp for {order_id}"

    def printer(stamp: str) -> str:
        if errors:
            raise errors.pop(0)
        return f"label with {stamp}"

    trace(build_graph(post_office, printer), {"order_id": "A1001"}).show()
