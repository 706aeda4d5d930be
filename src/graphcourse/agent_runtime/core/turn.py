"""Turns of a conversation, and the ways in which a part can end one."""

import hashlib
import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Literal

from langchain.agents.middleware import ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.types import Command

from .events import report
from .layer import Flow, ModelLayer

HAND_OVER = "I could not finish this, so I am passing it to a colleague."
Outcome = Literal["answered", "refused", "handed_over", "summarised"]


def turns(messages: Sequence[AnyMessage]) -> list[list[AnyMessage]]:
    """Each user message with all that follows it, so a tool call stays with its result.

    A refused turn is left out. It stays in the thread, but must never reach a model.
    """
    found: list[list[AnyMessage]] = []
    for message in messages:
        if not found or isinstance(message, HumanMessage):
            found.append([])
        found[-1].append(message)
    return [turn for turn in found if turn is found[-1] or outcome_of(turn[-1]) != "refused"]


def current_turn(messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    for index in range(len(messages) - 1, -1, -1):
        if isinstance(messages[index], HumanMessage):
            return messages[index:]
    return messages


def turn_id(state: Any) -> str:
    """The id that LangGraph gave the user's message. It outlasts a retry, a pause and a restart."""
    return next((str(message.id) for message in current_turn(state["messages"])), "")


def question_of(request: ModelRequest[Any]) -> str:
    """The user's own words, whatever other parts have added to the request."""
    return next((str(message.text) for message in current_turn(request.state["messages"])), "")


def reply_of(response: ModelResponse[Any]) -> AIMessage:
    return next(message for message in response.result if isinstance(message, AIMessage))


def is_final(response: ModelResponse[Any]) -> bool:
    return response.structured_response is not None or not reply_of(response).tool_calls


def outcome_of(message: AnyMessage) -> Outcome:
    """How the turn that ends with this message ended."""
    outcome: Outcome = message.response_metadata.get("outcome", "answered")
    return outcome


def end_turn(outcome: Outcome, reason: str, text: str = HAND_OVER) -> ModelResponse[Any]:
    """A last reply, in the model's place."""
    report("session", "ended_early", "warning", outcome=outcome, reason=reason)
    return ModelResponse(
        [AIMessage(text, response_metadata={"outcome": outcome, "reason": reason})]
    )


def ask_again(request: ModelRequest[Any], reply: AIMessage, note: str) -> ModelRequest[Any]:
    """The request plus the rejected reply and a note. Neither of them enters the thread."""
    said = [AIMessage(str(reply.text))] if reply.text.strip() else []
    return request.override(messages=[*request.messages, *said, HumanMessage(note)])


def with_system(request: ModelRequest[Any], addition: str) -> ModelRequest[Any]:
    text = "\n\n".join(filter(None, [request.system_prompt, addition]))
    return request.override(system_message=SystemMessage(text))


def tool_error(request: ToolCallRequest, text: str, **notes: str) -> ToolMessage:
    """An error that the model can read. `notes` are for other parts, and are never sent.

    `failure` says that the tool itself went wrong, and `hand_over` that a person must take over.
    """
    call = request.tool_call
    return ToolMessage(
        text, name=call["name"], tool_call_id=call["id"], status="error", response_metadata=notes
    )


def message_of(result: Any) -> ToolMessage | None:
    """A tool's message, also where the tool wrapped it in a Command or returned a list."""
    if isinstance(result, Command) and isinstance(result.update, dict):
        result = result.update.get("messages")
    if isinstance(result, list):
        return next(filter(None, map(message_of, result)), None)
    return result if isinstance(result, ToolMessage) else None


def failure_of(result: Any) -> str | None:
    message = message_of(result)
    return message.response_metadata.get("failure") if message else None


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()


class HandsOver(ModelLayer):
    """For parts whose tool errors can carry `hand_over`: the model is not asked to improvise."""

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        for result in takewhile(lambda m: m.type == "tool", reversed(request.state["messages"])):
            if reason := result.response_metadata.get("hand_over"):
                return end_turn("handed_over", reason)
        return (yield request)
