"""The worker's background tasks, and the events that they leave for the engine."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from streams.core.engine.events import EngineEvent


class Tasks:
    """A task that fails stops the worker: the engine would wait for ever for its event."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()
        self._events: list[EngineEvent] = []
        self._woken = asyncio.Event()
        self._error: BaseException | None = None

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)
        return task

    def post(self, event: EngineEvent) -> None:
        self._events.append(event)
        self._woken.set()

    async def next_events(self, timeout_s: float) -> list[EngineEvent]:
        """Waits until there is one, or the time is up. Always lets other tasks run."""
        if timeout_s <= 0 or self._woken.is_set():
            await asyncio.sleep(0)
        else:
            # The loop's timers count whole milliseconds, and would fire at once for less.
            timer = asyncio.get_running_loop().call_later(max(timeout_s, 0.001), self._woken.set)
            await self._woken.wait()
            timer.cancel()
        self._woken.clear()
        if self._error:
            raise self._error
        events, self._events = self._events, []
        return events

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._error = self._error or error
            self._woken.set()
