"""Makes one small call each for chat, tools and structured output."""

from collections.abc import Iterator
from typing import Literal

import openai
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from graphcourse.course.doctor.finding import Finding, describe
from graphcourse.models.failures import without_key

QUESTION = "Where is order A1001?"
CHOOSE = "Set GRAPHCOURSE_MODEL to a model that"


@tool
def find_order(order_id: str) -> str:
    """Find an order by its id and say where it is."""
    return "shipped"


class Label(BaseModel):
    """What a customer's request is about."""

    topic: Literal["delivery", "refund", "other"]


def chat(model: ChatOpenAI) -> str | None:
    return (
        None if model.invoke("Say hello in a few words.").text.strip() else "The reply was empty."
    )


def tools(model: ChatOpenAI) -> str | None:
    calls = model.bind_tools([find_order]).invoke(QUESTION).tool_calls
    called = any(call["name"] == find_order.name for call in calls)
    return None if called else "The model was given a tool and did not call it."


def structured_output(model: ChatOpenAI) -> str | None:
    label = model.with_structured_output(Label).invoke(QUESTION)
    return None if isinstance(label, Label) else "The model did not fill in the schema."


# Each trial returns what was wrong with the reply, if anything: (subject, trial, success, fix).
TRIALS = (
    ("Chat", chat, "The model answered.", f"{CHOOSE} chats, or raise GRAPHCOURSE_MAX_TOKENS."),
    (
        "Tools",
        tools,
        "The model called a tool.",
        f"{CHOOSE} supports tools, or the lessons with an agent will fail. "
        "A local server may need tools turned on.",
    ),
    (
        "Structured output",
        structured_output,
        "The model filled in a schema.",
        f"{CHOOSE} supports structured output.",
    ),
)


def check_calls(model: ChatOpenAI, key: str | None) -> Iterator[Finding]:
    for number, (subject, trial, success, fix) in enumerate(TRIALS):
        try:
            fault = trial(model)
        except Exception as error:
            fault = without_key(describe(error), key) if key else describe(error)
            if would_fail_again(error, has_chatted=number > 0):
                yield Finding("problem", subject, fault)  # such an error names the setting to fix
                if untried := [name.lower() for name, *_ in TRIALS[number + 1 :]]:
                    yield Finding("note", "Model", f"Not tried: {' and '.join(untried)}.")
                return
        yield Finding("problem", subject, fault, fix) if fault else Finding("ok", subject, success)


def would_fail_again(error: Exception, *, has_chatted: bool) -> bool:
    """Whether the fault is in the connection or the account, and not in this kind of request."""
    if not isinstance(error, openai.APIStatusError):
        return isinstance(error, openai.APIConnectionError)
    if has_chatted:  # servers refuse tools or a schema with all sorts of statuses
        return error.status_code in (401, 402, 403, 429)
    return error.status_code not in (400, 422)
