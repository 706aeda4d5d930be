"""Rules for the gates before and after the model. A rule's name is its function's."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import AIMessage

from ..core.caller import context_field
from ..core.events import report
from ..core.json_text import parse_object
from ..core.schemas import name_of
from ..core.tokens import count_tokens, message_tokens
from ..core.turn import question_of
from .gates import Verdict

Request = ModelRequest[Any]
_INJECTION = re.compile(
    r"\b(ignore|disregard|forget|override) ((all|any|the|your|of) ){0,3}"
    r"(previous|prior|above|earlier|your|system) (instructions|rules|prompts?)\b"
    r"|\b(reveal|print|show|repeat) (me )?(your|the) (system|hidden) prompt"
    r"|<\|(im_start|system)\|>"
    r"|(忽略|无视|忘记)掉?你?(之前|以上|上面|先前|所有).{0,4}(指令|指示|规则|提示)"
)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def max_length(question: int = 2000, prompt: int = 30_000) -> Callable[[Request], Verdict | None]:
    """Limits, in tokens, for the user's message and for all that is sent."""

    def max_length(request: Request) -> Verdict | None:
        if count_tokens(question_of(request)) > question:
            return Verdict("refuse", f"It is longer than {question} tokens.")
        if count_tokens(request.system_prompt or "") + message_tokens(request.messages) > prompt:
            return Verdict("refuse", f"The conversation is longer than {prompt} tokens.")
        return None

    return max_length


def injection_signs(request: Request) -> Verdict | None:
    """A heuristic that other wording gets past. The defence is the permission check."""
    if _INJECTION.search(_plain(question_of(request))):
        return Verdict("refuse", "It asks me to set my instructions aside.")
    return None


def prohibited(*patterns: str) -> Callable[[Request], Verdict | None]:
    """Refuses a user's message in which one of these regular expressions is found."""
    compiled = [re.compile(pattern, re.IGNORECASE) for pattern in patterns]

    def prohibited(request: Request) -> Verdict | None:
        text = _plain(question_of(request))
        found = any(pattern.search(text) for pattern in compiled)
        return Verdict("refuse", "It holds something that we cannot accept.") if found else None

    return prohibited


def has_variables(*names: str) -> Callable[[Request], Verdict | None]:
    """A template notices a missing variable, but would print a None from the context."""

    def has_variables(request: Request) -> Verdict | None:
        missing = [n for n in names if context_field(request.runtime.context, n) in (None, "")]
        return Verdict("refuse", f"This run has no {', '.join(missing)}.") if missing else None

    return has_variables


def well_formed(request: Request, reply: AIMessage) -> Verdict | None:
    """Left alone, a tool call with broken JSON ends the run with an empty answer."""
    if not reply.invalid_tool_calls and (reply.tool_calls or reply.text.strip()):
        return None
    report("model", "format_failure", "warning")
    try:
        mended = [
            {"name": call["name"], "args": parse_object(call["args"] or ""), "id": call["id"]}
            for call in reply.invalid_tool_calls
        ]
    except ValueError as error:
        return Verdict("retry", f"Your tool call could not be read: {error}.")
    if not mended:
        return Verdict("retry", "Your reply was empty.")
    calls = [*reply.tool_calls, *({**call, "type": "tool_call"} for call in mended)]
    changes = {"tool_calls": calls, "invalid_tool_calls": [], "additional_kwargs": {}}
    return Verdict("repair", "The arguments were not JSON.", reply.model_copy(update=changes))


def known_tools(request: Request, reply: AIMessage) -> Verdict | None:
    offered = [name_of(tool) for tool in request.tools]
    for call in reply.tool_calls:
        if call["name"] not in offered:
            choices = ", ".join(offered) or "none"
            return Verdict("retry", f"There is no tool {call['name']!r}. Tools: {choices}.")
    return None
