"""Steps 2 and 3 of the loop: one Kafka transaction, then the local store. Both run off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import KafkaError, Message, TopicPartition

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.kafka.topology import CHANGELOG, Topology
from streams.kafka.transactions import Record, Result, Transactions
from streams.worker.shard import Changes
from streams.worker.store import Position, Store

_RETRY_S = 0.05


class Committer:
    def __init__(self, settings: Settings, topology: Topology, transactional_id: str, store: Store) -> None:
        self._transactions = Transactions(settings, transactional_id, min(topology.limits.values()))
        self._changelog, self._changelog_id = settings.topics.name(CHANGELOG), topology.ids[CHANGELOG]
        self._store = store
        self._thread = ThreadPoolExecutor(1, "commit")

    async def settle(self) -> None:
        """Returns once no earlier transaction of this process can still commit or write to the store."""
        loop = asyncio.get_running_loop()
        while not await loop.run_in_executor(self._thread, self._transactions.settle):  # noqa: ASYNC110  # a retry
            await asyncio.sleep(_RETRY_S)

    async def commit(self, batch: list[Changes], group: Callable[[], bytes]) -> Result:
        """After an abort the same changes go again, for as long as their partitions are ours."""
        while batch := [changes for changes in batch if changes.shard.owned]:
            result = await asyncio.get_running_loop().run_in_executor(self._thread, self._commit, batch, group())
            if result is not Result.ABORTED:
                return result
            await asyncio.sleep(_RETRY_S)
        return Result.ABORTED

    def close(self) -> None:
        self._thread.shutdown()

    def _commit(self, batch: list[Changes], group: bytes) -> Result:
        ends: dict[int | None, int] = {}

        def delivered(error: KafkaError | None, message: Message) -> None:
            if error is None:
                ends[message.partition()] = (message.offset() or 0) + 1

        records: list[Record] = []
        last: list[Record] = []
        for changes in batch:
            records += changes.records
            if changes.writes:
                records += [(self._changelog, v, k, changes.shard.number, None) for k, v in changes.writes.items()]
                last.append(records.pop())
        offsets = [TopicPartition(t, changes.shard.number, o) for changes in batch for t, o in changes.offsets.items()]
        result = self._transactions.commit(records, offsets, group, [(record, delivered) for record in last])
        if result is Result.COMMITTED:
            self._store.write(
                (
                    changes.shard.number,
                    changes.writes,
                    Position(self._changelog_id, ends[changes.shard.number], now_ms()),
                )
                for changes in batch
                if changes.writes
            )
        return result
