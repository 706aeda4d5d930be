"""Wraps and pads text in which a character may be two columns wide and words have no spaces."""

import re
import textwrap
from typing import Any

from rich.cells import cell_len

WIDE = "\u2e80-\u9fff\uff00-\uffef"
# No line begins with a closing mark or ends with an opening one.
WORD = re.compile(rf"\s+|[（“《]*(?:[{WIDE}]|[^\s{WIDE}]+)[，。、；：？！）”》]*")


def padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def fill(text: str, width: int, first: str = "", rest: str = "", **options: Any) -> str:
    """`first` and `rest` go before the lines. `options` are textwrap's, for English."""
    if not re.search(f"[{WIDE}]", text):
        return textwrap.fill(text, width, initial_indent=first, subsequent_indent=rest, **options)
    lines, is_empty = [first], True
    joined = re.sub("(?<=[。：？]) ", "", text.replace("\n", " "))  # these marks carry their space
    for word in WORD.findall(joined):
        if not (is_empty or word.isspace()) and cell_len(lines[-1] + word) > width:
            lines.append(rest)
        lines[-1] += word
        is_empty = False
    return "\n".join(line.rstrip() for line in lines)
