"""Make a ChatOpenAI whose requests never leave the process."""

from collections.abc import Iterable
from typing import Any

import httpx2
from langchain_openai import ChatOpenAI

from graphcourse.models.log import async_hooks, sync_hooks
from graphcourse.models.standin.script import Entry
from graphcourse.models.standin.server import StandIn
from graphcourse.models.standin.tokens import register_with_tiktoken

_ALIASES = {"model_name": "model", "request_timeout": "timeout"}
_CONNECTION = {"api_key", "base_url", "http_client", "http_async_client"}
_CONNECTION |= {"openai_api_key", "openai_api_base", "openai_proxy"}


def chat_model(*, script: Iterable[Entry] | None = None, **settings: Any) -> ChatOpenAI:
    """A real ChatOpenAI, answered by a rule-based stand-in that is not a language model.

    Each request uses up one entry of `script`; after that, the rules answer.
    `settings` go to ChatOpenAI.
    """
    if refused := sorted(_CONNECTION & settings.keys()):
        raise ValueError(
            f"chat_model() is offline and takes no {', '.join(refused)}. "
            "To reach a server, call ChatOpenAI(...) yourself."
        )
    transport = httpx2.MockTransport(StandIn(() if script is None else script))
    # ChatOpenAI reads the environment for most of these unless they are given.
    defaults: dict[str, Any] = {
        "model": "stand-in",
        "api_key": "not-needed",
        "base_url": "http://stand-in.invalid/v1",
        "organization": "none",
        "default_headers": {"OpenAI-Project": "none"},
        "http_client": httpx2.Client(
            transport=transport, trust_env=False, event_hooks=sync_hooks()
        ),
        "http_async_client": httpx2.AsyncClient(
            transport=transport, trust_env=False, event_hooks=async_hooks()
        ),
        "http_socket_options": (),
        "openai_proxy": None,
        "output_version": None,
        "use_responses_api": False,
        "stream_usage": True,
        "timeout": 60,
        "max_retries": 0,
        "tiktoken_model_name": register_with_tiktoken(),
    }
    return ChatOpenAI(**defaults | {_ALIASES.get(key, key): settings[key] for key in settings})
