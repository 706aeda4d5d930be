"""Fix it: the coupon that vanishes

A customer who writes "Use TEA10, and what is the total for 50 euros of tea?" is quoted 45 euros.
One who gives the coupon in one message and asks in the next is told that it was accepted, and is
then quoted 50. And a customer who tries a second, made-up code loses the good one.

Repair it. The page calls `ask(agent, thread_id, text)`, on the agent from `make_agent(model)`, and
gets back the state. Keep the tools' names and the parameters that the model fills in.

- A coupon holds for the rest of its conversation, and in no other. A later valid coupon replaces
  it. An unknown code changes nothing.
- The page shows a Pay button whenever `to_pay` is above 0. So `to_pay` is the total quoted in this
  turn, and is 0 after a turn with no quote.
"""

from typing import Annotated, Any, NotRequired

from langchain.agents import AgentState, create_agent
from langchain.messages import ToolMessage
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from graphcourse import Call, chat_model

COUPONS = {"TEA10": 10, "HALF": 50}  # per cent off


def newest(old: Any, new: Any) -> Any:
    return new


class TillState(AgentState):
    percent_off: NotRequired[Annotated[int, newest]]
    to_pay: NotRequired[Annotated[int, newest]]


@tool
def apply_coupon(code: str, runtime: ToolRuntime[None]) -> Command:
    """Apply a coupon code."""
    text = "Accepted." if code in COUPONS else "No such coupon."
    answer = ToolMessage(text, tool_call_id=runtime.tool_call_id)
    return Command(update={"percent_off": COUPONS.get(code, 0), "messages": [answer]})


@tool
def quote_total(euros: int, runtime: ToolRuntime[None]) -> Command:
    """Quote the total for goods worth this many euros, after any coupon."""
    total = euros * (100 - runtime.state.get("percent_off", 0)) // 100
    answer = ToolMessage(f"{total} euros.", tool_call_id=runtime.tool_call_id)
    return Command(update={"to_pay": total, "messages": [answer]})


def make_agent(model: BaseChatModel) -> CompiledStateGraph:
    return create_agent(
        model, [apply_coupon, quote_total], state_schema=TillState, checkpointer=InMemorySaver()
    ).with_config(recursion_limit=12)


def ask(agent: CompiledStateGraph, thread_id: str, text: str) -> dict[str, Any]:
    opening = {"messages": [("user", text)], "percent_off": 0, "to_pay": 0}
    return agent.invoke(opening, {"configurable": {"thread_id": thread_id}})


if __name__ == "__main__":
    coupon, quote = Call("apply_coupon", {"code": "TEA10"}), Call("quote_total", {"euros": 50})
    agent = make_agent(chat_model(script=[coupon, "Done.", quote, "Done."]))
    for text in ("Use TEA10.", "What is the total for 50 euros of tea?"):
        state = ask(agent, "monday", text)
        print(text, "->", state["messages"][-2].text, " percent_off:", state.get("percent_off"))
