"""Fix it: the address that is corrected for ever

The graph from `make_graph(model)` has a model turn a customer's `note` into an `Address`, and asks
again when the reply cannot be used. It is meant to give up after three requests. Yet for one note,
which had no postcode in it, it asked until the recursion limit ended the run. And customers who
send several notes in one thread find that it gives up on the later ones too soon.

Mend it, so that for each note:

- The model gets up to 3 requests, whatever is wrong with its replies. Each retry still shows it its
  last reply.
- The first usable reply ends the run, with `address` as a dictionary.
- After three bad replies the run ends without an error, and `address` is None.

The input is always just `{"note": ...}`, and the graph keeps its checkpointer.
"""

from typing import Any, Literal, TypedDict

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel, ValidationError

from graphcourse import chat_model, trace
from graphcourse.agent_runtime import parse_object

INSTRUCTION = "Reply with one JSON object that has the street and the postcode, and nothing else."


class Address(BaseModel):
    street: str
    postcode: str


class State(TypedDict, total=False):
    note: str
    reply: str
    problem: str
    tries: int
    address: dict[str, str] | None


def begin(state: State) -> State:
    # solution:
    # The checkpointer keeps `tries` from the last note, so each note must start its own count.
    return {"address": None, "problem": "", "tries": 0}
    # starter:
    # return {"address": None, "problem": ""}
    # end


def inspect(state: State) -> State:
    # solution:
    # Count every reply, before looking at it. When only unreadable JSON was counted, a reply that
    # was good JSON with a field missing could be retried for ever.
    tries = state["tries"] + 1
    try:
        address = Address.model_validate(parse_object(state["reply"]))
    except ValidationError as error:
        return {"problem": f"A field is wrong: {error}", "tries": tries}
    except ValueError as error:
        return {"problem": f"That is not JSON: {error}", "tries": tries}
    # starter:
    # try:
    #     address = Address.model_validate(parse_object(state["reply"]))
    # except ValidationError as error:
    #     return {"problem": f"A field is wrong: {error}"}
    # except ValueError as error:
    #     return {"problem": f"That is not JSON: {error}", "tries": state.get("tries", 0) + 1}
    # end
    return {"address": address.model_dump(), "problem": ""}


def again(state: State) -> Literal["ask", "__end__"]:
    return "ask" if state["problem"] and state.get("tries", 0) < 3 else "__end__"


def make_graph(model: BaseChatModel) -> CompiledStateGraph:
    def ask(state: State) -> State:
        messages: list[Any] = [("system", INSTRUCTION), ("user", state["note"])]
        if state["problem"]:
            messages += [("ai", state["reply"]), ("user", state["problem"])]
        return {"reply": model.invoke(messages).text}

    builder = StateGraph(State).add_sequence([begin, ask, inspect])
    builder.add_edge(START, "begin")
    builder.add_conditional_edges("inspect", again)
    return builder.compile(checkpointer=InMemorySaver()).with_config(recursion_limit=14)


if __name__ == "__main__":
    graph = make_graph(chat_model(script=['{"street": "4 Mill Lane"}'] * 9))
    config = {"configurable": {"thread_id": "alice"}}
    trace(graph, {"note": "Send it to 4 Mill Lane."}, config).show()
