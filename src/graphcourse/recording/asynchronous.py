"""Runs async code from a script and from a notebook alike."""

import asyncio
import contextvars
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def run_async(coroutine: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine and return its result.

    A script cannot use `await` at its top level, and a notebook refuses `asyncio.run` because it
    already has an event loop. There the coroutine gets a loop of its own on another thread.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_on_thread(coroutine)
    return asyncio.run(coroutine)


def _run_on_thread(coroutine: Coroutine[Any, Any, T]) -> T:
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(coroutine, context=contextvars.copy_context())

    def work() -> T:
        with runner:
            return loop.run_until_complete(task)

    with ThreadPoolExecutor(max_workers=1) as pool:
        try:
            return pool.submit(work).result()
        except KeyboardInterrupt:  # the notebook's stop button
            loop.call_soon_threadsafe(task.cancel)
            raise
