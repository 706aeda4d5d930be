"""Estimates tokens with no tokenizer to download. Leave a budget some room for error."""

import json
import math
import re
from collections.abc import Iterable

from langchain_core.messages import AnyMessage

CJK = "\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uff00-\uffef"
_CJK_RUN = re.compile(f"[{CJK}]+")
_PER_MESSAGE = 4


def count_tokens(text: str) -> int:
    """A Chinese, Japanese or Korean character is one token, and so are four of any other."""
    others = len(text) if text.isascii() else len(_CJK_RUN.sub("", text))
    return len(text) - others + math.ceil(others / 4)


def message_tokens(messages: Iterable[AnyMessage]) -> int:
    total = 0
    for message in messages:
        total += _PER_MESSAGE + count_tokens(message.text)
        for call in getattr(message, "tool_calls", ()):
            total += count_tokens(call["name"] + json.dumps(call["args"], ensure_ascii=False))
    return total
