"""Answers a repeated request without calling the model."""

import time
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage

from ..core.bounded import Bounded, Clock
from ..core.caller import caller_of
from ..core.events import report
from ..core.layer import Flow, ModelLayer
from ..core.schemas import name_of
from ..core.turn import digest, outcome_of, reply_of
from .costs import model_name


@dataclass(eq=False)
class AnswerCache(ModelLayer):
    """Keeps final answers, for one user and one exact request.

    A tool call is never kept, so tools always run, and a new result makes a new request.
    LangChain's own cache cannot tell users apart, and replays tool calls.
    """

    seconds: float = 300
    size: int = 1024
    clock: Clock = time.monotonic

    def __post_init__(self) -> None:
        self._answers: Bounded[str] = Bounded(self.size, self.seconds, self.clock)

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        caller = caller_of(request.runtime.context)
        if not caller.known or request.response_format:
            return (yield request)
        said = [  # without ids, which differ each time
            (m.type, m.content, [(c["name"], c["args"]) for c in getattr(m, "tool_calls", ())])
            for m in request.messages
        ]
        offered = [name_of(tool) for tool in request.tools], request.tool_choice
        model = model_name(request.model), request.model_settings
        key = digest(caller.key, model, request.system_prompt, offered, said)
        answer = self._answers.get(key)
        report("cache", "lookup", "debug", cache="answer", hit=answer is not None)
        if answer is not None:
            return ModelResponse([AIMessage(answer, response_metadata={"cached": True})])
        response = yield request
        reply = reply_of(response)
        calls = reply.tool_calls or reply.invalid_tool_calls
        if reply.text and not calls and outcome_of(reply) == "answered":
            self._answers.put(key, str(reply.text))
        return response
