"""Works out which nodes and edges of a graph a run went through."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from langgraph.constants import END, START
from langgraph.types import Command, Send

from graphcourse.recording.record import Attempt, GraphRun, Task
from graphcourse.recording.shape import UNDECLARED, Edge, Kind, Shape


@dataclass
class Route:
    shape: Shape  # as declared, plus the edges that only showed when it ran
    tasks: dict[str, list[Task]] = field(default_factory=lambda: defaultdict(list))
    taken: set[Edge] = field(default_factory=set)
    subgraphs: dict[str, "Route"] = field(default_factory=dict)


def route_of(shape: Shape, runs: list[GraphRun], prefix: str = "") -> Route:
    """The route of these runs. With none, it is the bare shape."""
    route = Route(replace(shape, edges=list(shape.edges)))
    for run in runs:
        turns = [(t.node.removeprefix(prefix), t) for step in run.steps for t in step.tasks]
        last_step = {name: task.step for name, task in turns}
        ran = {(name, task.step) for name, task in turns}
        if not run.resumed:
            _follow(route, START, 0, run.entry, ran, last_step)
        for name, task in turns:
            route.tasks[name].append(task)
            if task.writes is not None:
                attempt = task.attempts[-1] if task.attempts else None
                _follow(route, name, task.step, attempt, ran, last_step)
            elif task.error:
                handlers = (e for e in shape.edges if e.kind == "error" and e.source == name)
                route.taken.update(e for e in handlers if (e.target, task.step) in ran)
    chose = {edge.source for edge in route.taken if edge.kind in ("router", "send")}
    route.shape.edges = [
        e for e in route.shape.edges if not (e.target == UNDECLARED and e.source in chose)
    ]
    for name, inner in shape.subgraphs.items():
        calls = [call for task in route.tasks[name] for call in task.subgraphs]
        route.subgraphs[name] = route_of(inner, calls, f"{prefix}{name}/")
    return route


def _follow(
    route: Route,
    source: str,
    step: int,
    attempt: Attempt | None,
    ran: set[tuple[str, int]],
    last_step: dict[str, int],
) -> None:
    """Mark the edges by which the run left `source` after this step."""
    edges = [edge for edge in route.shape.edges if edge.source == source]
    for edge in edges:
        if edge.kind in ("plain", "join"):
            if edge.target == END or last_step.get(edge.target, 0) > step:
                route.taken.add(edge)
        elif attempt is None and (edge.target, step + 1) in ran:  # a cache hit hides its choice
            route.taken.add(edge)
    for kind, target in _choices(route.shape, source, attempt) if attempt else ():
        if target == END or last_step.get(target, 0) > step:
            alike = ("command",) if kind == "command" else ("router", "send")
            declared = (e for e in edges if e.target == target and e.kind in alike)
            edge = next(declared, Edge(source, target, kind))
            if edge not in route.shape.edges:
                route.shape.edges.append(edge)
            route.taken.add(edge)


def _choices(shape: Shape, source: str, attempt: Attempt) -> Iterator[tuple[Kind, str]]:
    for target in gotos(attempt):
        yield "command", target.node if isinstance(target, Send) else target
    for router, answer in attempt.routes:
        mapping = shape.mappings.get((source, router), {})
        for choice in as_list(answer):
            if isinstance(choice, Send):
                yield "send", choice.node
            else:
                yield "router", mapping.get(choice, choice)


def gotos(attempt: Attempt) -> list[str | Send]:
    commands = [item for item in as_list(attempt.returned) if isinstance(item, Command)]
    return [target for command in commands for target in as_list(command.goto)]


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
