"""What the support agent keeps for the length of one conversation."""

from typing import Annotated, Any, NotRequired

from langchain.agents import AgentState


def _newest(old: str, new: str) -> str:
    return new


class SupportState(AgentState[Any]):
    # Without a reducer, two look-ups in one step would conflict. With one, it starts as "".
    selected_order: NotRequired[Annotated[str, _newest]]
