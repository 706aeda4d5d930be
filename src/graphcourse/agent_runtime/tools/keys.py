"""Tells a tool the idempotency key of the action that it is carrying out."""

import os
from contextvars import ContextVar

KEY_VARIABLE = "AGENT_IDEMPOTENCY_KEY"  # how it reaches an isolated tool's process
current_key: ContextVar[str | None] = ContextVar("idempotency_key", default=None)


def idempotency_key() -> str | None:
    """Inside a tool that changes something: a key to pass on to the service that it calls."""
    return current_key.get() or os.environ.get(KEY_VARIABLE) or None
