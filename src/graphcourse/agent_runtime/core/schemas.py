"""A tool as the model is told of it."""

from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from .bounded import Bounded

Tool = BaseTool | dict[str, Any]
# Making a schema takes longer than the rest of a request. The tool is kept so that its id is.
_known: Bounded[tuple[BaseTool, dict[str, Any]]] = Bounded(512)


def schema_of(tool: Tool) -> dict[str, Any]:
    """Its name, description and parameters, without those that are injected."""
    if isinstance(tool, dict):
        function: dict[str, Any] = tool.get("function", tool)
        return function
    entry = _known.get(id(tool))
    return (entry or _known.put(id(tool), (tool, convert_to_openai_tool(tool)["function"])))[1]


def name_of(tool: Tool) -> str:
    return tool.name if isinstance(tool, BaseTool) else str(schema_of(tool).get("name", ""))
