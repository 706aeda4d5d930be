"""All the parts as one middleware, in the order that they need."""

from collections.abc import Iterable
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from .calls.cache import AnswerCache
from .calls.costs import Metering
from .calls.resilience import Resilience
from .calls.routing import Router
from .core.layer import Stack
from .gates import rules
from .gates.gates import AfterModel, BeforeModel
from .memory.recall import Recall
from .memory.summaries import Summaries
from .orchestration.json_protocol import JsonProtocol
from .orchestration.limits import Limits
from .orchestration.reflection import LoopGuard, Reflection
from .prompts.engine import PromptEngine
from .telemetry.observe import Observe
from .tools.manager import ToolManager

ORDER: list[type[AgentMiddleware[Any, Any, Any]]] = [
    Observe,  # sees everything
    Limits,  # before anything is paid for
    ToolManager,  # hides a broken tool before the prompt is made
    Summaries,
    Recall,
    PromptEngine,  # fits what memory has added
    BeforeModel,  # judges the final prompt
    Router,
    AnswerCache,  # keeps only what passed the checks below
    Reflection,
    LoopGuard,
    AfterModel,
    JsonProtocol,  # inside the gate, which then sees ordinary tool calls
    Resilience,
    Metering,  # sees every attempt
]


class ProductionRuntime(Stack):
    def __getitem__(self, kind: type[Any]) -> Any:
        """The part of this class, such as `runtime[Observe].telemetry`."""
        for layer in self.layers:
            if isinstance(layer, kind):
                return layer
        raise KeyError(f"This runtime has no {kind.__name__}.")


def production_runtime(
    *parts: AgentMiddleware[Any, Any, Any], without: Iterable[type[Any]] = ()
) -> ProductionRuntime:
    """The default parts, each replaced by a part of the same class if you pass one.

    Router, Reflection and JsonProtocol are there only if passed. Use the result as middleware:
    `create_agent(model, tools, middleware=[production_runtime(ToolManager(policies))])`.
    """
    chosen: dict[type[Any], AgentMiddleware[Any, Any, Any]] = {}
    for part in parts:
        kind = next((kind for kind in ORDER if isinstance(part, kind)), None)
        if kind is None or kind in chosen:
            known = ", ".join(kind.__name__ for kind in ORDER)
            raise TypeError(
                f"Cannot place {type(part).__name__}. Give at most one each of {known}."
            )
        chosen[kind] = part
    without = list(without)
    if wrong := [kind for kind in without if kind not in ORDER or kind in chosen]:
        raise TypeError(f"Cannot leave out {wrong}. Name the class of a part that you do not pass.")
    defaults: dict[type[Any], Any] = {
        BeforeModel: lambda: BeforeModel([rules.max_length(), rules.injection_signs]),
        AfterModel: lambda: AfterModel([rules.well_formed, rules.known_tools]),
    }
    absent = {Router, Reflection, JsonProtocol, *without}
    return ProductionRuntime(
        [
            chosen.get(kind) or defaults.get(kind, kind)()
            for kind in ORDER
            if kind in chosen or kind not in absent
        ]
    )
