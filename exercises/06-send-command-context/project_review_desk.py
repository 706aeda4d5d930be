"""Project: the review desk

Each morning the shop has a pile of product reviews. Write `make_graph(model)`, which returns a
workflow that decides what to do about each one and writes a report. It takes about 45 minutes.
The check names the first stage that fails, so build one stage at a time, and check as you go.

The input is {"reviews": [...]}, with a `Shop` as the context. `EXAMPLE`, below, has three reviews.

Stage 1: classify. Ask the model for a `Label`, with structured output, once for each review. Put
that review's text, and no other's, in the request. Write `kinds`: {"R1": "fault", "R2": ...}.

Stage 2: route. Add one line to `actions` for each review, in the order of the reviews:

    safety                       "R1: alert the manager"
    fault                        "R1: send a new teapot", with the review's product
    praise, with 4 or 5 stars    "R1: publish"
    anything else                "R1: pass to a person"

Stage 3: work in parallel. Each review has a worker of its own, which returns its one line as
{"actions": [line]}. All these workers run in the same step.

Stage 4: combine. Write `report` once, with the average to one decimal place. Its second sentence
lists the products that have a safety review, each once, in alphabetical order, or says "nothing":

    "Reviews: 3, average stars: 2.7. Stop selling: kettle."
    "Reviews: 4, average stars: 1.5. Stop selling: kettle, lamp."
    "Reviews: 1, average stars: 5.0. Stop selling: nothing."

Stage 5: use the context. If a faulty product is not in the shop's `in_stock`, the line is
"R1: refund" instead.

Stage 6: look at the whole pile. A product with a safety review anywhere in the pile is neither
sent out nor advertised. A fault then gets "R1: refund", and praise "R1: pass to a person".

Stage 7: quiet days. A review whose text is empty, or only spaces, is of the kind "other", and the
model is not asked about it. With no reviews at all, the report is "No reviews today."

Keep `Label` and `Shop` as they are. You may add keys and reducers to `Pile`. The check's model
gives fixed labels, so the wording of your request does not matter to it.
"""

import operator
from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict

from langchain_core.language_models import BaseChatModel
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel, Field

from graphcourse import chat_model, trace


class Label(BaseModel):
    """What kind of product review this is."""

    kind: Literal["safety", "fault", "praise", "other"] = Field(
        description="safety: smoke, sparks, burns or other danger. "
        "fault: cracked, leaks or does not work. "
        "praise: lovely, excellent, pleased. "
        "other: anything else."
    )


@dataclass(frozen=True)
class Shop:
    in_stock: frozenset[str]


class Review(TypedDict):
    id: str
    product: str
    stars: int
    text: str


class Pile(TypedDict, total=False):
    reviews: list[Review]
    kinds: dict[str, str]
    actions: Annotated[list[str], operator.add]
    report: str


def make_graph(model: BaseChatModel) -> CompiledStateGraph:
    def classify(state: Pile) -> Pile:
        return {"kinds": {}}  # start here, with stage 1

    builder = StateGraph(Pile, context_schema=Shop)
    builder.add_node(classify)
    builder.add_edge(START, "classify")
    return builder.compile()


EXAMPLE: list[Review] = [
    {"id": "R1", "product": "teapot", "stars": 2, "text": "The lid is cracked."},
    {"id": "R2", "product": "kettle", "stars": 1, "text": "Smoke came out of the plug."},
    {"id": "R3", "product": "tray", "stars": 5, "text": "Lovely, I am very pleased."},
]

if __name__ == "__main__":
    shop = Shop(in_stock=frozenset({"teapot", "tray"}))
    trace(make_graph(chat_model()), {"reviews": EXAMPLE}, context=shop).show()
