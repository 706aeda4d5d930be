"""Keep a structured answer valid: values within bounds, and fillers for what is unknown."""

import math
import re
from collections.abc import Sequence
from typing import Any

from graphcourse.models.standin.errors import ApiError

_FORMATS = {  # a placeholder, and what a value must look like
    "date": ("1970-01-01", r"\d{4}-\d\d-\d\d"),
    "date-time": ("1970-01-01T00:00:00Z", r"\d{4}-\d\d-\d\dT[\d:]+Z"),
    "time": ("00:00:00Z", r"\d\d:\d\d:\d\dZ"),
    "duration": ("PT0S", r"P[\dTYMDHS]+"),
    "email": ("unknown@example.com", r"[^\s@]+@\S+"),
    "uri": ("https://example.com/", r"https?://\S+"),
    "uuid": ("00000000-0000-4000-8000-000000000000", r"[\da-f-]{36}"),
}


def within_bounds(value: Any, schema: dict[str, Any]) -> Any:
    """`value` if the schema allows it, with long text cut short; otherwise None."""
    if isinstance(value, str):
        value = value[: schema.get("maxLength")]
        shape = _FORMATS.get(schema.get("format", ""), ("", r"(?s).*"))[1]
        fits = re.fullmatch(shape, value) and re.search(schema.get("pattern", ""), value)
        return value if fits and len(value) >= schema.get("minLength", 0) else None
    if value is None or isinstance(value, bool):
        return value
    allowed = (
        schema.get("minimum", -math.inf) <= value <= schema.get("maximum", math.inf)
        and schema.get("exclusiveMinimum", -math.inf) < value
        and value < schema.get("exclusiveMaximum", math.inf)
        and (value / schema["multipleOf"] % 1 == 0 if "multipleOf" in schema else True)
    )
    return value if allowed else None


def placeholder(name: str, schema: dict[str, Any], used: Sequence[Any] = ()) -> Any:
    """A value that is valid, says as little as it can, and is not among `used`."""
    kind = schema.get("type", "string")
    if "const" in schema:
        return schema["const"]
    if kind == "object" and not schema.get("required"):
        return {}
    tries: list[Any] = []
    if kind == "boolean":
        tries = [False, True]
    elif kind in ("integer", "number"):
        limits = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
        edges = [schema[limit] for limit in limits if limit in schema]
        step, reach = schema.get("multipleOf", 1), len(used) + 2
        offsets = sorted(range(-reach, reach), key=abs)
        tries = [(math.ceil(edge / step) + by) * step for edge in [0, *edges] for by in offsets]
        tries += [sum(edges) / len(edges)] if edges and kind == "number" else []
    elif kind == "string":
        word = f"{len(used)} unknown" if used else "unknown"
        formatted = _FORMATS.get(schema.get("format", ""), (word,))[0]
        tries = [formatted.ljust(schema.get("minLength", 0), "."), *schema.get("examples", [])]
    for value in tries:
        if (value := within_bounds(value, schema)) is not None and value not in used:
            return value
    raise ApiError(
        f"The stand-in found no valid value for {name!r} in the conversation and cannot make one "
        "up. Put one in the question, or pass chat_model(script=[...])."
    )
