"""ReAct for a model that has no native tool calls.

The thread, the tools and every other part still see ordinary tool calls. Only the request and the
reply are translated, so this goes inside the gate that checks replies.
"""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from ..core.events import report
from ..core.json_text import parse_object
from ..core.layer import Flow, ModelLayer
from ..core.schemas import schema_of
from ..core.turn import ask_again, end_turn, outcome_of, reply_of, with_system

PROTOCOL = """\
Reply with one JSON object and nothing else. To use a tool:
{"thought": "why", "action": "the tool's name", "action_input": {"argument": "value"}}
To answer the user:
{"thought": "why", "final_answer": "your answer"}
Tools:"""


@dataclass(eq=False)
class JsonProtocol(ModelLayer):
    """A reply that cannot be repaired is asked for again, last of all from `stronger` if given."""

    retries: int = 2
    stronger: BaseChatModel | None = None

    def __post_init__(self) -> None:
        if self.retries < 0:
            raise ValueError("retries must be at least 0.")

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        if request.response_format is not None:
            raise ValueError("JsonProtocol cannot be used with a response_format.")
        tools = [json.dumps(schema_of(tool), ensure_ascii=False) for tool in request.tools]
        request = with_system(request, "\n".join([PROTOCOL, *tools]))
        asked = request = request.override(tools=[], messages=_as_text(request.messages))
        for retries_left in range(self.retries, -1, -1):
            response = yield asked
            reply = reply_of(response)
            if outcome_of(reply) != "answered":  # a part further in has ended the turn
                return response
            try:
                return ModelResponse([_as_message(reply)])
            except ValueError as error:
                report("model", "format_failure", "warning")
                note = f"That reply could not be used: {error}. Reply with one JSON object."
                asked = ask_again(request, reply, note)
            if self.stronger and retries_left == 1:
                asked = asked.override(model=self.stronger)
        return end_turn("handed_over", "bad_format")


def _as_message(reply: AIMessage) -> AIMessage:
    step = parse_object(reply.text)
    action, answer = step.get("action"), step.get("final_answer")
    if bool(action) == (answer not in (None, "")):
        raise ValueError('it needs exactly one of "action" and "final_answer"')
    reply.response_metadata["thought"] = str(step.get("thought", ""))
    if not action:
        text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        return reply.model_copy(update={"content": text})
    arguments = step.get("action_input") or {}
    if not isinstance(action, str) or not isinstance(arguments, dict):
        raise ValueError('"action" must be a name, and "action_input" an object')
    call = {"type": "tool_call", "name": action, "args": arguments, "id": uuid.uuid4().hex}
    return reply.model_copy(update={"content": "", "tool_calls": [call]})


def _as_text(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    written: list[AnyMessage] = []
    for message in messages:
        if isinstance(message, ToolMessage):
            written.append(HumanMessage(f"Observation: {message.text}"))
        elif isinstance(message, AIMessage):
            thought = {"thought": message.response_metadata.get("thought", "")}
            steps = [{"action": c["name"], "action_input": c["args"]} for c in message.tool_calls]
            lines = [thought | step for step in steps or [{"final_answer": str(message.text)}]]
            written.append(AIMessage("\n".join(json.dumps(s, ensure_ascii=False) for s in lines)))
        else:
            written.append(message)
    return written
