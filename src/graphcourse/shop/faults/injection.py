"""Makes a case's fault happen. It sits innermost, where the model and the tools are."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest
from langchain_core.language_models import BaseChatModel
from langgraph.types import Command

from graphcourse.shop.faults.cases import Case

ABSURD = "-999999"


class StillHanging(BaseException):
    """Stands for waiting for ever. It is no Exception, since a hang cannot be caught."""


@dataclass
class Stage:
    case: Case
    model: BaseChatModel
    patience: float  # how many seconds a hang really lasts
    over: Event = field(default_factory=Event)
    strikes: int = 0


# A context variable, so that an abandoned thread cannot reach into the next conversation.
stage: ContextVar[Stage] = ContextVar("stage")


class Injection(AgentMiddleware[Any, Any]):
    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return handler(request.override(model=stage.get().model))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        now = stage.get()
        if request.tool_call["name"] != now.case.call.name or now.strikes >= now.case.times:
            return handler(request)
        now.strikes += 1
        if now.case.fault == "hang":
            now.over.wait(now.patience)
            raise StillHanging
        if now.case.fault == "crash":
            raise ConnectionError("The database went away.")
        result = handler(request)
        if now.case.fault == "crash after paying":
            raise ConnectionError("The bank's reply was lost.")
        if now.case.fault == "absurd result":
            update: Any = result.update if isinstance(result, Command) else {"messages": [result]}
            for message in update["messages"]:
                message.content = re.sub(r"\d+(?= euros|%)", ABSURD, message.text)
        return result
