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
    # solution:
    accepted: bool  # a local variable would not reach the next node
    # end


def make_graph(send_email: Callable[[str], None]) -> CompiledStateGraph:
    # solution:
    # Each resume starts the paused node again from its first line. Moving an email below its
    # `interrupt` would send it after the answer. A node that has finished is not run again, so
    # each email gets a node of its own, before the node that asks.
    def email_offer(state: Order) -> None:
        send_email(f"Would you take a {state['substitute']} instead?")

    def ask_about_offer(state: Order) -> Order:
        return {"accepted": interrupt("Take the substitute?", response_schema=bool)}

    def refund(state: Order) -> Order:
        return {"outcome": "refunded"}

    def email_days(state: Order) -> None:
        send_email(f"When shall we bring your {state['substitute']}?")

    def ask_for_day(state: Order) -> Order:
        day = interrupt("Which day?", response_schema=str)
        return {"outcome": f"{state['substitute']} on {day}"}

    builder = StateGraph(Order)
    builder.add_sequence([email_offer, ask_about_offer])
    builder.add_sequence([email_days, ask_for_day])
    builder.add_node(refund)
    builder.add_edge(START, "email_offer")
    builder.add_conditional_edges(
        "ask_about_offer", lambda state: state["accepted"], {True: "email_days", False: "refund"}
    )
    # starter:
    # def arrange(state: Order) -> Order:
    #     send_email(f"Would you take a {state['substitute']} instead?")
    #     if not interrupt("Take the substitute?", response_schema=bool):
    #         return {"outcome": "refunded"}
    #     send_email(f"When shall we bring your {state['substitute']}?")
    #     day = interrupt("Which day?", response_schema=str)
    #     return {"outcome": f"{state['substitute']} on {day}"}
    #
    # builder = StateGraph(Order)
    # builder.add_node(arrange)
    # builder.add_edge(START, "arrange")
    # end
    return builder.compile(checkpointer=InMemorySaver())


if __name__ == "__main__":
    graph = make_graph(lambda text: print("  email:", text))
    thread = {"configurable": {"thread_id": "A1001"}}
    for given in ({"substitute": "blue teapot"}, Command(resume=True), Command(resume="Friday")):
        print("run with", given)
        result = graph.invoke(given, thread)
    print(result)
