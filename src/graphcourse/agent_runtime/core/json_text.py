"""Reads a JSON object out of what a model wrote."""

import json
from typing import Any

import json_repair

LONGEST = 100_000  # characters
LONGEST_REPAIRED = 5_000  # repair is slow on long or deeply nested text


def parse_object(text: str) -> dict[str, Any]:
    """The first object in the text. Raises ValueError, with a reason that a model can act on.

    Prose, code fences, single quotes and trailing commas are forgiven. A reply that was cut off is
    not: repair would turn an amount of 150, cut after two digits, into 15.
    """
    if len(text) > LONGEST:
        raise ValueError(f"it is longer than {LONGEST} characters")
    start = text.find("{")
    if start < 0:
        raise ValueError("it holds no JSON object")
    try:
        try:
            value = json.JSONDecoder().raw_decode(text, start)[0]
        except json.JSONDecodeError:
            value = json_repair.loads(_whole_object(text[start : start + LONGEST_REPAIRED]))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("it is not valid JSON")
    return value


def _whole_object(text: str) -> str:
    depth, quote, escaped = 0, "", False
    for index, character in enumerate(text):
        if quote:
            quote = "" if character == quote and not escaped else quote
            escaped = character == "\\" and not escaped
        elif character in "\"'":
            quote = character
        elif character in "{}":
            depth += 1 if character == "{" else -1
            if depth == 0:
                return text[: index + 1]
    raise ValueError("the JSON object is not closed")
