"""Partitions coming and going: restore, take over, drain, let go."""

import asyncio
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Protocol

from streams.config.settings import Settings
from streams.kafka.topology import CONTROL, Topology, partition_mismatch
from streams.logs import log
from streams.worker.committer import Committer
from streams.worker.inbox import Feed, Inbox
from streams.worker.restore import Restorer
from streams.worker.shard import Shard
from streams.worker.store import Store
from streams.worker.tasks import Tasks

_CACHED_ROWS = 20_000  # over all partitions
_DRAIN_CHECK_S = 0.02


class Work(Protocol):
    """What the rest of the worker does about a change of ownership."""

    async def take_over(self, shard: Shard) -> None: ...
    def is_busy(self, shard: Shard) -> bool: ...
    def let_go(self, shards: list[Shard]) -> None: ...


class Ownership:
    def __init__(
        self,
        settings: Settings,
        topology: Topology,
        shards: dict[int, Shard],
        work: Work,
        *,
        store: Store,
        restorer: Restorer,
        committer: Committer,
        inbox: Inbox,
        tasks: Tasks,
    ) -> None:
        self.joined = False
        self._settings, self._topology, self._shards, self._work = settings, topology, shards, work
        self._store, self._restorer, self._committer, self._inbox, self._tasks = (
            store,
            restorer,
            committer,
            inbox,
            tasks,
        )
        self._epochs: dict[int, object] = {}  # of the assigned partitions; a new one makes a restore under way void
        self._taken_over: set[int] = set()
        self._closing = False
        self._thread = ThreadPoolExecutor(1, "restore")

    @property
    def ready(self) -> bool:
        return self.joined and not self._closing and self._taken_over == self._epochs.keys()

    async def assigned(self, numbers: list[int]) -> None:
        self.joined = True
        if numbers and max(numbers) >= self._topology.partitions:
            raise partition_mismatch(self._settings.topics.name(CONTROL), max(numbers) + 1, self._topology.partitions)
        if numbers and not self._closing:
            log.info("assigned", partitions=numbers)
            self._restore(numbers)

    async def revoked(self, numbers: list[int]) -> None:
        """Let the calls in flight end and commit their answers, for a bounded time: a deploy must not cost money."""
        deadline_s = monotonic() + self._settings.drain_s()
        for number in numbers:
            self._epochs.pop(number, None)
        leaving = [self._shards[number] for number in numbers if number in self._shards]
        for shard in leaving:
            shard.draining = True
            self._inbox.remove(shard.feeds)
        while any(shard.owned and self._work.is_busy(shard) for shard in leaving) and monotonic() < deadline_s:
            self._tasks.wake()
            await asyncio.sleep(_DRAIN_CHECK_S)
        self._drop(numbers)
        if leaving:
            log.info("revoked", partitions=numbers)

    async def lost(self, numbers: list[int]) -> None:
        log.warning("partitions lost; rejoining", partitions=numbers)
        self.joined = False
        for number in numbers:
            self._epochs.pop(number, None)
        self._drop(numbers)

    async def leave(self) -> None:
        self._closing = True
        await self.revoked([*self._epochs.keys() | self._shards.keys()])

    def abandon(self) -> None:
        """Let go of everything without a further write."""
        self._closing = True
        self._epochs.clear()
        self._drop(list(self._shards))

    def reload(self) -> None:
        """Only the changelog can tell whether the last transaction went through, so start again from that."""
        self._drop(list(self._shards))
        self._restore(list(self._epochs))

    async def tidy(self, *, compact: bool) -> None:
        """Delete the local copy of partitions that others own by now: a purge does not reach it."""

        def tidy() -> None:
            for number in set(range(self._topology.partitions)) - self._epochs.keys() - self._shards.keys():
                self._store.wipe(number)
            if compact:
                self._store.compact()

        if self.ready:
            await asyncio.get_running_loop().run_in_executor(self._thread, tidy)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _drop(self, numbers: Collection[int]) -> None:
        dropped = [self._shards.pop(number) for number in numbers if number in self._shards]
        self._taken_over -= set(numbers)
        for shard in dropped:
            shard.owned = False
            self._inbox.remove(shard.feeds)
        if dropped:
            self._work.let_go(dropped)

    def _restore(self, numbers: list[int]) -> None:
        epoch, loop = object(), asyncio.get_running_loop()
        self._epochs |= dict.fromkeys(numbers, epoch)

        def wanted(number: int) -> Callable[[], bool]:
            return lambda: self._epochs.get(number) is epoch

        def done(number: int) -> None:
            loop.call_soon_threadsafe(lambda: self._tasks.spawn(self._take_over(number, epoch)))

        async def restore() -> None:
            await self._committer.settle()
            await loop.run_in_executor(self._thread, self._restorer.restore, {n: wanted(n) for n in numbers}, done)

        self._tasks.spawn(restore())

    async def _take_over(self, number: int, epoch: object) -> None:
        if self._epochs.get(number) is not epoch:
            return
        settings, ids = self._settings, self._topology.ids
        shard = self._shards[number] = Shard(number, self._store, max(200, _CACHED_ROWS // len(self._epochs) // 2))
        delays = {CONTROL: None} | {
            name: tier.ms for name, tier in zip(settings.retry.tier_names, settings.retry.tiers, strict=True)
        }
        shard.feeds = [
            Feed(settings.topics.name(topic), ids[topic], number, delay_ms, shard.applied.get(ids[topic], 0))
            for topic, delay_ms in delays.items()
        ]
        await self._work.take_over(shard)
        if shard.active:
            self._taken_over.add(number)
            log.info("working", partition=number, unfinished=shard.unfinished)
