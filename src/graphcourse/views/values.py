"""Writes values briefly, the same way on every run, and without secrets."""

import dataclasses
import re
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langgraph.constants import END, START
from langgraph.types import Overwrite
from pydantic import BaseModel

from graphcourse.views.output import mask_keys

LONGEST = 240
_MOST_ITEMS = 40
_SECRET_NAME = re.compile(r"(api_?key|password|secret|access_token|authorization)$", re.I)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def node_name(name: str) -> str:
    return {START: "START", END: "END"}.get(name, name)


def brief(value: Any, key: object = None) -> str:
    """A one-line form of the value that is stored under `key`."""
    return shorten(_field(key, value, depth=0))


def shorten(text: str, longest: int = LONGEST) -> str:
    text = mask_keys(text)
    return text if len(text) <= longest else text[: longest - 3] + "..."


def _field(key: object, value: Any, depth: int) -> str:
    secret = isinstance(key, str) and _SECRET_NAME.search(key) and isinstance(value, str)
    return "'***'" if secret else _text(value, depth + 1)


def _text(value: Any, depth: int) -> str:
    if depth > 6:
        return "..."
    if isinstance(value, BaseMessage):
        return _message(value, depth)
    if isinstance(value, Overwrite):
        return f"Overwrite({_text(value.value, depth + 1)})"
    if isinstance(value, dict) and value.get("type") == "tool_call" and "args" in value:
        return _call(str(value.get("name")), dict(value["args"]), depth)  # its id would vary
    if isinstance(value, dict):
        pairs = list(value.items())[:_MOST_ITEMS]
        return "{" + ", ".join(f"{k!r}: {_field(k, v, depth)}" for k, v in pairs) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(_text(item, depth + 1) for item in value[:_MOST_ITEMS])
        more = ", ..." if len(value) > _MOST_ITEMS else ""
        return f"[{items}{more}]" if isinstance(value, list) else f"({items}{more})"
    if isinstance(value, set | frozenset) and value:
        return "{" + ", ".join(sorted(_text(item, depth + 1) for item in value)) + "}"
    if isinstance(value, BaseModel):
        return _call(type(value).__name__, dict(value), depth)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        shown = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
        return _call(type(value).__name__, shown, depth)
    return (
        repr(value) if isinstance(value, str) else " ".join(_ADDRESS.sub("", repr(value)).split())
    )


def _call(name: str, arguments: dict[str, Any], depth: int) -> str:
    return f"{name}({', '.join(f'{k}={_field(k, v, depth)}' for k, v in arguments.items())})"


def _message(message: BaseMessage, depth: int) -> str:
    calls = message.tool_calls if isinstance(message, AIMessage) else []
    parts = [repr(str(message.text))] if message.text or not calls else []
    parts += [f"calls {_call(call['name'], call['args'], depth)}" for call in calls]
    return f"{type(message).__name__.replace('Message', '')}({', '.join(parts)})"
