"""Plan-and-Execute round a plain agent, sync and async."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolException, ToolRuntime, tool
from langchain_core.exceptions import ModelError
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from graphcourse import Call, Fault, chat_model, watch_model
from graphcourse.agent_runtime import Limits, ToolManager, outcome_of, plan_and_execute

THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture(params=["sync", "async"])
def run(request):
    def run(graph, given="Sort out A1001."):
        given = {"messages": [("user", given)]} if isinstance(given, str) else given
        context = {"tenant": "teahouse", "user_id": "alice"}
        if request.param == "sync":
            return graph.invoke(given, THREAD, context=context)
        return asyncio.run(graph.ainvoke(given, THREAD, context=context))

    return run


def plan(*steps):
    return json.dumps({"steps": steps})


def do(what):
    return Call("work", {"what": what})


def desk(plans, script, *parts, **options):
    """The graph, and what its tool has done."""
    done = []

    @tool
    def work(what: str, runtime: ToolRuntime[dict]) -> str:
        """Do something."""
        if what == "fail":
            raise ToolException("out of stock")
        if what == "ask":
            interrupt("May I?")
        done.append(what)
        return f"{what} for {runtime.context['user_id']}"

    work.handle_tool_error = True
    executor = create_agent(chat_model(script=script), [work], middleware=parts)
    planner = chat_model(script=plans, model="planner")
    return plan_and_execute(planner, executor, checkpointer=InMemorySaver(), **options), done


def to_planner(seen):
    return [r.messages[-1]["content"] for r in seen if r.body["model"] == "planner"]


def ending(result):
    last = result["messages"][-1]
    return outcome_of(last), last.response_metadata.get("reason")


def test_steps_run_in_order_with_the_context_and_earlier_results(run):
    graph, done = desk([plan("First", "Second"), "All done."], [do("a"), "Ok.", do("b"), "Ok."])
    with watch_model() as seen:
        result = run(graph)
    assert done == ["a", "b"]
    assert "a for alice" in seen[3].text and seen[3].messages[-1]["content"] == "Second"
    assert "b for alice" in to_planner(seen)[-1]
    assert [m.text for m in result["messages"]] == ["Sort out A1001.", "All done."]


@pytest.mark.parametrize("calls", [do("fail"), [do("fail"), do("a")], [do("a"), do("fail")]])
def test_a_failure_drops_the_rest_of_the_plan_and_reaches_the_planner(run, calls):
    plans = [plan("First", "Never"), plan("Instead"), "Done."]
    graph, done = desk(plans, [calls, "Hm.", do("b"), "Ok."])
    with watch_model() as seen:
        result = run(graph)
    assert "Failed: First" in to_planner(seen)[1] and "out of stock" in to_planner(seen)[1]
    assert "Never" not in seen.text
    assert (done[-1], result["plans_made"]) == ("b", 2)


def test_a_step_that_recovers_has_not_failed(run):
    graph, _ = desk([plan("First"), "Done."], [do("fail"), do("a"), "Ok."])
    assert run(graph)["results"] == ["Done: First -> out of stock a for alice"]


@pytest.mark.parametrize("replans", [0, 2])
def test_replanning_is_bounded_even_when_each_longest_plan_fails_last(run, replans):
    script = [do("a"), "Ok.", do("fail"), "Hm."] * 5
    graph, done = desk([plan("One", "Two")] * 5, script, replans=replans, most_steps=2)
    assert ending(run(graph)) == ("handed_over", "limit_on_plans")
    assert len(done) == replans + 1


@pytest.mark.parametrize("bad", ["No.", plan(), plan(" "), plan(1), plan(*"abcdefg"), Fault(500)])
def test_an_unusable_plan_is_asked_for_again(run, bad):
    graph, done = desk([bad, plan("First"), "Done."], [do("a"), "Ok."])
    with watch_model() as seen:
        result = run(graph)
    assert "could not be used" in to_planner(seen)[1]
    assert "could not be used" not in seen[2].text + seen[-1].text
    assert (done, result["messages"][-1].text) == (["a"], "Done.")


def test_a_planner_that_is_down_hands_over_and_a_wrong_key_is_raised(run):
    graph, _ = desk([plan("First"), Fault(500)], ["Ok."])
    assert ending(run(graph)) == ("handed_over", "model_unavailable")
    for plans in ([Fault(401)], [plan("First"), Fault(401)]):
        with pytest.raises(ModelError):
            run(desk(plans, ["Ok."])[0])


def test_a_second_turn_knows_the_conversation_and_has_its_own_plans(run):
    plans = [plan("First"), "It is a teapot.", plan("Second"), "Refunded."]
    graph, _ = desk(plans, [do("a"), "Ok.", do("b"), "Ok."], replans=0)
    run(graph)
    with watch_model() as seen:
        result = run(graph, "Refund it.")
    assert "A1001" in to_planner(seen)[0] and "teapot" in to_planner(seen)[0]
    assert result["results"] == ["Done: Second -> b for alice"]


def test_a_turn_that_crashed_while_replanning_leaves_nothing_to_the_next(run):
    plans = [plan("First"), Fault(401), plan("Second"), "Done."]
    graph, _ = desk(plans, [do("fail"), "Hm.", do("b"), "Ok."])
    with pytest.raises(ModelError):
        run(graph)
    result = run(graph, "Something else.")
    assert (result["results"], result["plans_made"]) == (["Done: Second -> b for alice"], 1)


def test_a_pause_inside_the_executor_resumes_where_it_was(run):
    script = [do("a"), "Ok.", do("b"), do("ask"), "Ok."]
    graph, done = desk([plan("First", "Second"), "Done."], script)
    assert [pause.value for pause in run(graph)["__interrupt__"]] == ["May I?"]
    assert run(graph, Command(resume=True))["messages"][-1].text == "Done."
    assert done == ["a", "b", "ask"]


def test_the_executors_hand_over_ends_the_whole(run):
    graph, done = desk([plan("First", "Never")], [do("a")] * 5, Limits(rounds=2))
    assert ending(run(graph)) == ("handed_over", "limit_on_rounds")
    assert done == ["a", "a"]


def test_a_short_plan_does_not_shorten_the_executors_run(run):
    script = [*map(do, "abcdef"), "Ok."]
    graph, done = desk([plan("First"), "Done."], script, replans=0, most_steps=1)
    run(graph)
    assert done == list("abcdef")


def test_a_replanned_change_is_made_once_in_a_turn_and_again_in_the_next(run):
    plans = [plan("Pay", "Send"), plan("Pay"), "Done.", plan("Pay"), "Done."]
    script = [do("pay"), "Ok.", do("fail"), "Hm.", *[do("pay"), "Ok."] * 2]
    graph, done = desk(plans, script, ToolManager())
    assert run(graph)["plans_made"] == 2
    assert done == ["pay"]
    run(graph)
    assert done == ["pay", "pay"]


@pytest.mark.parametrize("options", [{"replans": -1}, {"most_steps": 0}])
def test_a_setting_that_makes_no_sense_is_refused(options):
    with pytest.raises(ValueError, match="at least"):
        desk([], [], **options)
