"""A runtime for agents in production, as LangChain middleware. See docs/agent-runtime.md.

It imports nothing else of the course, so the folder can be copied into another project.
"""

from .assembly import production_runtime
from .calls.cache import AnswerCache
from .calls.costs import Metering, Price
from .calls.resilience import Resilience
from .calls.routing import Router
from .core.events import trace_id
from .core.json_text import parse_object
from .core.tokens import count_tokens
from .core.turn import outcome_of
from .gates import rules
from .gates.gates import AfterModel, AfterTool, BeforeModel, BeforeTool, Verdict
from .memory.minilm import MiniLM
from .memory.recall import Recall, add_policies
from .memory.summaries import Summaries
from .orchestration.json_protocol import JsonProtocol
from .orchestration.limits import Limits, cost_of
from .orchestration.plan_execute import plan_and_execute
from .orchestration.reflection import LoopGuard, Reflection
from .prompts.budget import Section
from .prompts.engine import PromptEngine
from .prompts.rollout import Rollout
from .telemetry.observe import Observe
from .telemetry.telemetry import ALERT_RULES, Telemetry
from .tools.breaker import Breaker
from .tools.keys import idempotency_key
from .tools.manager import ToolManager
from .tools.policy import ToolPolicy

__all__ = [
    "ALERT_RULES",
    "AfterModel",
    "AfterTool",
    "AnswerCache",
    "BeforeModel",
    "BeforeTool",
    "Breaker",
    "JsonProtocol",
    "Limits",
    "LoopGuard",
    "Metering",
    "MiniLM",
    "Observe",
    "Price",
    "PromptEngine",
    "Recall",
    "Reflection",
    "Resilience",
    "Rollout",
    "Router",
    "Section",
    "Summaries",
    "Telemetry",
    "ToolManager",
    "ToolPolicy",
    "Verdict",
    "add_policies",
    "cost_of",
    "count_tokens",
    "idempotency_key",
    "outcome_of",
    "parse_object",
    "plan_and_execute",
    "production_runtime",
    "rules",
    "trace_id",
]
