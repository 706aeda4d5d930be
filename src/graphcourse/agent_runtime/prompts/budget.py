"""Fits the optional parts of a prompt into a number of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import SystemMessage

from ..core.tokens import count_tokens


@dataclass(frozen=True)
class Section:
    text: str
    priority: int = 0  # the lowest goes first


def fit(sections: Sequence[Section], budget: int) -> list[Section]:
    """Drop whole sections, lowest priority and latest first, until the rest fit. Order is kept."""
    ranked = sorted(range(len(sections)), key=lambda index: -sections[index].priority)
    kept = []
    for index in ranked:
        budget -= count_tokens(sections[index].text)
        if budget < 0:
            break
        kept.append(index)
    return [sections[index] for index in sorted(kept)]


def parts_of(request: ModelRequest[Any]) -> tuple[str, list[Section]]:
    """The system prompt as it was written, and the sections that have been added to it."""
    notes = request.system_message.response_metadata if request.system_message else {}
    return notes.get("written", request.system_prompt or ""), notes.get("sections", [])


def add_sections(request: ModelRequest[Any], added: Sequence[Section]) -> ModelRequest[Any]:
    """Append to the system prompt, so that a PromptEngine further in can still drop them."""
    if not added:
        return request
    written, sections = parts_of(request)
    sections = [*sections, *added]
    text = "\n".join([written, *(section.text for section in sections)]).strip()
    notes = {"written": written, "sections": sections}
    return request.override(system_message=SystemMessage(text, response_metadata=notes))
