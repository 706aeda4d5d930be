"""What happened in one run of a graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from graphcourse.recording.shape import Shape


@dataclass
class Attempt:
    """One call of a node's function. Times are seconds since the run began."""

    started: float
    ended: float | None = None
    error: BaseException | None = None
    returned: Any = None
    routes: list[tuple[str, Any]] = field(default_factory=list)  # (router, its answer)


@dataclass
class Task:
    """One node's turn in one step. Several Sends to a node are several tasks."""

    id: str
    node: str
    step: int
    sent: list[Any] = field(default_factory=list)  # holds the Send's argument, if there was one
    attempts: list[Attempt] = field(default_factory=list)
    writes: dict[str, Any] | None = None  # None until the task finishes
    error: BaseException | None = None
    interrupts: list[Any] = field(default_factory=list)
    cached: bool = False
    kept: bool = False  # it finished in an earlier run of the thread, and did not run again
    subgraphs: list["GraphRun"] = field(default_factory=list)


@dataclass
class Step:
    number: int
    state: Any  # after the step
    tasks: list[Task] = field(default_factory=list)


@dataclass
class GraphRun:
    """The steps of the outer graph, or of one call of a subgraph."""

    start: Any = None
    resumed: bool = False  # it went on from a checkpoint, and not from START
    entry: Attempt | None = None  # START's turn, if START has a router
    steps: list[Step] = field(default_factory=list)

    @property
    def state(self) -> Any:
        return self.steps[-1].state if self.steps else self.start

    def tasks(self) -> Iterator[Task]:
        """Every task in order, each followed by those of its subgraphs."""
        for step in self.steps:
            for task in step.tasks:
                yield task
                for subgraph in task.subgraphs:
                    yield from subgraph.tasks()


@dataclass
class Record:
    shape: Shape
    outer: GraphRun
    output: Any
    error: Exception | None
    interrupts: list[Any]
    paused: bool  # also true at an `interrupt_before`, which carries no value
