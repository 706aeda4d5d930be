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

# solution:
import operator
from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict

from langchain_core.language_models import BaseChatModel
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send
from pydantic import BaseModel, Field

# starter:
# import operator
# from dataclasses import dataclass
# from typing import Annotated, Literal, TypedDict
#
# from langchain_core.language_models import BaseChatModel
# from langgraph.graph import START, StateGraph
# from langgraph.graph.state import CompiledStateGraph
# from pydantic import BaseModel, Field
#
# end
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


# solution:
class Job(TypedDict):
    review: Review
    unsafe: bool


def alert(job: Job) -> Pile:
    return {"actions": [f"{job['review']['id']}: alert the manager"]}


def put_right(job: Job, runtime: Runtime[Shop]) -> Pile:
    # A worker does not get the state, but it does get the context.
    review = job["review"]
    can_send = review["product"] in runtime.context.in_stock and not job["unsafe"]
    action = f"send a new {review['product']}" if can_send else "refund"
    return {"actions": [f"{review['id']}: {action}"]}


def publish(job: Job) -> Pile:
    return {"actions": [f"{job['review']['id']}: publish"]}


def pass_on(job: Job) -> Pile:
    return {"actions": [f"{job['review']['id']}: pass to a person"]}


def unsafe_products(state: Pile) -> set[str]:
    return {each["product"] for each in state["reviews"] if state["kinds"][each["id"]] == "safety"}


def worker_for(kind: str, job: Job) -> str:
    # The model supplies only the label. The shop's rules are in code, where they can be tested.
    if kind == "praise" and job["review"]["stars"] >= 4 and not job["unsafe"]:
        return "publish"
    return {"safety": "alert", "fault": "put_right"}.get(kind, "pass_on")


def route(state: Pile) -> list[Send] | str:
    # Workers cannot see each other's reviews. The router sees them all, so it finds the unsafe
    # products first and tells each worker what it needs to know.
    unsafe = unsafe_products(state)
    sends = []
    for review in state["reviews"]:
        job: Job = {"review": review, "unsafe": review["product"] in unsafe}
        sends.append(Send(worker_for(state["kinds"][review["id"]], job), job))
    # Writes are merged in the order of the Sends, which keeps `actions` in order. With no Sends,
    # nothing would trigger `combine`.
    return sends or "combine"


def combine(state: Pile) -> Pile:
    stars = [review["stars"] for review in state["reviews"]]
    if not stars:
        return {"report": "No reviews today."}
    summary = f"Reviews: {len(stars)}, average stars: {sum(stars) / len(stars):.1f}."
    products = ", ".join(sorted(unsafe_products(state))) or "nothing"
    return {"report": f"{summary} Stop selling: {products}."}


# end
def make_graph(model: BaseChatModel) -> CompiledStateGraph:
    # solution:
    classifier = model.with_structured_output(Label)

    def kind_of(text: str) -> str:
        return classifier.invoke(text).kind if text.strip() else "other"

    def classify(state: Pile) -> Pile:
        # The model is called in a node, not in the router, so that its labels are kept.
        return {"kinds": {review["id"]: kind_of(review["text"]) for review in state["reviews"]}}

    # starter:
    # def classify(state: Pile) -> Pile:
    #     return {"kinds": {}}  # start here, with stage 1
    #
    # end
    builder = StateGraph(Pile, context_schema=Shop)
    builder.add_node(classify)
    builder.add_edge(START, "classify")
    # solution:
    workers = [alert, put_right, publish, pass_on]
    names = [worker.__name__ for worker in workers]
    for node in (*workers, combine):
        builder.add_node(node)
    builder.add_conditional_edges("classify", route, [*names, "combine"])
    # Every branch is one step long, so separate edges run `combine` once. A list edge would wait
    # for a worker that had no review today.
    for name in names:
        builder.add_edge(name, "combine")
    # end
    return builder.compile()


EXAMPLE: list[Review] = [
    {"id": "R1", "product": "teapot", "stars": 2, "text": "The lid is cracked."},
    {"id": "R2", "product": "kettle", "stars": 1, "text": "Smoke came out of the plug."},
    {"id": "R3", "product": "tray", "stars": 5, "text": "Lovely, I am very pleased."},
]

if __name__ == "__main__":
    shop = Shop(in_stock=frozenset({"teapot", "tray"}))
    trace(make_graph(chat_model()), {"reviews": EXAMPLE}, context=shop).show()
