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
from ..core.schemas import name_of, schema_of
from ..core.tokens import count_tokens
from ..core.turn import reply_of
from .budget import Section, fit, parts_of
from .rollout import Rollout

BASE = """\
{% block role %}{% endblock %}

{% block task %}{{ instructions }}{% endblock %}

{% block memory %}{{ sections | join("\n") }}{% endblock %}

{% block tools %}{% endblock %}

{% block output_format %}{% endblock %}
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
        notes = [*notes, *self.sections(request)]
        described = [
            Section(json.dumps(schema_of(tool)), self.tool_priorities.get(name, TOOL_PRIORITY))
            for tool, name in zip(request.tools, map(name_of, request.tools), strict=True)
        ]
        values = {**self.variables(request), "instructions": instructions}
        candidates = [*described, *notes]
        while True:  # the template adds words of its own, so only rendering shows what fits
            tools = [t for t, d in zip(request.tools, described, strict=True) if d in candidates]
            texts = [note.text for note in notes if note in candidates]
            text = self.render(version, **values, sections=texts, tools=list(map(name_of, tools)))
            used = count_tokens(text) + sum(
                count_tokens(d.text) for d in described if d in candidates
            )
            if used <= self.budget:
                break
            if not candidates:
                raise ValueError(f"Prompt {version!r} alone has {used} tokens, over {self.budget}.")
            candidates = fit(candidates, sum(count_tokens(c.text) for c in candidates) - 1)
        dropped = len(described) + len(notes) - len(candidates)
        report("prompt", "render", version=version, tokens=used, dropped=dropped)
        return request.override(system_message=SystemMessage(text) if text else None, tools=tools)

    def render(self, template: str, /, **values: Any) -> str:
        """Raises jinja2.UndefinedError, naming it, for a variable that is missing."""
        try:
            key = json.dumps([template, values])
        except (TypeError, ValueError):  # an object may change while its repr does not
            key = None
        text = self._rendered.get(key) if key else None
        report("cache", "lookup", "debug", cache="prompt", hit=text is not None)
        if text is None:
            rendered = self._jinja.get_template(template).render(values)
            text = "\n\n".join(part.strip("\n") for part in rendered.split("\n\n") if part.strip())
            if key:
                self._rendered.put(key, text)
        return text
