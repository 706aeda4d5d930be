import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool

from graphcourse import Fault, chat_model, trace, watch_model
from graphcourse.views import output


@dataclass
class Context:
    user_id: str


@tool
def find_order(order_id: str, runtime: ToolRuntime[Context]) -> str:
    """Find an order."""
    return f"{order_id} is shipped"


def test_an_agents_requests_hold_neither_context_nor_runtime(capsys):
    agent = create_agent(
        chat_model(), [find_order], system_prompt="Be brief.", context_schema=Context
    )
    with watch_model() as seen:
        agent.invoke({"messages": "Where is order A1001?"}, context=Context("user-77"))
    assert [[m["role"] for m in request.messages] for request in seen] == [
        ["user"],
        ["user", "assistant", "tool"],
    ]
    assert seen[0].system == "Be brief."
    assert list(seen[0].tools["find_order"]["parameters"]["properties"]) == ["order_id"]
    assert "A1001 is shipped" in seen.text
    assert "user-77" not in seen.text
    seen.show()
    shown = capsys.readouterr().out
    assert "tools      find_order(order_id: string): Find an order." in shown
    assert "tool       A1001 is shipped" in shown
    assert shown.count("Be brief.") == 1


def test_token_counts_are_the_servers_however_the_model_is_called():
    model = chat_model()

    async def stream():
        return [chunk async for chunk in model.astream("Hello there")]

    with watch_model() as seen, ThreadPoolExecutor() as pool:
        reply = model.invoke("Hello there")
        streamed = "".join(chunk.text for chunk in model.stream("Hello there"))
        asyncio.run(stream())
        pool.submit(model.invoke, "Hello there").result()
    model.invoke("After the block")
    usage = reply.usage_metadata["input_tokens"], reply.usage_metadata["output_tokens"]
    assert [(r.input_tokens, r.output_tokens) for r in seen] == [usage] * 4
    assert streamed == reply.text


@pytest.mark.parametrize("fault", [Fault(500), Fault("timeout")])
def test_a_failed_request_is_kept_without_a_count(fault):
    with watch_model() as seen, pytest.raises(Exception, match=r"500|timed out"):
        chat_model(script=[fault]).invoke("Hello")
    assert [request.input_tokens for request in seen] == [None]


def test_an_empty_log_proves_nothing():
    with watch_model() as seen, pytest.raises(ValueError, match="No request"):
        _ = seen.text


def test_a_notebook_shows_markup_as_text_and_masks_keys(monkeypatch):
    sent = []
    monkeypatch.setattr(output, "in_notebook", lambda: True)
    monkeypatch.setattr(output, "_display", lambda data, metadata: sent.append(data))
    with watch_model() as seen:
        chat_model().invoke("<img src=x> sk-abcdefghijklmnop")
    seen.show(-1)
    assert "&lt;img src=x&gt; sk-***" in sent[0]["text/html"]
    assert "abcdefgh" not in str(sent)


def test_a_trace_of_an_agent_shows_tool_calls_without_their_ids(capsys):
    agent = create_agent(chat_model(), [find_order], context_schema=Context)
    trace(agent, {"messages": "Where is order A1001?"}, context=Context("user-77")).show()
    shown = capsys.readouterr().out
    assert "was sent [find_order(order_id='A1001')]" in shown
    assert "call_" not in shown
