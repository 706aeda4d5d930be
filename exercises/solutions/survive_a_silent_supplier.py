"""Write it: survive a silent supplier

A customer asks when an item will be back in stock. The shop has a main supplier and a backup.
`await supplier.days_for(item)` gives a number of days, but it may raise an error or never answer.

Finish `build_graph(main, backup)`. The graph's input is `item`, and every run must end with a
`reply` and without an error.

- Ask the main supplier. After a `ConnectionError`, and only then, try it once more. Keep the wait
  between the two attempts short.
- If the main supplier gives no answer, for whatever reason, ask the backup, once. Otherwise leave
  the backup alone.
- Give up on a call after that supplier's own `limit`, in seconds.
- With an answer from either, the reply is "ITEM: DAYS days". With none, it is "ITEM: no date yet".

For example, if the main supplier is silent and the backup says 9, {"item": "kettle"} ends with
"reply": "kettle: 9 days", and each supplier has been asked once.

One thing that the lesson did not show: `goto` can name a node that no edge leads to.
"""

# solution:
import asyncio
from dataclasses import dataclass
from typing import Literal, TypedDict

from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, RetryPolicy

# starter:
# import asyncio
# from dataclasses import dataclass
# from typing import TypedDict
#
# from langgraph.graph import START, StateGraph
# from langgraph.graph.state import CompiledStateGraph
#
# end
from graphcourse import trace


@dataclass
class Supplier:
    """A pretend supplier, for trying your graph. The check brings its own."""

    days: int
    delay: float  # how long it takes to answer
    limit: float  # how long the shop will wait

    async def days_for(self, item: str) -> int:
        await asyncio.sleep(self.delay)
        return self.days


class Enquiry(TypedDict, total=False):
    item: str
    days: int
    reply: str


def write_reply(state: Enquiry) -> Enquiry:
    return {"reply": f"{state['item']}: {state['days']} days"}


def build_graph(main: Supplier, backup: Supplier) -> CompiledStateGraph:
    async def ask_main(state: Enquiry) -> Enquiry:
        return {"days": await main.days_for(state["item"])}

    # solution:
    async def ask_backup(state: Enquiry) -> Enquiry:
        return {"days": await backup.days_for(state["item"])}

    # A failed node does not follow its edges, so the handler says where to go. The backup is a
    # node, and not a call in this handler, so that it can have a timeout and a handler of its own.
    def try_backup(state: Enquiry, error: NodeError) -> Command[Literal["ask_backup"]]:
        return Command(goto="ask_backup")

    # This handler returns a plain update, so the run ends here and `write_reply` is skipped.
    def give_up(state: Enquiry, error: NodeError) -> Enquiry:
        return {"reply": f"{state['item']}: no date yet"}

    # The default rule would retry a `NodeTimeoutError` too, and double the customer's wait.
    retry = RetryPolicy(
        max_attempts=2, retry_on=ConnectionError, initial_interval=0.01, jitter=False
    )

    builder = StateGraph(Enquiry)
    builder.add_node(ask_main, timeout=main.limit, retry_policy=retry, error_handler=try_backup)
    builder.add_node(ask_backup, timeout=backup.limit, error_handler=give_up)
    builder.add_edge("ask_backup", "write_reply")
    # starter:
    # # So far this waits as long as the main supplier takes, and never asks the backup.
    # builder = StateGraph(Enquiry)
    # builder.add_node(ask_main)
    # end
    builder.add_node(write_reply)
    builder.add_edge(START, "ask_main")
    builder.add_edge("ask_main", "write_reply")
    return builder.compile()


if __name__ == "__main__":
    slow, quick = Supplier(days=2, delay=3, limit=0.2), Supplier(days=9, delay=0, limit=5)
    trace(build_graph(slow, quick), {"item": "kettle"}).show()
