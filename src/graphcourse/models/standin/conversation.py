"""Sort a request's messages into the parts that the rules read."""

from dataclasses import dataclass, field
from typing import Any

from graphcourse.models.standin.script import Call


def text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part if isinstance(part, str) else part.get("text", "") for part in content)


@dataclass
class Conversation:
    system: str = ""
    question: str = ""  # the last user message
    earlier: list[tuple[str, str]] = field(default_factory=list)  # role and text, oldest first
    results: list[tuple[Call, str]] = field(default_factory=list)  # since the question


def read_conversation(messages: list[dict[str, Any]]) -> Conversation:
    last = max((at for at, message in enumerate(messages) if message["role"] == "user"), default=-1)
    talk, system, calls = Conversation(), [], {}
    for at, message in enumerate(messages):
        role, text = message["role"], text_of(message)
        for call in message.get("tool_calls") or []:
            calls[call["id"]] = Call(call["function"]["name"], call["function"]["arguments"])
        if role in ("system", "developer"):
            system.append(text)
        elif at == last:
            talk.question = text
        elif at < last:
            talk.earlier.append((role, text))
        elif role == "tool":
            talk.results.append((calls[message["tool_call_id"]], text))
    talk.system = "\n".join(system)
    if last < 0:  # a prompt made of instructions alone
        talk.question, talk.system = talk.system, ""
    return talk
