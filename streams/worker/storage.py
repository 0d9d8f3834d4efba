"""All that changes the local table: commits on one thread, and restores and wipes, in order, on another."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from confluent_kafka import KafkaError, Message, TopicPartition
from confluent_kafka.admin import AdminClient

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.engine.effects import Commit, ResetTable, Restore, Wipe
from streams.core.engine.events import CommitEnded, DamageFound, EngineEvent, Restored, Stopping
from streams.core.engine.ports import TableDamaged
from streams.core.table import CommitResult
from streams.kafka.topology import CHANGELOG, Topology
from streams.kafka.transactions import ANY_PARTITION, Delivered, Record, Transactions, trace_headers
from streams.state import EraseRequest
from streams.worker.restore import Restorer
from streams.worker.store import DiskFull, Position, Store
from streams.worker.tasks import Tasks

_RETRY_S = 0.05


class Storage:
    """The engine never restores or wipes a partition that a commit in flight may write."""

    def __init__(
        self,
        settings: Settings,
        topology: Topology,
        admin: AdminClient,
        folder: Path,
        transactional_id: str,
        tasks: Tasks,
    ) -> None:
        self.store, self._erase_request = Store(folder), EraseRequest(folder)
        self._transactions = Transactions(settings, transactional_id, min(topology.limits.values()))
        self._restorer = Restorer(settings, topology, admin, self.store)
        self._changelog, self._changelog_id = settings.topics.name(CHANGELOG), topology.ids[CHANGELOG]
        self._tasks = tasks
        self._commit_thread, self._table_thread = ThreadPoolExecutor(1, "commit"), ThreadPoolExecutor(1, "table")
        self._in_order = asyncio.Lock()  # its waiters get it in the order in which they asked
        self._wanted: set[int] = set()  # the epochs of the restores that are not cancelled

    async def commit(self, commit: Commit) -> None:
        for event in await asyncio.get_running_loop().run_in_executor(self._commit_thread, self._commit, commit):
            self._tasks.post(event)

    def change(self, effect: Restore | Wipe | ResetTable) -> None:
        if isinstance(effect, Restore):
            self._wanted.update(effect.epochs.values())
        self._tasks.spawn(self._change(effect))

    def wants_erase(self) -> bool:
        return not self._in_order.locked() and self._erase_request.is_open()

    def cancel_restore(self, epoch: int) -> None:
        self._wanted.discard(epoch)

    def close(self) -> None:
        """Raises if it was a full disk that stopped the worker."""
        self._wanted.clear()
        self._commit_thread.shutdown()
        self._table_thread.shutdown(cancel_futures=True)
        try:
            if self.store.full:
                raise self.store.full
            if self._erase_request.is_open():  # it stays open, since partitions that others own were not wiped
                with suppress(TableDamaged):
                    self.store.compact()
        finally:
            self.store.close()

    async def _change(self, effect: Restore | Wipe | ResetTable) -> None:
        loop = asyncio.get_running_loop()
        async with self._in_order:
            try:
                if isinstance(effect, Restore):
                    await self._restore(effect)
                elif isinstance(effect, Wipe):
                    await self._wipe(effect)
                else:
                    await loop.run_in_executor(self._table_thread, self.store.reset)
            except TableDamaged as damage:
                self._tasks.post(DamageFound(str(damage)))
            except DiskFull:
                self._tasks.post(Stopping())

    async def _restore(self, restore: Restore) -> None:
        loop, epochs = asyncio.get_running_loop(), restore.epochs

        def is_wanted(number: int) -> bool:
            return epochs[number] in self._wanted

        def done(number: int) -> None:
            self._wanted.discard(epochs[number])
            loop.call_soon_threadsafe(
                self._tasks.post, Restored(number, epochs[number], self.store.count_unfinished(number))
            )

        # Connecting ends a transaction of this process that had no answer.
        while not await loop.run_in_executor(self._commit_thread, self._transactions.connect):  # noqa: ASYNC110
            await asyncio.sleep(_RETRY_S)
        await loop.run_in_executor(self._table_thread, self._restorer.restore, list(epochs), is_wanted, done)

    async def _wipe(self, wipe: Wipe) -> None:
        loop = asyncio.get_running_loop()
        if wipe.erase:
            self._erase_request.begin()
            # Whoever asked may have seen a purge committed that the commit thread has yet to write to the store.
            await loop.run_in_executor(self._commit_thread, lambda: None)
        for number in wipe.partitions:
            await loop.run_in_executor(self._table_thread, self.store.wipe, number)
        if wipe.erase:
            await loop.run_in_executor(self._table_thread, self.store.compact)
            self._erase_request.finish()

    def _commit(self, commit: Commit) -> list[EngineEvent]:
        ends: dict[int | None, int] = {}

        def delivered(error: KafkaError | None, message: Message) -> None:
            if error is None:
                ends[message.partition()] = (message.offset() or 0) + 1

        records: list[Record] = []
        watched: list[tuple[Record, Delivered]] = []
        for part in commit.partitions:
            records += [
                (
                    r.topic,
                    r.value,
                    r.key,
                    ANY_PARTITION if r.partition is None else r.partition,
                    trace_headers(r.traceparent),
                )
                for r in part.records
            ]
            if part.writes:
                records += [(self._changelog, value, key, part.partition, None) for key, value in part.writes.items()]
                watched.append((records.pop(), delivered))
        offsets = [TopicPartition(t, part.partition, o) for part in commit.partitions for t, o in part.offsets.items()]
        result = self._transactions.commit(records, offsets, commit.generation, watched)
        ended = CommitEnded(result)
        if result is CommitResult.COMMITTED:
            try:
                self.store.write(
                    (part.partition, part.writes, Position(self._changelog_id, ends[part.partition], now_ms()))
                    for part in commit.partitions
                    if part.writes
                )
            except TableDamaged as damage:
                return [ended, DamageFound(str(damage))]
            except DiskFull:  # Kafka can still take the answers that are paid for
                for part in commit.partitions:
                    self.store.keep_in_memory(part.partition, part.writes)
                return [ended, Stopping()]
        return [ended]
