"""Makes the model think again: when it repeats itself, and when a critic faults its answer."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.exceptions import ModelError
from langchain_core.language_models import BaseChatModel

from ..calls.costs import side_call
from ..core.events import report
from ..core.layer import Flow, ModelLayer
from ..core.turn import ask_again, current_turn, digest, end_turn, is_final, outcome_of, reply_of
from ..memory.summaries import transcript

CRITIC = (
    "Check the draft against the conversation. If it answers the customer and claims only what the "
    "tools found, reply with the one word OK. Otherwise say what to fix.\n\n"
)


@dataclass(eq=False)
class LoopGuard(ModelLayer):
    """A call may be made `allowed` times in a turn. Then the model is told, and then stopped."""

    allowed: int = 2

    def __post_init__(self) -> None:
        if self.allowed < 1:
            raise ValueError("allowed must be at least 1.")

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        turn = current_turn(request.state["messages"])
        made = Counter(_call(call) for m in turn for call in getattr(m, "tool_calls", ()))
        asked = request
        for _ in range(2):
            response = yield asked
            reply = reply_of(response)
            total = made + Counter(map(_call, reply.tool_calls))
            again = next((c for c in reply.tool_calls if total[_call(c)] > self.allowed), None)
            if again is None:
                return response
            report("loop", "repeated_call", "warning", tool=again["name"])
            call = f"{again['name']} with {json.dumps(again['args'], ensure_ascii=False)}"
            note = (
                f"You have already called {call}, and its result is above. "
                "Use that result, try something else, or say what is missing."
                if made[_call(again)]
                else f"Call {call} only once."
            )
            asked = ask_again(request, reply, note)
        return end_turn("handed_over", "repeated_call")


def _call(call: Any) -> str:
    return digest(call["name"], call["args"])


@dataclass(eq=False)
class Reflection(ModelLayer):
    """Has `critic` read each final answer, and the model revise it at most `revisions` times."""

    critic: BaseChatModel
    revisions: int = 1

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        response = yield request
        for _ in range(self.revisions):
            draft = reply_of(response)
            if not is_final(response) or outcome_of(draft) != "answered" or not draft.text:
                break
            said = transcript(current_turn(request.messages), longest=2000)
            try:
                review = yield from side_call(self.critic, f"{CRITIC}{said}\nDraft: {draft.text}")
            except ModelError as error:
                if not error.is_retryable:  # a wrong key must not pass unseen
                    raise
                break  # an unchecked answer is better than none
            if review.text.strip(" .\n").upper() == "OK":
                break
            report("loop", "revised")
            response = yield ask_again(request, draft, f"Revise your answer. {review.text}")
        return response
