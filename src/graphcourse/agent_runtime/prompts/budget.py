"""Fits the optional parts of a prompt into a number of tokens."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import SystemMessage


@dataclass(frozen=True)
class Section:
    text: str
    priority: int = 0  # the lowest goes first


def fit(sections: Sequence[Section], fits: Callable[[set[int]], bool]) -> set[int]:
    """The positions left after dropping the lowest priority, latest first, until `fits`."""
    ranked = sorted(range(len(sections)), key=lambda index: (sections[index].priority, -index))
    dropped = bisect_left(range(len(ranked)), True, key=lambda count: fits(set(ranked[count:])))
    return set(ranked[dropped:])


def parts_of(request: ModelRequest[Any]) -> tuple[str, list[Section]]:
    """The system prompt as it was written, and the sections that have been added to it."""
    text = request.system_prompt or ""
    notes = request.system_message.response_metadata if request.system_message else {}
    parts = notes.get("written", ""), notes.get("sections", [])
    return parts if _joined(*parts) == text else (text, [])  # other middleware may have edited it


def add_sections(request: ModelRequest[Any], added: Sequence[Section]) -> ModelRequest[Any]:
    """Append to the system prompt, so that a PromptEngine further in can still drop them."""
    if not added:
        return request
    written, sections = parts_of(request)
    sections = [*sections, *added]
    notes = {"written": written, "sections": sections}
    message = SystemMessage(_joined(written, sections), response_metadata=notes)
    return request.override(system_message=message)


def _joined(written: str, sections: Sequence[Section]) -> str:
    return "\n".join([written, *(section.text for section in sections)]).strip()
