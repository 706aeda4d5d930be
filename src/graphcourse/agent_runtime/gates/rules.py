"""The ready-made rules, in the order of their gates."""

from .model_rules import (
    has_variables,
    injection_signs,
    known_tools,
    max_length,
    prohibited,
    well_formed,
)
from .tool_rules import confirmed, max_result, permitted, quota, shaped_like, strict_arguments

__all__ = [
    "confirmed",
    "has_variables",
    "injection_signs",
    "known_tools",
    "max_length",
    "max_result",
    "permitted",
    "prohibited",
    "quota",
    "shaped_like",
    "strict_arguments",
    "well_formed",
]
