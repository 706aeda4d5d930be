from langchain.tools import tool
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from tool_desk import Clock, both_ways, desk, invoke, results_in, texts

from graphcourse import Call, watch_model
from graphcourse.agent_runtime import Breaker, ToolManager, ToolPolicy

TRACK = Call("track", {})


def down():
    raise ConnectionError


def up():
    return "shipped"


def refuses():
    raise ToolException("No such order.")


class Courier:
    def __init__(self, way):
        self.way, self.clock, self.calls = way, Clock(), 0
        self.breaker = Breaker(failures=2, rest_seconds=30, clock=self.clock)
        self.manager = ToolManager({"*": ToolPolicy(read_only=True)}, breaker=self.breaker)

    def tools(self, behave):
        @tool
        def track() -> str:
            """Track."""
            self.calls += 1
            return behave()

        return [track]

    def after(self, *behaviours):
        for behave in behaviours:
            texts(self.way, self.manager, self.tools(behave), TRACK)
        return self.breaker.state_of("track")


@both_ways
def test_only_failures_in_a_row_open_it(way):
    courier = Courier(way)
    assert courier.after(down, up, down, refuses, refuses, down) == "closed"
    assert courier.after(down) == "open"


@both_ways
def test_an_open_tool_is_hidden_and_refused(way):
    courier = Courier(way)
    courier.after(down, down)
    with watch_model() as seen:
        found = texts(way, courier.manager, courier.tools(up), TRACK)
    assert seen[0].tools == {}
    assert "Out of service for now: track" in seen[0].system
    assert (found, courier.calls) == (["Error: track is out of service."], 2)


@both_ways
def test_one_trial_after_the_rest_decides(way):
    courier = Courier(way)
    courier.after(down, down)
    courier.clock.now = 30
    assert courier.after() == "half-open"
    texts(way, courier.manager, courier.tools(down), [TRACK] * 3)
    assert (courier.after(), courier.calls) == ("open", 3)
    courier.clock.now = 60
    assert courier.after(up, down) == "closed"


@both_ways
def test_a_trial_that_pauses_can_be_resumed(way):
    courier = Courier(way)
    courier.after(down, down)
    courier.clock.now = 30
    tools = courier.tools(lambda: interrupt("Which?"))
    agent = desk(courier.manager, tools, TRACK, checkpointer=InMemorySaver())
    invoke(way, agent)
    assert results_in(invoke(way, agent, Command(resume="this")))[0].text == "this"
    assert courier.after() == "closed"


def test_invented_names_do_not_fill_its_table():
    courier = Courier("sync")
    found = texts("sync", courier.manager, courier.tools(up), [Call("a", {}), Call("b", {})])
    assert all("There is no tool" in text for text in found)
    assert courier.breaker._failing == {}
