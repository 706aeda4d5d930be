"""Plan, carry out one step at a time, and plan again after a failure."""

from collections.abc import Callable
from itertools import dropwhile, takewhile
from typing import Any, Literal

from langchain_core.exceptions import ModelError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ..calls.costs import side_call
from ..core.json_text import parse_object
from ..core.layer import Flow, adrive, drive, either
from ..core.turn import end_turn, outcome_of, turn_id, turns
from ..memory.summaries import transcript

PLAN = """\
Plan what is left of the task as at most {most} short steps, each of which a colleague with tools \
can do. Reply with JSON alone: {{"steps": ["...", "..."]}}
{earlier}Task: {task}
{progress}"""
ANSWER = "Answer the customer briefly from these results.\n{earlier}Task: {task}\n{progress}"
UNUSABLE = "The last plan could not be used"
EARLIER_TURNS = 3


class PlanState(MessagesState, total=False):
    plan: list[str]
    results: list[str]
    plans_made: int
    turn: str
    next: Literal["plan", "execute", "answer", "end"]


def plan_and_execute(
    planner: BaseChatModel,
    executor: Runnable[Any, Any],
    *,
    replans: int = 2,
    most_steps: int = 6,
    **compile_options: Any,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """`executor` is an agent, with whatever middleware. The run's context reaches its tools.

    A step fails if a call in its last round did. If the executor hands over, so does the whole.
    """
    if replans < 0 or most_steps < 1:
        raise ValueError("replans must be at least 0, and most_steps at least 1.")

    def filled(template: str, state: PlanState) -> str:
        *past, now = turns(state["messages"])
        earlier = "".join(f"Earlier: {transcript(turn)}\n" for turn in past[-EARLIER_TURNS:])
        return template.format(
            earlier=earlier, task=now[0].text, progress="\n".join(state["results"]), most=most_steps
        ).strip()

    def hand_over(reason: str) -> dict[str, Any]:
        return {"messages": end_turn("handed_over", reason).result, "next": "end"}

    def plan(state: PlanState) -> Flow[dict[str, Any]]:
        if state.get("turn") != turn_id(state):  # the last turn may have stopped anywhere
            state = {**state, "results": [], "plans_made": 0}
        if state["plans_made"] > replans:
            return hand_over("limit_on_plans")
        results = [result for result in state["results"] if not result.startswith(UNUSABLE)]
        made = {"results": results, "plans_made": state["plans_made"] + 1, "turn": turn_id(state)}
        try:
            reply = yield from side_call(planner, filled(PLAN, state))
            return made | {"plan": _steps(reply, most_steps), "next": "execute"}
        except (ValueError, ModelError) as error:
            if isinstance(error, ModelError) and not error.is_retryable:
                raise
            reason = error if isinstance(error, ValueError) else "the planner did not answer"
            return made | {"results": [*results, f"{UNUSABLE}: {reason}."], "next": "plan"}

    def execute(state: PlanState) -> Flow[dict[str, Any]]:
        step, *rest = state["plan"]
        earlier = [AIMessage("\n".join(state["results"]))] if state["results"] else []
        # The turn's own id lets a Ledger see that a replanned action has been done already.
        asked = HumanMessage(step, id=state["turn"])
        messages = (yield either(executor, "invoke", {"messages": [*earlier, asked]}))["messages"]
        if outcome_of(messages[-1]) != "answered":
            return {"messages": [messages[-1]], "next": "end"}
        called = [message for message in messages if isinstance(message, ToolMessage)]
        backwards = dropwhile(lambda message: message.type != "tool", reversed(messages))
        last_round = takewhile(lambda message: message.type == "tool", backwards)
        failed = any(message.status == "error" for message in last_round)
        found = " ".join(message.text for message in called or messages[-1:])
        results = [*state["results"], f"{'Failed' if failed else 'Done'}: {step} -> {found}"]
        following = "plan" if failed else "execute" if rest else "answer"
        return {"plan": rest, "results": results, "next": following}

    def answer(state: PlanState) -> Flow[dict[str, Any]]:
        try:
            reply = yield either(planner, "invoke", filled(ANSWER, state))
        except ModelError as error:
            if not error.is_retryable:
                raise
            return hand_over("model_unavailable")
        return {"messages": [reply], "next": "end"}

    builder = StateGraph(PlanState)
    ways = {"plan": ["plan", "execute"], "execute": ["plan", "execute", "answer"], "answer": []}
    for flow in (plan, execute, answer):
        name = flow.__name__
        builder.add_node(name, _node(flow))
        builder.add_conditional_edges(name, _next, {way: way for way in ways[name]} | {"end": END})
    builder.add_edge(START, "plan")
    limit = (replans + 1) * (most_steps + 1) + 3
    return builder.compile(**compile_options).with_config(recursion_limit=limit)


def _next(state: PlanState) -> str:
    return state["next"]


def _steps(reply: AIMessage, most: int) -> list[str]:
    steps = parse_object(reply.text).get("steps")
    if not (
        isinstance(steps, list) and steps and all(isinstance(s, str) and s.strip() for s in steps)
    ):
        raise ValueError('"steps" must be a list of sentences')
    if len(steps) > most:
        raise ValueError(f"it has more than {most} steps")
    return steps


def _node(flow: Callable[[PlanState], Flow[Any]]) -> Runnable[PlanState, Any]:
    def nothing_inside(request: Any) -> Any:
        raise TypeError("A node yields only `either(...)`.")

    async def run_async(state: PlanState) -> Any:
        return await adrive(flow(state), nothing_inside)

    return RunnableLambda(lambda state: drive(flow(state), nothing_inside), run_async)
