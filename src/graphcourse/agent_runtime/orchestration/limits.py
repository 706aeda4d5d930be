"""Ends a turn that has used too many rounds, seconds or too much money."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

from langchain.agents.middleware import ModelRequest, ToolCallRequest
from langchain_core.messages import AnyMessage, ToolMessage

from ..calls.costs import Prices, account, model_name
from ..core.bounded import Clock
from ..core.layer import Flow, ModelLayer, ToolLayer
from ..core.turn import current_turn, end_turn, message_of, reply_of


def cost_of(messages: Sequence[AnyMessage]) -> float:
    """What the model calls behind these messages cost."""
    return float(sum(message.response_metadata.get("cost", 0) for message in messages))


@dataclass(eq=False, kw_only=True)
class Limits(ModelLayer, ToolLayer):
    """Checked before each round, so the round that passes a limit is the last.

    What each message took is noted on the message. The count therefore survives a pause or a
    restart, and waiting for a person is not counted. `cost` needs `prices` and `Metering`.
    """

    rounds: int = 8
    seconds: float = 120
    cost: float | None = None
    prices: Prices = field(default_factory=dict)
    then: Literal["hand_over", "summary"] = "hand_over"
    clock: Clock = time.monotonic

    def __post_init__(self) -> None:
        if self.then not in ("hand_over", "summary"):
            raise ValueError(f'then is "hand_over" or "summary", not {self.then!r}.')
        if self.cost is not None and not self.prices:
            raise ValueError("A limit on cost needs prices, by model name.")

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        if self.cost is not None and (name := model_name(request.model)) not in self.prices:
            raise ValueError(f"A limit on cost needs a price for {name!r}.")
        turn = current_turn(request.state["messages"])
        reached = {
            "rounds": sum(message.type == "ai" for message in turn) >= self.rounds,
            "seconds": _seconds(turn) >= self.seconds,
            "cost": self.cost is not None and cost_of(turn) >= self.cost,
        }
        if limit := next((f"limit_on_{name}" for name in reached if reached[name]), None):
            if self.then == "summary":
                return end_turn("summarised", limit, _findings(turn))
            return end_turn("handed_over", limit)
        began = self.clock()
        with account(self.prices) as costs:
            response = yield request
        if (
            self.cost is not None
            and not costs
            and not reply_of(response).response_metadata.keys() & {"outcome", "cached"}
        ):
            raise ValueError("A limit on cost needs Metering() after it in the middleware.")
        reply_of(response).response_metadata.update(seconds=self.clock() - began, cost=sum(costs))
        return response

    def around_tool(self, request: ToolCallRequest) -> Flow[Any]:
        began = self.clock()
        result = yield request
        if message := message_of(result):
            message.response_metadata["seconds"] = self.clock() - began
        return result


def _seconds(turn: Sequence[AnyMessage]) -> float:
    """The tools of one round run side by side, so only the slowest counts."""
    total = 0.0
    for kind, messages in groupby(turn, lambda message: message.type):
        took = [message.response_metadata.get("seconds", 0) for message in messages]
        total += max(took) if kind == "tool" else sum(took)
    return total


def _findings(turn: Sequence[AnyMessage]) -> str:
    """Made without the model: the limit may be the reason not to call it again."""
    results = (m.text[:200] for m in turn if isinstance(m, ToolMessage) and m.status != "error")
    found = "; ".join(dict.fromkeys(results)) or "nothing"
    return f"I had to stop before finishing. So far I found: {found}"
