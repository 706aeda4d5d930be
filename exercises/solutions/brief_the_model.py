"""Write it: brief the model

Customers ask whether they may send an item back. Your code decides, and a model words the answer.
Finish `build_graph(model)`. The graph's input has `item`, `days` (since the delivery), `email` and
`question`. It adds two keys:

- `allowed`: True if `days` is at most the item's number in RETURN_DAYS. An item that is not listed
  there has 30 days.
- `reply`: the text of the model's answer.

Call the model that you are given, once in each run, with exactly two messages:

1. A system message that contains "ITEM can be returned" or "ITEM cannot be returned", with the
   item's name for ITEM. Add any other instructions that you like.
2. A human message that is the customer's question, unchanged.

The model's provider has no need of the customer's email address, so never send it.

For example, with "item": "tea" and "days": 9, `allowed` is False and the system message contains
"tea cannot be returned".
"""

from typing import TypedDict

# solution:
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

# starter:
# from langchain_core.language_models import BaseChatModel
# from langgraph.graph import END, START, StateGraph
# from langgraph.graph.state import CompiledStateGraph
#
# end
from graphcourse import chat_model, trace

RETURN_DAYS = {"tea": 7, "kettle": 60}


class Request(TypedDict, total=False):
    item: str
    days: int
    email: str
    question: str
    allowed: bool
    reply: str


def build_graph(model: BaseChatModel) -> CompiledStateGraph:
    # solution:
    # The shop's rule is plain code, so it gives the same verdict whatever the model is.
    def decide(state: Request) -> Request:
        return {"allowed": state["days"] <= RETURN_DAYS.get(state["item"], 30)}

    # The model sees these messages and nothing else. So the verdict has to be in them, and the
    # email address stays private as long as we pick the facts and do not send the whole state.
    def write_reply(state: Request) -> Request:
        verdict = "can be returned" if state["allowed"] else "cannot be returned"
        brief = f"You work at a shop's support desk. The {state['item']} {verdict}."
        answer = model.invoke([SystemMessage(brief), HumanMessage(state["question"])])
        return {"reply": answer.text}  # `answer` is a whole message, and we want its text

    builder = StateGraph(Request)
    builder.add_node(decide)
    builder.add_node(write_reply)
    builder.add_edge(START, "decide")
    builder.add_edge("decide", "write_reply")
    # starter:
    # # Write your nodes here, inside `build_graph`, where they can use `model`.
    # def write_reply(state: Request) -> Request:
    #     return {"reply": "We will get back to you."}
    #
    # builder = StateGraph(Request)
    # builder.add_node(write_reply)
    # builder.add_edge(START, "write_reply")
    # end
    builder.add_edge("write_reply", END)
    return builder.compile()


if __name__ == "__main__":
    question = "Can my tea be returned?"
    request = {"item": "tea", "days": 9, "email": "alice@example.com", "question": question}
    trace(build_graph(chat_model()), request).show()
