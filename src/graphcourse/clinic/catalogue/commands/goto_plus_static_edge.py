from langgraph.constants import END

from graphcourse.clinic.catalogue.routing._paths import built, chosen, downstream, listed, targets
from graphcourse.clinic.checking.observed import Hits, Observed


def find(seen: Observed) -> Hits:
    for node in (node for call in built(seen) for node in call.nodes if node.gotos):
        shape = node.call.shape
        gotos = {to for to in node.gotos if isinstance(to, str)}
        if any(not isinstance(to, str) for to in node.gotos) or not gotos <= {END, *shape.nodes}:
            continue
        declared = targets(shape, node.name, "command")
        edges = {"plain": targets(shape, node.name, "plain"), "conditional": chosen(node)}
        for kind, others in edges.items():
            for other in sorted((others - gotos) & set(shape.nodes)):
                # A last node that is not one of the declared choices is a side branch, and meant.
                aside = declared and other not in declared and downstream(shape, other) <= {END}
                if gotos == {END} or not aside:
                    yield node.name, _evidence(kind, listed(gotos), other)


def _evidence(kind: str, gotos: str, other: str) -> str:
    if kind == "plain":
        return f"It returned goto={gotos}, but a plain edge runs {other!r}."
    return f"It returned goto={gotos}, but a conditional edge runs {other!r}."
