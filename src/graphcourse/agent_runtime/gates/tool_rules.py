"""Rules for the gates before and after a tool. A rule's name is its function's."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import ToolMessage
from pydantic import BaseModel, ValidationError

from ..core.bounded import Bounded, Clock
from ..core.caller import caller_of
from ..core.json_text import parse_object
from ..core.schemas import schema_of
from .gates import Verdict

CallRule = Callable[[ToolCallRequest], Verdict | None]
ResultRule = Callable[[ToolCallRequest, ToolMessage], Verdict | None]


def strict_arguments(request: ToolCallRequest) -> Verdict | None:
    """LangChain would turn "5" into 5, and drop a misspelt optional argument without a word."""
    if request.tool is None:
        return Verdict("retry", f"There is no tool {request.tool_call['name']!r}.")
    schema = {"additionalProperties": False, **schema_of(request.tool).get("parameters", {})}
    error = best_match(Draft202012Validator(schema).iter_errors(request.tool_call["args"]))
    if error is None:
        return None
    place = ".".join(map(str, error.absolute_path)) or "The arguments"
    return Verdict("retry", f"{place}: {error.message[:200]}.")


def permitted(needs: Mapping[str, str]) -> CallRule:
    """`needs` maps a tool to the permission that the context must hold."""

    def permitted(request: ToolCallRequest) -> Verdict | None:
        needed = needs.get(request.tool_call["name"])
        if needed is None or needed in caller_of(request.runtime.context).permissions:
            return None
        return Verdict("refuse", f"This needs the {needed!r} permission.")

    return permitted


def quota(
    limits: Mapping[str, int], seconds: float = 60, clock: Clock = time.monotonic
) -> CallRule:
    """Calls of a tool by one user in `seconds`, counted in this process for 10,000 users."""
    windows: Bounded[set[Any]] = Bounded(10_000, seconds, clock)

    def quota(request: ToolCallRequest) -> Verdict | None:
        name, info = request.tool_call["name"], request.runtime.execution_info
        if name not in limits:
            return None
        key = (caller_of(request.runtime.context).key, name)
        call = (info and info.task_id, request.tool_call["id"])  # a resumed call counts once
        with windows.lock:
            calls = windows.get(key) or windows.put(key, set())
            if call in calls or len(calls) < limits[name]:
                calls.add(call)
                return None
        most = f"{limits[name]} call{'s' * (limits[name] != 1)}"
        return Verdict("refuse", f"The limit is {most} in {seconds:g} seconds.")

    return quota


def max_result(characters: int = 8000) -> ResultRule:
    def max_result(request: ToolCallRequest, result: ToolMessage) -> Verdict | None:
        if len(result.text) <= characters:
            return None
        return Verdict("repair", "It is too long.", f"{result.text[:characters]} [cut short]")

    return max_result


def shaped_like(tool: str, shape: type[BaseModel]) -> ResultRule:
    """The tool's JSON must fit the model. Bounds on its fields say what is plausible."""

    def shaped_like(request: ToolCallRequest, result: ToolMessage) -> Verdict | None:
        if request.tool_call["name"] == tool:
            try:
                shape.model_validate(parse_object(result.text))
            except ValidationError as error:
                first = error.errors()[0]
                return Verdict("refuse", f"{'.'.join(map(str, first['loc']))}: {first['msg']}.")
            except ValueError as error:
                return Verdict("refuse", f"It cannot be read: {error}.")
        return None

    return shaped_like


def confirmed(tool: str, happened: Callable[[ToolCallRequest], bool]) -> ResultRule:
    """A tool that says "sent" is not believed until `happened` has found the effect itself."""

    def confirmed(request: ToolCallRequest, result: ToolMessage) -> Verdict | None:
        if request.tool_call["name"] != tool or happened(request):
            return None
        return Verdict("ask", "Its effect could not be confirmed.")

    return confirmed
