"""The four gates. Each is a list of rules, and a rule returns None to let things pass.

| Verdict | Before the model | After the model | Before the tool   | After the tool     |
|---------|------------------|-----------------|-------------------|--------------------|
| repair  | a new request    | a new reply     | new arguments     | new text           |
| retry   | as refuse        | ask again       | tell the model    | call it again      |
| refuse  | end the turn     | end the turn    | tell the model    | withhold it        |
| ask     | pause            | hand over       | pause             | hand over          |

A gate after the event hands over instead of pausing: a resume would make the call again, and the
person would have approved something else.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from langchain.agents.middleware import ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import interrupt
from pydantic import BaseModel

from ..core.events import report, span
from ..core.layer import Flow, ModelLayer, ToolLayer
from ..core.turn import HandsOver, ask_again, end_turn, message_of, reply_of, tool_error, turns

R = TypeVar("R", bound=Callable[..., Any])
REFUSAL = "I cannot help with that message."


@dataclass(frozen=True)
class Verdict:
    action: Literal["repair", "retry", "refuse", "ask"]
    reason: str
    replacement: Any = None  # for a repair

    def __post_init__(self) -> None:
        if self.action not in ("repair", "retry", "refuse", "ask"):
            raise ValueError(f"A verdict is repair, retry, refuse or ask, not {self.action!r}.")


class Decision(BaseModel):
    """The answer to a pause, in the form that LangChain's own approvals take."""

    type: Literal["approve", "reject"]


class Gate(Generic[R]):
    place: str

    def __init__(self, rules: Iterable[R] = (), retries: int = 2) -> None:
        self.rules = list(rules)
        self.retries = retries

    def remove(self, name: str) -> None:
        names = [_name(rule) for rule in self.rules]
        if name not in names:
            raise ValueError(f"This gate has no rule {name!r}. It has: {', '.join(names)}.")
        self.rules = [rule for rule in self.rules if _name(rule) != name]

    def _repaired(self, subject: Any, replacement: Any) -> Any:
        return replacement

    def _judge(
        self, subject: Any, *before: Any, question: Callable[[Any], dict[str, Any]] | None = None
    ) -> tuple[Any, Verdict | None, str]:
        """The subject after repairs, and the verdict that stopped it with its rule's name."""
        asked = []
        with span(f"gate {self.place}"):
            report("gate", "check", "debug", gate=self.place)
            for rule in self.rules:
                if verdict := rule(*before, subject):
                    name, action = _name(rule), verdict.action
                    report("gate", "failure", "warning", gate=self.place, rule=name, action=action)
                    if action == "repair":
                        subject = self._repaired(subject, verdict.replacement)
                    elif action == "ask" and question:  # nobody is asked about what a rule refuses
                        asked.append((verdict.reason, name))
                    else:
                        return subject, verdict, name
        if asked and question:
            value = {"reason": " ".join(reason for reason, _ in asked), **question(subject)}
            if interrupt(value, response_schema=Decision).type != "approve":
                return subject, Verdict("refuse", "A person declined it."), asked[0][1]
        return subject, None, ""


def _name(rule: Callable[..., Any]) -> str:
    return getattr(rule, "__name__", type(rule).__name__)


class BeforeModel(Gate[Callable[[ModelRequest[Any]], Verdict | None]], ModelLayer):
    place = "before_model"

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        request = request.override(messages=[m for turn in turns(request.messages) for m in turn])
        request, verdict, rule = self._judge(request, question=lambda _: {})
        if verdict:
            return end_turn("refused", rule, f"{REFUSAL} {verdict.reason}")
        return (yield request)


class AfterModel(Gate[Callable[[ModelRequest[Any], AIMessage], Verdict | None]], ModelLayer):
    place = "after_model"

    def around_model(self, request: ModelRequest[Any]) -> Flow[Any]:
        asked = request
        for _ in range(self.retries + 1):
            response = yield asked
            if len(response.result) > 1:  # structured output, which LangChain has checked
                return response
            reply, verdict, rule = self._judge(reply_of(response), request)
            if verdict is None:
                return ModelResponse([reply], response.structured_response)
            if verdict.action == "refuse":
                return end_turn("refused", rule, REFUSAL)
            if verdict.action == "ask":
                break
            asked = ask_again(request, reply, f"{verdict.reason} Please try again.")
        return end_turn("handed_over", rule)


class BeforeTool(Gate[Callable[[ToolCallRequest], Verdict | None]], ToolLayer):
    place = "before_tool"

    def _repaired(self, subject: Any, replacement: Any) -> Any:
        return subject.override(tool_call={**subject.tool_call, "args": replacement})

    def around_tool(self, request: ToolCallRequest) -> Flow[Any]:
        def question(asked: ToolCallRequest) -> dict[str, Any]:
            return {"tool": asked.tool_call["name"], "args": asked.tool_call["args"]}

        request, verdict, _ = self._judge(request, question=question)
        if verdict is None:
            return (yield request)
        advice = "Correct it and call again." if verdict.action == "retry" else "Do not try again."
        return tool_error(request, f"Refused: {verdict.reason} {advice}")


class AfterTool(
    Gate[Callable[[ToolCallRequest, ToolMessage], Verdict | None]], ToolLayer, HandsOver
):
    """A rule should say "retry" only about a tool that is safe to call twice."""

    place = "after_tool"

    def _repaired(self, subject: Any, replacement: Any) -> Any:
        subject.content = replacement  # in place, since it may be inside a Command
        return subject

    def around_tool(self, request: ToolCallRequest) -> Flow[Any]:
        for _ in range(self.retries + 1):
            result = yield request
            message = message_of(result)
            if message is None or message.status == "error":
                return result
            _, verdict, rule = self._judge(message, request)
            if verdict is None:
                return result
            if verdict.action != "retry":
                break
        assert verdict is not None
        notes = {"hand_over": rule} if verdict.action == "ask" else {}
        text = f"Error: the result was withheld. {verdict.reason}"
        return tool_error(request, text, failure="bad_result", **notes)
