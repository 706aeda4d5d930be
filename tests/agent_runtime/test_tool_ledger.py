import asyncio
import threading
from contextlib import suppress

import pytest
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore
from langgraph.types import Command, interrupt
from pydantic import BaseModel, ValidationError
from tool_desk import ALICE, QUESTION, both_ways, desk, invoke, results_in, texts

from graphcourse import Call
from graphcourse.agent_runtime import ToolManager, ToolPolicy, idempotency_key, outcome_of

PAY = Call("pay", {"amount": 5})


def paying(keys, then=lambda: None):
    @tool
    def pay(amount: int) -> str:
        """Pay."""
        keys.append(idempotency_key())
        then()
        return f"payment {len(keys)}"

    return [pay]


def crash():
    raise ConnectionError


@both_ways
def test_a_repeat_is_one_action_but_a_new_turn_or_amount_is_not(way):
    keys, other = [], Call("pay", {"amount": 6})
    script = [PAY, PAY, other, "Done.", PAY]
    agent = desk(ToolManager(), paying(keys), *script, checkpointer=InMemorySaver())
    invoke(way, agent)
    assert [m.text[-1] for m in results_in(invoke(way, agent))] == ["1", "1", "2", "3"]
    assert len(set(keys)) == 3


@both_ways
def test_parallel_duplicates_run_once(way):
    keys, meeting = [], threading.Barrier(3)

    def linger():  # gives the duplicates every chance to come in as well
        with suppress(threading.BrokenBarrierError):
            meeting.wait(0.2)

    manager = ToolManager()
    assert texts(way, manager, paying(keys, linger), [PAY] * 3) == ["payment 1"] * 3
    assert len(keys) == 1
    assert manager.ledger._running == {}


@both_ways
def test_a_pause_is_not_a_failure_even_when_it_is_answered_wrongly(way):
    class Answer(BaseModel):
        yes: bool

    keys, manager = [], ToolManager()
    tools = paying(keys, lambda: interrupt("Sure?", response_schema=Answer))
    agent = desk(manager, tools, PAY, checkpointer=InMemorySaver())
    assert invoke(way, agent)["__interrupt__"][0].value == "Sure?"
    with pytest.raises(ValidationError):
        invoke(way, agent, Command(resume={"yes": "perhaps"}))
    assert manager.ledger.unfinished() == []
    [result] = results_in(invoke(way, agent, Command(resume={"yes": True})))
    assert result.status == "success"
    assert keys == [keys[0]] * 3


@both_ways
def test_a_compensated_change_is_tried_again_under_a_new_key(way):
    keys, undone = [], []
    policy = ToolPolicy(compensate=lambda request: undone.append(idempotency_key()))
    manager, tools = ToolManager({"pay": policy}), paying(keys, lambda: undone or crash())
    first, second = texts(way, manager, tools, PAY, PAY)
    assert first.endswith("The change was undone.")
    assert second == "payment 2"
    assert undone == [keys[0]] != [keys[1]]
    assert manager.ledger.unfinished() == []


@both_ways
@pytest.mark.parametrize("case", ["no undo", "undo crashes", "undo hangs", "tool hangs"])
def test_a_change_that_is_not_undone_goes_to_a_person(way, case):
    release, store = threading.Event(), InMemoryStore()
    undo = {
        "no undo": None,
        "undo crashes": lambda request: crash(),
        "undo hangs": lambda request: release.wait(60),
        "tool hangs": lambda request: None,  # would work, but the tool may still be running
    }[case]
    policy = ToolPolicy(compensate=undo, timeout=0.2 if "hangs" in case else 30)
    manager = ToolManager({"pay": policy})
    tools = paying([], release.wait if case == "tool hangs" else crash)
    last = invoke(way, desk(manager, tools, PAY, store=store))["messages"][-1]
    release.set()
    assert outcome_of(last) == "handed_over"
    [record] = manager.ledger.unfinished(store)
    assert (record["user_id"], record["tool"], record["args"]) == ("alice", "pay", {"amount": 5})


class PowerCut(BaseException):
    pass


@pytest.mark.parametrize("moment", ["in the tool", "after the tool"])
def test_a_restart_never_pays_again(moment, tmp_path):
    def cut(*args):
        raise PowerCut

    keys, saved, stored = [], str(tmp_path / "threads.db"), str(tmp_path / "store.db")
    with (
        SqliteSaver.from_conn_string(saved) as saver,
        SqliteStore.from_conn_string(stored) as store,
    ):
        tools = paying(keys, cut) if moment == "in the tool" else paying(keys)
        with pytest.raises(PowerCut):
            invoke(
                "sync", desk(ToolManager(after=[cut]), tools, PAY, checkpointer=saver, store=store)
            )
    with (
        SqliteSaver.from_conn_string(saved) as saver,
        SqliteStore.from_conn_string(stored) as store,
    ):
        manager = ToolManager()
        state = invoke("sync", desk(manager, paying(keys), checkpointer=saver, store=store), None)
        left = manager.ledger.unfinished(store)
    assert len(keys) == 1
    if moment == "in the tool":
        assert (outcome_of(state["messages"][-1]), len(left)) == ("handed_over", 1)
    else:
        assert (results_in(state)[0].text, left) == ("payment 1", [])


def test_an_async_run_keeps_its_records_in_an_async_store(tmp_path):
    async def fail():
        async with AsyncSqliteStore.from_conn_string(str(tmp_path / "store.db")) as store:
            agent = desk(ToolManager(), paying([], crash), PAY, store=store)
            await agent.ainvoke(QUESTION, context=ALICE)

    asyncio.run(fail())
    with SqliteStore.from_conn_string(str(tmp_path / "store.db")) as store:
        assert [record["tool"] for record in ToolManager().ledger.unfinished(store)] == ["pay"]
