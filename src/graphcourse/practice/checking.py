"""What an exercise's check is written with. docs/authoring-exercises.md describes it."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from types import ModuleType
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from graphcourse.language import tr
from graphcourse.practice.wording import contrast
from graphcourse.views.tracing import Run, trace
from graphcourse.views.values import brief

STEP_LIMIT = 100
NO_REAL_LIMIT = 1000  # create_agent sets one of thousands, which the time limit would reach first
runs: list[Run] = []  # of the check in progress; the last is shown with a failure


class Failure(BaseException):
    """Not an Exception, so that neither a retry policy nor `except Exception` can swallow it."""

    def __init__(self, expected: str, happened: str, about: str = "") -> None:
        super().__init__(contrast(expected, happened, about))
        self.expected, self.happened, self.about = expected, happened, about

    def worded(self, translate: Callable[[str], str]) -> str:
        """Where there is an `about`, the other two are values."""
        if self.about:
            return contrast(self.expected, self.happened, translate(self.about))
        return contrast(translate(self.expected), translate(self.happened))


class Work:
    """The names that the learner's file defines."""

    def __init__(self, module: ModuleType) -> None:
        self._names = vars(module)

    def __getattr__(self, name: str) -> Any:
        if name not in self._names:
            similar = get_close_matches(name, list(self._names), n=1, cutoff=0.75)
            raise Failure(
                tr(f"Your file defines `{name}`, outside any function or `if __name__` block."),
                tr("It has no such name.")
                + (tr(f" Is it misspelt as {similar[0]}?") if similar else ""),
            )
        return self._names[name]


def run(
    graph: Any,
    input: Any,
    config: RunnableConfig | None = None,
    *,
    context: Any = None,
    may_fail: bool = False,
) -> Run:
    if isinstance(graph, StateGraph):
        raise Failure(
            tr("A compiled graph."), tr("This is still the builder. Call its `compile()`.")
        )
    if not isinstance(graph, Pregel):
        raise Failure(
            tr("A compiled graph, as `builder.compile()` returns."), tr(f"Got {brief(graph)}.")
        )
    if (graph.config or {}).get("recursion_limit", NO_REAL_LIMIT) >= NO_REAL_LIMIT:
        config = {"recursion_limit": STEP_LIMIT, **(config or {})}
    record = trace(graph, input, config, context=context)
    runs.append(record)
    if record.error and not may_fail:
        raise record.error
    return record


def expect(actual: Any, expected: Any, what: str) -> None:
    if actual == expected:
        return
    wanted, got = brief(expected), brief(actual)
    if wanted == got or wanted.endswith("...") or got.endswith("..."):
        got += f"\n{next(differences(actual, expected, ''), '')}"
    raise Failure(wanted, got.rstrip(), what)


def require(holds: object, expected: str, happened: str) -> None:
    if not holds:
        raise Failure(expected, happened)


def differences(actual: Any, expected: Any, place: str) -> Iterator[str]:
    """For values that look alike once they are cut short."""
    at = tr(f"At {place}: ") if place else ""
    if isinstance(actual, list | tuple) and type(actual) is type(expected):
        actual, expected = dict(enumerate(actual)), dict(enumerate(expected))
    if isinstance(actual, dict) and isinstance(expected, dict):
        for key in expected | actual:
            inner = f"{place}[{key!r}]"
            if key not in actual or key not in expected:
                yield tr(f"{inner} is one too many." if key in actual else f"{inner} is missing.")
            elif actual[key] != expected[key]:
                yield from differences(actual[key], expected[key], inner)
    elif type(actual) is not type(expected):
        yield at + tr(f"the type is {type(actual).__name__}, not {type(expected).__name__}.")
    elif place:
        yield at + tr(f"{brief(actual)}, not {brief(expected)}.")
