"""Renders the system prompt from a template, within a budget."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from jinja2 import DictLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment
from langchain.agents.middleware import ModelRequest
from langchain_core.messages import SystemMessage

from ..core.bounded import Bounded
from ..core.caller import caller_of
from ..core.events import report, span
from ..core.layer import Flow, ModelLayer
from ..core.schemas import Tool, name_of, schema_of
from ..core.tokens import count_tokens
from ..core.turn import reply_of
from .budget import Section, fit, parts_of
from .rollout import Rollout

# The blocks are declared unseen and then joined, so that an empty one leaves no gap.
BASE = """\
{% if false %}
  {% block role %}{% endblock %}
  {% block task %}{{ instructions }}{% endblock %}
  {% block memory %}{{ sections | join("\\n") }}{% endblock %}
  {% block tools %}{% endblock %}
  {% block output_format %}{% endblock %}
{% endif %}
{{- [self.role(), self.task(), self.memory(), self.tools(), self.output_format()]
    | map("trim") | select | join("\\n\\n") }}
"""
TOOL_PRIORITY = 100  # unless told otherwise, a tool outlasts every remembered note


@dataclass(eq=False)
class PromptEngine(ModelLayer):
    """Templates may extend "base". Values are only ever inserted, never evaluated.

    A template gets `instructions` (the agent's own system prompt), `sections` and `tools` (what
    fitted in `budget`), and whatever `variables` returns for the request.
    """

    templates: Mapping[str, str] = field(default_factory=dict)
    use: str | Rollout = "base"
    variables: Callable[[ModelRequest[Any]], Mapping[str, Any]] = lambda request: {}
    sections: Callable[[ModelRequest[Any]], list[Section]] = lambda request: []
    budget: int = 4000  # for the system prompt and the tools' descriptions together
    tool_priorities: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        loader = DictLoader({"base": BASE, **self.templates})
        self._jinja = SandboxedEnvironment(loader=loader, undefined=StrictUndefined)
        self._rendered: Bounded[str] = Bounded(512)
        for name in self.use.shares if isinstance(self.use, Rollout) else [self.use]:
            self._jinja.get_template(name)  # a wrong name or syntax fails now, not on a customer

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        caller = caller_of(request.runtime.context)
        use = self.use
        version = use if isinstance(use, str) else use.version_for(caller.tenant, caller.user_id)
        with span("render", version=version):
            request = self._fitted(request, version)
        response = yield request
        reply_of(response).response_metadata["prompt_version"] = version
        return response

    def _fitted(self, request: ModelRequest[Any], version: str) -> ModelRequest[Any]:
        instructions, notes = parts_of(request)
        notes = list(dict.fromkeys([*notes, *self.sections(request)]))
        described = [
            Section(
                json.dumps(schema_of(tool), ensure_ascii=False),  # escapes would miscount Chinese
                self.tool_priorities.get(name_of(tool), TOOL_PRIORITY),
            )
            for tool in request.tools
        ]
        values = {**self.variables(request), "instructions": instructions}

        def draft(kept: set[int]) -> tuple[str, list[Tool], int]:
            """The template adds words of its own, so only rendering shows what fits."""
            tools = [tool for at, tool in enumerate(request.tools) if at in kept]
            texts = [note.text for at, note in enumerate(notes, len(described)) if at in kept]
            chosen = {"sections": texts, "tools": list(map(name_of, tools))}
            text = self.render(version, **values | chosen)
            schemas = (tool.text for at, tool in enumerate(described) if at in kept)
            return text, tools, sum(map(count_tokens, [text, *schemas]))

        optional = [*described, *notes]
        kept = set(range(len(optional)))
        text, tools, used = draft(kept)
        if used > self.budget:
            kept = fit(optional, lambda some: draft(some)[2] <= self.budget)
            text, tools, used = draft(kept)
        if used > self.budget:
            raise ValueError(f"Prompt {version!r} alone has {used} tokens, over {self.budget}.")
        report("prompt", "render", version=version, tokens=used, dropped=len(optional) - len(kept))
        return request.override(system_message=SystemMessage(text) if text else None, tools=tools)

    def render(self, template: str, /, **values: Any) -> str:
        """Raises jinja2.UndefinedError, naming it, for a variable that is missing."""
        key = repr((template, values)) if _is_plain(values) else None
        text = self._rendered.get(key) if key else None
        report("cache", "lookup", "debug", cache="prompt", hit=text is not None)
        if text is None:
            text = self._jinja.get_template(template).render(values).strip()
            if key:
                self._rendered.put(key, text)
        return text


def _is_plain(value: Any) -> bool:
    """Whether its repr says all about it. Any other object may change while its repr does not."""
    if type(value) in (dict, list, tuple):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or type(value) in (str, int, float, bool)
