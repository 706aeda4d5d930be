"""Which arrows a deck lights in each step."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph

from graphcourse.recording.recorder import record
from graphcourse.recording.route import route_of
from graphcourse.views.painting import paint_route


class State(TypedDict, total=False):
    note: str


def lit_arrows(builder):
    recorded = record(builder.compile(), {}, None, None)
    route = route_of(recorded.shape, [recorded.outer])
    arrows = paint_route(route).scene["arrows"]
    return {
        (e.source, e.target): a["steps"] for e, a in zip(route.shape.edges, arrows, strict=True)
    }


def branches():
    builder = StateGraph(State)
    for name in ("short", "long", "longer", "join"):
        builder.add_node(name, lambda state: None)
    return builder.add_edge(START, "short").add_edge("long", "longer").add_edge("join", END)


def test_a_join_is_entered_when_its_last_branch_is_done():
    lit = lit_arrows(branches().add_edge(START, "long").add_edge(["short", "longer"], "join"))
    assert lit["short", "join"] == lit["longer", "join"] == lit["join", END] == [3]
    assert (lit[START, "long"], lit["long", "longer"]) == ([1], [2])


def test_separate_edges_are_followed_in_different_steps():
    builder = branches().add_edge(START, "long").add_edge("short", "join")
    lit = lit_arrows(builder.add_edge("longer", "join"))
    assert (lit["short", "join"], lit["longer", "join"]) == ([2], [3])


def test_a_router_that_ends_at_once_lights_only_its_choice():
    lit = lit_arrows(branches().add_conditional_edges(START, lambda state: END, ["long", END]))
    assert (lit[START, END], lit[START, "long"]) == ([1], [])
