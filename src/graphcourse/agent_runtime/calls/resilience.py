"""Retry, then fall back, then hand over."""

from typing import Any

from langchain.agents.middleware import ModelFallbackMiddleware, ModelRequest, ModelRetryMiddleware
from langchain_core.exceptions import ContextOverflowError, ModelError
from langchain_core.language_models import BaseChatModel

from ..core.layer import Flow, ModelLayer, Stack
from ..core.turn import end_turn


def _passing(error: Exception) -> bool:
    return isinstance(error, ModelError) and error.is_retryable


class _LastResort(ModelLayer):
    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        try:
            return (yield request)
        except ModelError as error:
            if _passing(error) or isinstance(error, ContextOverflowError):
                return end_turn("handed_over", "model_unavailable")
            raise  # a wrong key or model name is for the operator, and must not pass unseen


class Resilience(Stack):
    """Give the models `max_retries=0`, or their own retries multiply with these."""

    def __init__(self, *fallbacks: BaseChatModel, retries: int = 2, delay: float = 1.0) -> None:
        # By default the retry layer answers with the error, and then nothing falls back.
        retry: Any = ModelRetryMiddleware(
            max_retries=retries, retry_on=_passing, on_failure="error", initial_delay=delay
        )
        others: Any = (
            [ModelFallbackMiddleware(*fallbacks, fallback_on=_passing)] if fallbacks else []
        )
        super().__init__([_LastResort(), *others, retry])
