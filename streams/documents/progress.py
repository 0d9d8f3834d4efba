"""What an attempt is doing, kept so that the evidence of a timeout states facts."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from streams.core.calls import Stage

T = TypeVar("T")


@dataclass
class Progress:
    deadline: float  # on the monotonic clock
    stage: Stage = "download"
    unconfirmed: bool = False  # work may go on outside this process: a child, or a call or job at the provider
    stop_sent: bool = False  # a keeper has stopped the child process and its descendants
    possibly_billed: bool = False
    remote_job_id: str | None = None
    remote_is_working: bool = False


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
