"""The worker's background tasks, and the signal that wakes its loop."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


class Tasks:
    """A task that ends wakes the loop. One that fails stops the worker: its state can no longer be trusted."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()
        self._woken = asyncio.Event()
        self._error: BaseException | None = None

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)
        return task

    def wake(self) -> None:
        self._woken.set()

    async def rest(self, timeout_s: float) -> None:
        """Until something wakes the loop, or the time is up. Always lets other tasks run."""
        if timeout_s <= 0 or self._woken.is_set():
            await asyncio.sleep(0)
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout_s):
                    await self._woken.wait()
        self._woken.clear()
        if self._error:
            raise self._error

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            self._error = self._error or task.exception()
        self._woken.set()
