"""Fix it: the email that keeps coming

When an item is sold out, the shop emails the customer to offer a substitute, and the run pauses
for True or False. After False, the `outcome` is "refunded". After True, a second email asks for a
delivery day and the run pauses again. The answer "Friday" gives the outcome "blue teapot on
Friday".

The outcomes are right, but a customer who says yes gets five emails instead of two.

Fix `make_graph(send_email)` so that each email is sent once. It must go out before the run pauses
for its answer, or the customer would not know of the question. Keep the wording of the emails and
of the two questions. Several orders may be waiting at once, each on its own thread, and two of them
may need the very same email.
"""

from collections.abc import Callable
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, interrupt


class Order(TypedDict, total=False):
    substitute: str
    outcome: str


def make_graph(send_email: Callable[[str], None]) -> CompiledStateGraph:
    def arrange(state: Order) -> Order:
        send_email(f"Would you take a {state['substitute']} instead?")
        if not interrupt("Take the substitute?", response_schema=bool):
            return {"outcome": "refunded"}
        send_email(f"When shall we bring your {state['substitute']}?")
        day = interrupt("Which day?", response_schema=str)
        return {"outcome": f"{state['substitute']} on {day}"}

    builder = StateGraph(Order)
    builder.add_node(arrange)
    builder.add_edge(START, "arrange")
    return builder.compile(checkpointer=InMemorySaver())


if __name__ == "__main__":
    graph = make_graph(lambda text: print("  email:", text))
    thread = {"configurable": {"thread_id": "A1001"}}
    for given in ({"substitute": "blue teapot"}, Command(resume=True), Command(resume="Friday")):
        print("run with", given)
        result = graph.invoke(given, thread)
    print(result)
