"""Starting work on a partition that has been restored."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection

from streams.core.lifecycle.inputs import Interrupted
from streams.worker.inbox import Inbox
from streams.worker.replies import Replies
from streams.worker.scheduler import Scheduler
from streams.worker.shard import Shard
from streams.worker.stepper import Stepper
from streams.worker.store import OPEN_ROW, Store

_CHECK_S = 0.01
_SLICE = 500  # rows between two turns of the event loop


class Takeover:
    def __init__(
        self,
        store: Store,
        inbox: Inbox,
        scheduler: Scheduler,
        stepper: Stepper,
        replies: Replies,
        known_calls: Callable[[], Collection[str]],
    ) -> None:
        self._store, self._inbox, self._scheduler = store, inbox, scheduler
        self._stepper, self._replies, self._known_calls = stepper, replies, known_calls

    async def run(self, shard: Shard) -> None:
        """Returns early if the partition leaves meanwhile."""
        async for keys in self._unfinished(shard):
            shard.unfinished += len(keys)
        if shard.active:
            self._replies.adopt(shard)
            self._inbox.add(shard.feeds)
        # A pause, a purge or a verdict may have been written while no one had the partition. No call may overtake it.
        control = shard.feeds[0]
        while shard.active and (control.first_end is None or control.position < control.first_end):  # noqa: ASYNC110
            await asyncio.sleep(_CHECK_S)
        arrived, shard.unscheduled = shard.unscheduled or [], None
        async for keys in self._unfinished(shard):
            self._index(shard, keys)
        while shard.active and arrived:
            self._index(shard, [arrived.pop() for _ in range(min(_SLICE, len(arrived)))])
            await asyncio.sleep(0)

    async def _unfinished(self, shard: Shard) -> AsyncIterator[list[str]]:
        after = b""
        while shard.active and (found := self._store.scan(shard.number, OPEN_ROW, after, _SLICE)):
            after = found[-1][0]
            yield [key.decode() for key, _ in found]
            await asyncio.sleep(0)

    def _index(self, shard: Shard, keys: list[str]) -> None:
        known = self._known_calls()
        for key in keys:
            row = shard.row(key)
            if row and row.state in ("queued", "waiting"):
                self._scheduler.schedule(shard, key, row)
            elif row and row.state == "calling" and row.call not in known:  # it was cut off with its owner
                job = shard.job(key)
                self._stepper.apply(shard, key, Interrupted(len(job.text)), job)
