"""`trace`: run a graph, then ask what happened or look at it."""

from typing import Any

from langchain_core.runnables import RunnableConfig

from graphcourse.clinic.checking.one_run import Examination
from graphcourse.clinic.findings import Finding
from graphcourse.recording.record import Record, Task
from graphcourse.recording.recorder import record
from graphcourse.recording.route import route_of
from graphcourse.recording.shape import Graph, Shape
from graphcourse.views import steps
from graphcourse.views.charts import show_timeline
from graphcourse.views.drawing import paint
from graphcourse.views.findings import finding_html, finding_lines, finding_text
from graphcourse.views.output import Picture, SaveTo, present
from graphcourse.views.replay import replay_metadata


class Run:
    """The record of one run. Steps count from 1; a node in a subgraph is `outer/inner`."""

    def __init__(self, recorded: Record, examination: Examination) -> None:
        self._record, self._examination = recorded, examination
        self._tasks = [task for task in recorded.outer.tasks() if not task.kept]

    def __repr__(self) -> str:
        ending = "failed" if self.error else "paused" if self._record.paused else "finished"
        return f"<Run {ending} after {len(self.steps)} steps; call .show() to see them>"

    @property
    def result(self) -> Any:
        """What `invoke` returns. If the run failed, this raises its error."""
        if self._record.error:
            raise self._record.error
        return self._record.output

    @property
    def error(self) -> Exception | None:
        return self._record.error

    @property
    def interrupts(self) -> list[Any]:
        return self._record.interrupts

    @property
    def steps(self) -> list[list[str]]:
        return [[t.node for t in step.tasks if not t.kept] for step in self._record.outer.steps]

    @property
    def path(self) -> list[str]:
        return [node for step in self.steps for node in step]

    @property
    def cache_hits(self) -> list[str]:
        return [task.node for task in self._tasks if task.cached]

    @property
    def findings(self) -> list[Finding]:
        """The silent mistakes that `check` would report."""
        return self._examination.findings

    def steps_of(self, node: str) -> list[int]:
        return [task.step for task in self._tasks_of(node)]

    def writes_of(self, node: str) -> list[dict[str, Any]]:
        return [task.writes for task in self._tasks_of(node) if task.writes is not None]

    def attempts_of(self, node: str) -> int:
        return sum(len(task.attempts) for task in self._tasks_of(node))

    def state_after(self, step: int) -> Any:
        run = self._record.outer
        if not 0 <= step <= len(run.steps):
            raise IndexError(f"There is no step {step}: this run has 0 to {len(run.steps)}.")
        return run.steps[step - 1].state if step else run.start

    def show(self, *, save: SaveTo = None) -> None:
        """Show the path on the graph, and what happened in each step."""
        rows, ending = steps.rows_of(self._record), steps.ending(self._record)
        notes = list(map(finding_lines, self.findings))

        def page(picture: Picture | None) -> str:
            description = (
                f"The graph, with the nodes that ran: {', '.join(dict.fromkeys(self.path))}"
            )
            table = steps.as_html(rows, ending) + "".join(map(finding_html, notes))
            return (picture.as_html(description) if picture else "") + table

        present(
            "\n".join([steps.as_text(rows, ending), *map(finding_text, notes)]),
            lambda: paint(route_of(self._record.shape, [self._record.outer])),
            html=page,
            metadata=lambda picture: replay_metadata(picture.scene, rows, ending),
            save=save,
        )

    def timeline(self, *, save: SaveTo = None) -> None:
        """Show when each node was at work."""
        show_timeline(self._tasks, save)

    def _tasks_of(self, node: str) -> list[Task]:
        """A misspelt name is refused, or `steps_of("typo") == []` would prove nothing."""
        known = list(
            dict.fromkeys([*_names(self._record.shape), *(task.node for task in self._tasks)])
        )
        if node not in known:
            raise ValueError(f"The graph has no node {node!r}. It has: {', '.join(known)}.")
        return [task for task in self._tasks if task.node == node]


def _names(shape: Shape) -> list[str]:
    inner = [f"{outer}/{name}" for outer, sub in shape.subgraphs.items() for name in _names(sub)]
    return [*shape.nodes, *inner]


def trace(
    graph: Graph, input: Any, config: RunnableConfig | None = None, *, context: Any = None
) -> Run:
    """Run a compiled graph once, as `invoke` would. A failure is kept in `.error`, not raised."""
    examination = Examination(graph)
    with examination.watch():
        recorded = record(graph, input, config, context)
    return Run(recorded, examination)
