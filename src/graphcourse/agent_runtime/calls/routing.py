"""Sends easy requests to a cheap model and hard ones to a strong one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.language_models import BaseChatModel

from ..core.events import report
from ..core.layer import Flow, ModelLayer
from ..core.tokens import count_tokens
from ..core.turn import current_turn, question_of


def looks_hard(request: ModelRequest[Any]) -> bool:
    """A long question, a tool error, or a turn that has already taken two rounds."""
    turn = current_turn(request.state["messages"])
    failed = any(getattr(message, "status", "") == "error" for message in turn)
    rounds = sum(message.type == "ai" for message in turn)
    return failed or rounds >= 2 or count_tokens(question_of(request)) > 60


@dataclass(eq=False)
class Router(ModelLayer):
    """Decides by a rule, in each round. The built-in router pays a model to decide, once a run."""

    cheap: BaseChatModel
    strong: BaseChatModel
    is_hard: Callable[[ModelRequest[Any]], bool] = looks_hard

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        hard = self.is_hard(request)
        report("model", "routed", to="strong" if hard else "cheap")
        return (yield request.override(model=self.strong if hard else self.cheap))
