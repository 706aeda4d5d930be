"""Runs code that may hang on a thread that nothing will wait for.

It is a daemon thread and not a pool's: hung tools would fill a pool, and block the end of
`asyncio.run` and of the program.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from threading import Thread
from typing import Any

from langchain_core.tools import BaseTool


class Abandoned(Exception):
    """Time ran out. Python cannot stop a thread, so the code may still be at work."""


def within(seconds: float, call: Callable[[], Any]) -> Any:
    outcome = _start(call)
    if not wait([outcome], seconds).done:
        raise Abandoned
    return outcome.result()


async def on_a_thread(function: Callable[..., Any], *args: Any) -> Any:
    return await asyncio.wrap_future(_start(partial(function, *args)))


def off_the_pool(tool: BaseTool) -> BaseTool:
    """For an async run, in which LangChain would give a sync tool to the event loop's pool."""
    if getattr(tool, "coroutine", type(tool)._arun is not BaseTool._arun):
        return tool
    return tool.model_copy(update={"ainvoke": partial(on_a_thread, tool.invoke)})


def _start(call: Callable[[], Any]) -> Future[Any]:
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()  # so that a late result finds it not cancelled

    def work() -> None:
        try:
            outcome.set_result(call())
        except (SystemExit, StopIteration) as error:  # one ends an event loop, the other hangs it
            outcome.set_exception(RuntimeError(type(error).__name__))
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=copy_context().run, args=[work], daemon=True).start()
    return outcome
