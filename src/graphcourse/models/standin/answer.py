"""Decide between a tool call, a filled-in schema and text."""

import json
import re
from dataclasses import replace
from typing import Any

from graphcourse.models.standin import chinese, prose
from graphcourse.models.standin.conversation import Conversation, read_conversation
from graphcourse.models.standin.errors import ApiError
from graphcourse.models.standin.filling import Filler
from graphcourse.models.standin.planning import Tool, plan
from graphcourse.models.standin.script import Call, Reply
from graphcourse.models.standin.wording import in_chinese, wording
from graphcourse.models.standin.words import QUESTION, keywords

_ASKING = "To go on I need the {}. Can you tell me?"
_ASKED = tuple(prose.LABEL + text.partition("{")[0] for text in (_ASKING, in_chinese(_ASKING)))


def answer(body: dict[str, Any]) -> Reply:
    talk = read_conversation(body["messages"])
    choice = body.get("tool_choice")
    tools = [Tool(tool["function"]) for tool in body.get("tools") or [] if choice != "none"]
    if isinstance(choice, dict):
        tools = [tool for tool in tools if tool.name == choice["function"]["name"]]
    forced = choice not in (None, "auto", "none")
    # LangChain asks for structured output by forcing a tool that is named after a class.
    forms = [tool for tool in tools if forced and tool.name[0].isupper()]
    tools = [tool for tool in tools if tool not in forms]

    calls, missing = plan(tools, _with_open_request(talk, tools))
    if body.get("parallel_tool_calls") is False:
        done = [call.name for call, _ in talk.results]
        on_plan = done == [call.name for call in calls[: len(done)]]
        calls = calls[len(done) :][:1] if on_plan else []
    elif talk.results:
        calls = []
    if calls:
        return calls
    if forced:
        return [_forced_call(forms or tools, talk)]

    parts = [prose.reply(talk)] if talk.results or not missing else []
    if missing:
        say = wording(talk)
        names = say(" and the ").join(say(name.replace("_", " ")) for name in missing)
        parts.append(say(_ASKING).format(names))
    text = prose.LABEL + " ".join(parts)
    return _in_format(body.get("response_format") or {}, talk, text)


def _with_open_request(talk: Conversation, tools: list[Tool]) -> Conversation:
    """Join a bare answer, such as "A1001", to the request that lacked it."""
    start = len(talk.earlier)
    while start >= 2 and talk.earlier[start - 1][1].startswith(_ASKED):
        start -= 2
    discussed = keywords(" ".join(text for _, text in talk.earlier[start:]))
    new_words = keywords(talk.question) - discussed
    if not discussed or QUESTION.match(talk.question) or any(new_words & t.named for t in tools):
        return talk
    if chinese.asks(talk.question) or chinese.declines(talk.question):
        return talk
    requests = [text for _, text in talk.earlier[start::2]]
    joined = replace(talk, question="\n".join([*requests, talk.question]))
    before = replace(talk, question="\n".join(requests))
    return talk if plan(tools, joined) == plan(tools, before) else joined


def _forced_call(tools: list[Tool], talk: Conversation) -> Call:
    called = {call.name for call, _ in talk.results}
    tool = max(reversed(tools), key=lambda t: (t.name not in called, t.score(talk.question)))
    call = Call(tool.name, Filler(tool.schema, talk, tool.description).complete())
    for earlier, result in talk.results:
        # LangChain would ask again without end, and the rules have no second answer.
        if earlier == Call(call.name, call.as_json()) and result.startswith("Error"):
            raise ApiError(
                f"The stand-in's only answer for {call.name} was rejected. "
                f"Pass chat_model(script=[Call(...)]) with a valid one. {result}"
            )
    return call


def _in_format(wanted: dict[str, Any], talk: Conversation, text: str) -> str:
    if wanted.get("type") == "json_schema":
        form = wanted["json_schema"]
        value = Filler(form.get("schema", {}), talk, form.get("description", "")).complete()
    elif wanted.get("type") == "json_object":
        keys = _keys_named(f"{talk.system}\n{talk.question}")
        schema = {"properties": {key: {} for key in keys}, "required": keys}
        value = Filler(schema, talk).complete() if keys else {"answer": text}
    else:
        return text
    return json.dumps(value, ensure_ascii=False)


def _keys_named(prompt: str) -> list[str]:
    """The keys in `{"a": ...}`, or in "with the keys a, b and c"."""
    listed = re.search(r"\b(?:keys?|fields?):? ((?:[\w\"'`]+(?:,? and |, ))*[\w\"'`]+)", prompt)
    keys = re.findall(r'"(\w+)" ?:', prompt) or re.findall(r"\w+", listed[1] if listed else "")
    return [key for key in dict.fromkeys(keys) if key != "and"]
