"""Keeps the requests that models really send, while somebody is watching.

Only bodies are kept. The key travels in a header, so it never enters the log.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from graphcourse.models.standin.conversation import text_of

Json = dict[str, Any]
_ENTRY = "graphcourse.log"
_watchers: dict[int, list["ModelRequest"]] = {}  # not a context variable: threads must report too


@dataclass(repr=False)
class ModelRequest:
    body: Json
    offline: bool
    input_tokens: int | None = None  # as the server counted them; None if it did not say
    output_tokens: int | None = None

    def __repr__(self) -> str:
        return f"<ModelRequest with {len(self.messages)} messages and {len(self.tools)} tools>"

    @property
    def text(self) -> str:
        """The whole body as JSON, for asking whether a word was sent at all."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def system(self) -> str:
        return "\n".join(text_of(m) for m in self.body.get("messages", []) if _instructs(m))

    @property
    def messages(self) -> list[Json]:
        """The conversation, without the system prompt."""
        return [message for message in self.body.get("messages", []) if not _instructs(message)]

    @property
    def tools(self) -> dict[str, Json]:
        """Each tool's description and parameters, by its name."""
        functions = (tool["function"] for tool in self.body.get("tools", []) if "function" in tool)
        return {function["name"]: function for function in functions}


def _instructs(message: Json) -> bool:
    return message["role"] in ("system", "developer")


@contextmanager
def collecting(requests: list[ModelRequest]) -> Iterator[None]:
    _watchers[id(requests)] = requests
    try:
        yield
    finally:
        del _watchers[id(requests)]


def sync_hooks() -> dict[str, list[Any]]:
    """`event_hooks` for a model's HTTP client."""

    def note_response(response: httpx2.Response) -> None:
        if entry := response.request.extensions.get(_ENTRY):
            _note_usage(entry, response.read())

    return {"request": [_note_request], "response": [note_response]}


def async_hooks() -> dict[str, list[Any]]:
    async def note_request(request: httpx2.Request) -> None:
        _note_request(request)

    async def note_response(response: httpx2.Response) -> None:
        if entry := response.request.extensions.get(_ENTRY):
            _note_usage(entry, await response.aread())

    return {"request": [note_request], "response": [note_response]}


def _note_request(request: httpx2.Request) -> None:
    if _watchers and request.url.path.endswith("/chat/completions"):
        entry = ModelRequest(json.loads(request.read()), request.url.host == "stand-in.invalid")
        request.extensions[_ENTRY] = entry
        for requests in list(_watchers.values()):
            requests.append(entry)


def _note_usage(entry: ModelRequest, content: bytes) -> None:
    events = [line[5:] for line in content.splitlines() if line.startswith(b"data:")]
    for event in events or [content]:
        with suppress(ValueError, KeyError, TypeError):  # most events, and errors, have no usage
            usage = json.loads(event)["usage"]
            entry.input_tokens = usage["prompt_tokens"]
            entry.output_tokens = usage["completion_tokens"]
