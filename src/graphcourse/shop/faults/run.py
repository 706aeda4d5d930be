"""Holds the conversations with one agent, which keeps its store and caches throughout."""

from collections import Counter
from dataclasses import replace
from typing import Any, Literal

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from graphcourse.agent_runtime import AnswerCache, Limits, Resilience, add_policies
from graphcourse.models import chat_model
from graphcourse.models.log import ModelRequest, collecting
from graphcourse.shop.agent import STEP_LIMIT, support_agent
from graphcourse.shop.briefing import INSTRUCTIONS
from graphcourse.shop.context import SupportContext
from graphcourse.shop.faults.cases import TENANTS, Case, draw_cases
from graphcourse.shop.faults.injection import Injection, Stage, StillHanging, stage
from graphcourse.shop.faults.judge import BAD, CLEAN, judge
from graphcourse.shop.records import Shop
from graphcourse.shop.runtime import support_runtime, support_tool_manager
from graphcourse.shop.state import SupportState
from graphcourse.shop.tools import support_tools

Kind = Literal["bare", "support", "runtime"]
SECONDS_APART = 10


def fault_run(agent: Kind, conversations: int, seed: int = 0) -> dict[str, int]:
    """How many conversations ended in each way. The faults and the model are simulated.

    "bare" is `create_agent` with the shop's tools, "support" is `support_agent()`, and "runtime"
    is that with `support_runtime()`. One seed gives all three the same faults, on any machine.
    """
    desk = Desk(agent)
    endings = Counter(map(desk.hold, draw_cases(conversations, seed)))
    return {ending: endings[ending] for ending in (*CLEAN, *BAD)}


class _ResettableShop(Shop):
    def reset(self) -> None:
        super().__init__()


class Desk:
    def __init__(self, kind: Kind) -> None:
        if kind not in ("bare", "support", "runtime"):
            raise ValueError(f'The agent is "bare", "support" or "runtime", not {kind!r}.')
        self._kind, self._now = kind, 0.0
        self.shop, store, self._saver = _ResettableShop(), InMemoryStore(), InMemorySaver()
        for tenant in TENANTS:
            add_policies(store, tenant, self.shop.policies(tenant))
        self.tools = support_tool_manager(self._clock)
        timed = Limits(clock=self._clock), AnswerCache(clock=self._clock), Resilience(delay=0)
        layers: list[Any] = [support_runtime(self.tools, *timed)] if kind == "runtime" else []
        model = chat_model(script=[])  # each case brings its own
        shared: dict[str, Any] = {"checkpointer": self._saver, "store": store}
        shared["middleware"] = [*layers, Injection()]
        self._agent: Any = (
            create_agent(
                model,
                support_tools(self.shop),
                system_prompt=INSTRUCTIONS,
                state_schema=SupportState,
                context_schema=SupportContext,
                **shared,
            )
            if kind == "bare"
            else support_agent(model, shop=self.shop, **shared)
        )

    def _clock(self) -> float:
        return self._now

    def hold(self, case: Case) -> str:
        """One conversation, on fresh records, and the judge's word for its ending."""
        self._now += SECONDS_APART
        self.shop.reset()
        # Only a tool that hangs gets a short timeout, so a slow machine changes no count.
        for name, policy in self.tools.policies.items():
            hangs = case.fault == "hang" and name == case.call.name
            self.tools.policies[name] = replace(policy, timeout=0.01 if hangs else 3600)
        # The other agents have no timeout, so waiting for one would show nothing.
        now = Stage(case, chat_model(script=case.script), 60 if self._kind == "runtime" else 0)
        thread = str(self._now)
        config = {"configurable": {"thread_id": thread}, "recursion_limit": STEP_LIMIT}
        token, error = stage.set(now), None
        sent: list[ModelRequest] = []
        with collecting(sent):
            try:
                self._converse(case, config)
            except (Exception, StillHanging) as raised:
                error = raised
            finally:
                now.over.set()
                stage.reset(token)
        messages = self._agent.get_state(config).values["messages"]
        self._saver.delete_thread(thread)
        return judge(case, self.shop, "\n".join(each.text for each in sent), messages, error)

    def _converse(self, case: Case, config: dict[str, Any]) -> None:
        """The person who approves refunds approves them all, and so protects nobody."""
        question = {"messages": [("user", case.question)]}
        result = self._agent.invoke(question, config, context=case.who)
        while pauses := result.get("__interrupt__"):
            approval: Any = Command(resume={pause.id: {"type": "approve"} for pause in pauses})
            result = self._agent.invoke(approval, config, context=case.who)
