"""Awaiting work that cannot be cancelled, such as a thread or a commit."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")


async def finish(work: Awaitable[T]) -> T:
    """Let a thread or a commit end before a cancellation passes, so that a task that is done has left nothing running.

    A second cancellation passes at once.
    """
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
    return task.result()


async def blocking(function: Callable[[], T]) -> T:
    return await finish(asyncio.to_thread(function))
