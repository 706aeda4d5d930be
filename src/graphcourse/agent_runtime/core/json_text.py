"""Reads a JSON object out of what a model wrote."""

import json
import math
import re
from typing import Any

LONGEST = 100_000  # characters
_START = re.compile(r"\{(?!\w+\})")  # a {placeholder} in prose is no object
# Strings match first, so that nothing in one is mended, and match unclosed, so that it is one pass.
_PIECE = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*"?)
    |'(?P<single>(?:[^'\\]|\\.)*)(?P<closed>'?)
    |(?P<key>\b[A-Za-z_]\w*(?=\s*:))
    |\b(?:True|False|None)\b
    |,(?=\s*[}\]])""",
    re.VERBOSE | re.DOTALL,
)
_SPELLING = {"True": "true", "False": "false", "None": "null", ",": "", "\\'": "'", '"': '\\"'}


def parse_object(text: str) -> dict[str, Any]:
    """The first object in the text. Raises ValueError, with a reason that a model can act on.

    Prose, code fences, single quotes, bare keys and trailing commas are forgiven. No value is ever
    guessed: a repair library reads `10+5` as 10, and an amount of 150, cut after two digits, as 15.
    """
    if len(text) > LONGEST:
        raise ValueError(f"it is longer than {LONGEST} characters")
    if not (start := _START.search(text)):
        raise ValueError("it holds no JSON object")
    mended = _PIECE.sub(_mend, text[start.start() :])
    decoder = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite)
    try:
        value: dict[str, Any] = decoder.raw_decode(mended)[0]
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or "}" not in mended[error.pos :]:
            raise ValueError("the JSON object is not closed") from None
        raise ValueError("it is not valid JSON") from None
    return value


def _mend(piece: re.Match[str]) -> str:
    if piece["single"] is not None:
        inside = re.sub(r'\\.|"', lambda found: _SPELLING.get(found[0], found[0]), piece["single"])
        return f'"{inside}"' if piece["closed"] else f'"{inside}'
    return f'"{piece[0]}"' if piece["key"] else _SPELLING.get(piece[0], piece[0])


def _finite(text: str) -> float:
    """NaN would pass a rule such as `amount > balance`."""
    if not math.isfinite(number := float(text)):
        raise ValueError("it holds a number that is not finite")
    return number
