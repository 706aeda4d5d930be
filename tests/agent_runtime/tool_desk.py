"""A plain agent with a ToolManager alone, run sync or async."""

import asyncio

import pytest
from langchain.agents import create_agent

from graphcourse import chat_model

ALICE = {"tenant": "teahouse", "user_id": "alice"}
QUESTION = {"messages": [("user", "Please help.")]}
both_ways = pytest.mark.parametrize("way", ["sync", "async"])


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def desk(manager, tools, *script, **options):
    model = chat_model(script=[*script, "Done."])
    return create_agent(model, tools, middleware=[manager], **options)


def invoke(way, agent, given=QUESTION, context=ALICE):
    config = {"recursion_limit": 20, "configurable": {"thread_id": "t"}}
    if way == "sync":
        return agent.invoke(given, config, context=context)
    return asyncio.run(agent.ainvoke(given, config, context=context))


def results_in(state):
    return [message for message in state["messages"] if message.type == "tool"]


def texts(way, manager, tools, *script, context=ALICE, **options):
    state = invoke(way, desk(manager, tools, *script, **options), context=context)
    return [message.text for message in results_in(state)]
