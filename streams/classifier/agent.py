"""The classifier on confluent-kafka: read a batch, route it, commit it in one transaction."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, TopicPartition

from streams.classifier.batching import counts_that_fit, size_of
from streams.classifier.router import Routed, Router
from streams.config.settings import Settings
from streams.core.events import Event
from streams.core.flow.byte_limit import FIRST_LIMIT_BYTES, MAX_LIMIT_BYTES, ByteLimit
from streams.core.flow.pace import commit_gap_s
from streams.core.job import Origin
from streams.core.table import CommitResult
from streams.kafka import clients, reading
from streams.kafka.member import Callbacks, GroupMember
from streams.kafka.reading import Place
from streams.kafka.topology import Topology
from streams.kafka.transactions import Record, Transactions
from streams.logs import log
from streams.state import LockedStateDir
from streams.wire.registry import Held

_BATCH_RECORDS = 2000
_IDLE_COMMIT_S = 1.0
_MOST_GAP_S = 0.2  # between two transactions that are not full
_POLL_S = 0.2
_REGISTRY_PATIENCE_S = 0.2  # in one pass of the loop, however many schemas are new
# Many targets multiply a record's bytes, and a slow rule its time. Past either limit, the rest waits for the next pass.
_MAX_ROUTED_BYTES = 4 * MAX_LIMIT_BYTES
_MAX_ROUTING_S = 2.0
# A fetch cannot be called back, and takes the link from a transaction for as long as it lasts.
_LITTLE_PREFETCH = {"fetch.max.bytes": "1000000", "queued.max.messages.kbytes": "2048"}


@dataclass(slots=True)
class _Routed:
    """What one input record leads to, or one notice. A transaction takes all of it or none."""

    offset: int  # where to read on from for as long as this is not committed
    records: list[Record]
    audits: list[Event]
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = size_of(self.records)


def _for_transactions(offset: int, targets: list[Routed]) -> list[_Routed]:
    """A record's targets commit together, unless they are too much for one transaction.

    Then they go one by one and the offset moves with the last. After a crash the worker sees some as duplicates.
    """
    whole = _Routed(
        offset, [record for each in targets for record in each.records], [t.decision.audit for t in targets]
    )
    if whole.size <= FIRST_LIMIT_BYTES:
        return [whole]
    return [_Routed(offset, records, [decision.audit]) for decision, records in targets]


@dataclass(slots=True)
class _Partition:
    place: Place
    committed: int
    read: int  # everything before it is routed
    fetched: deque[Message] = field(default_factory=deque)  # not yet routed
    fetched_to: int | None = None  # the offset after the last that the consumer has handed over
    routed: list[_Routed] = field(default_factory=list)  # not yet committed
    paused: bool = False

    def offset_after(self, count: int) -> int:
        """The offset to commit with the first `count` of `routed`."""
        return self.routed[count].offset if count < len(self.routed) else self.read


class Classifier:
    """Stateless. What it has routed and not committed belongs to a partition, and is dropped with it."""

    def __init__(self, settings: Settings, topology: Topology) -> None:
        self.observers: list[Callable[[list[Event]], None]] = []  # get the audit events of each committed batch
        self.ticked_s = monotonic()  # the last pass of the loop
        self.ready = False  # has joined its group; it may have been given no partition
        self._router = Router(settings, topology)
        self._state_dir = LockedStateDir(settings, "classifier")
        self._transactions = Transactions(settings, self._state_dir.transactional_id, min(topology.limits.values()))
        topic, callbacks = settings.topics.name("failures"), Callbacks(self._assigned, self._revoked, self._lost)
        self._member = GroupMember(settings, "classifier", topic, self._state_dir, callbacks, _LITTLE_PREFETCH)
        self._partitions: dict[Place, _Partition] = {}
        self._committed_at = self._next_fetch_s = 0.0
        self._limit = ByteLimit(clients.transaction_timeout_s(settings))
        self._waiting_bytes = 0  # routed and not committed
        self._failed = False  # the last transaction failed, so the next waits a moment
        # From a failed transaction until all that is routed is committed, nothing is fetched: both use the same link.
        self._resending = False

    def reconfigure(self, settings: Settings) -> None:
        """From any thread. The records after the one in hand get these providers and rules."""
        self._router.reconfigure(settings)

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set() and not self._transactions.connect():
            self.ticked_s = monotonic()
        self._member.join(stop)
        try:
            while not stop.is_set():
                stop.wait(self._next_fetch_s - monotonic())
                self.ticked_s = monotonic()
                self._take(self._fetch())
                if self._commit() is CommitResult.UNKNOWN:
                    self._start_over()
            self._committed_at = 0.0
            self._commit()
        finally:
            self.ready = False
            self._member.leave()
            self._router.close()

    @property
    def _consumer(self) -> Consumer:
        return self._member.consumer

    def _start_over(self) -> None:
        """Only the group's offsets can tell whether the last transaction went through, so read on from those."""
        self.ready = False
        self._transactions.connect()
        self._member.rejoin()

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        try:
            known = consumer.committed(partitions, clients.REQUEST_TIMEOUT_S) if partitions else []
        except KafkaException:
            known = partitions  # the consumer asks again by itself; only a gap would go unreported
        for partition in known:
            place = partition.topic, partition.partition
            offset = partition.offset if partition.offset >= 0 else OFFSET_BEGINNING
            self._partitions[place] = _Partition(place, offset, offset)
        self.ready = True
        if partitions:
            log.info("classifier assigned", partitions=[partition.partition for partition in partitions])

    def _revoked(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        for partition in partitions:
            gone = self._partitions.pop((partition.topic, partition.partition), None)
            if gone and gone.paused:  # a pause would otherwise outlive the assignment
                with suppress(KafkaException, RuntimeError):  # the consumer is closing
                    consumer.resume([partition])

    def _lost(self) -> None:
        self.ready = False
        self._revoked(self._consumer, [TopicPartition(*place) for place in self._partitions])

    def _fetch(self) -> list[Message]:
        """Always polls, to stay in the group, but takes only one record while a full transaction is waiting."""
        waiting = self._count_waiting_bytes()
        timeout_s = _POLL_S if self._failed or not waiting else 0
        return self._member.fetch(timeout_s, 1 if waiting > self._limit.bytes else _BATCH_RECORDS)

    def _count_waiting_bytes(self) -> int:
        return sum(routed.size for partition in self._partitions.values() for routed in partition.routed)

    def _take(self, messages: list[Message]) -> None:
        for message in messages:
            partition = self._partitions.get(reading.place_of(message))
            if (position := reading.position_after(message)) is not None and partition:
                partition.fetched.append(message)
                partition.fetched_to = position
        self._resending &= any(partition.routed for partition in self._partitions.values())
        self._waiting_bytes = self._count_waiting_bytes()
        deadline, stop_s = monotonic() + _REGISTRY_PATIENCE_S, monotonic() + _MAX_ROUTING_S
        for partition in self._partitions.values():
            while (held := self._route(partition, stop_s)) and (left := deadline - monotonic()) > 0 and held.wait(left):
                pass
            self._pause(partition, self._resending or bool(partition.fetched))

    def _route(self, partition: _Partition, stop_s: float) -> Held | None:
        """Route what was fetched, as far as this pass's limits or a record that has to wait for the schema registry."""
        topic, number = place = partition.place
        fetched, route = partition.fetched, self._router.route
        while fetched and self._waiting_bytes < _MAX_ROUTED_BYTES and monotonic() < stop_s:
            message = fetched[0]
            offset = message.offset() or 0
            if start := reading.lost_to_retention(self._consumer, place, partition.read, offset):
                self._note(partition, self._router.gap(topic, number, partition.read, start))
            partition.read = offset
            if not message.error():  # else it marks the partition's end
                origin = Origin(topic=topic, partition=number, offset=offset)
                headers, (_, timestamp_ms) = reading.headers_of(message), message.timestamp()
                try:
                    targets = route(origin, message.key(), message.value(), headers, timestamp_ms)
                except Held as held:
                    if alert := self._router.alert(held, origin):
                        self._note(partition, alert)
                    return held
                for routed in _for_transactions(offset, targets):
                    partition.routed.append(routed)
                    self._waiting_bytes += routed.size
                partition.read += 1
            fetched.popleft()
        return None

    def _note(self, partition: _Partition, event: Event) -> None:
        partition.routed.append(_Routed(partition.read, [self._router.notice(event)], [event]))

    def _pause(self, partition: _Partition, paused: bool) -> None:
        if paused == partition.paused or partition.fetched_to is None:  # without it, there is nowhere to resume
            return
        partition.paused, at = paused, TopicPartition(*partition.place, partition.fetched_to)
        if paused:
            self._consumer.pause([at])
        else:
            self._consumer.seek(at)  # pausing threw away what the client had fetched ahead
            self._consumer.resume([at])

    def _commit(self) -> CommitResult | None:
        """After an abort fewer of the same records go again, unless their partition is gone by then."""
        counts = self._next_transaction()
        batch = [routed for partition, count in counts for routed in partition.routed[:count]]
        if not counts or not (batch or monotonic() - self._committed_at > _IDLE_COMMIT_S):
            return None
        records = [record for routed in batch for record in routed.records]
        offsets = [TopicPartition(*partition.place, partition.offset_after(count)) for partition, count in counts]
        size, started_s = sum(routed.size for routed in batch), monotonic()
        result = self._transactions.commit(records, offsets, self._member.generation)
        self._failed = result is not CommitResult.COMMITTED
        if self._failed:
            self._limit.failed(size)
            self._resending = True
            return result
        self._committed_at = monotonic()
        self._limit.committed(size, self._committed_at - started_s)
        for observer in self.observers:
            observer([audit for routed in batch for audit in routed.audits])
        for partition, count in counts:
            partition.committed = partition.offset_after(count)
            del partition.routed[:count]
            self._partitions[partition.place] = self._partitions.pop(partition.place)  # those left out go first next
        is_behind = len(batch) >= _BATCH_RECORDS // 2 or any(p.routed or p.fetched for p in self._partitions.values())
        self._next_fetch_s = 0.0 if is_behind else self.ticked_s + commit_gap_s(len(records), _MOST_GAP_S)
        return result

    def _next_transaction(self) -> list[tuple[_Partition, int]]:
        """The partitions whose offsets it moves, each with how much of `routed` it takes."""
        moved = [each for each in self._partitions.values() if each.read > max(0, each.committed) or each.routed]
        counts = counts_that_fit([[routed.size for routed in each.routed] for each in moved], self._limit.bytes)
        return [(each, count) for each, count in zip(moved, counts, strict=True) if count or not each.routed]
