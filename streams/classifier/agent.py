"""The classifier on confluent-kafka: read a batch, route it, commit it in one transaction."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, TopicPartition

from streams.classifier.router import Router
from streams.config.settings import Settings
from streams.core.events import Event
from streams.core.job import Origin
from streams.kafka import clients, reading
from streams.kafka.reading import Place
from streams.kafka.topology import Topology
from streams.kafka.transactions import Record, Result, Transactions
from streams.logs import log
from streams.state import LockedStateDir
from streams.wire.registry import Held

_BATCH_RECORDS = 2000
_IDLE_COMMIT_S = 1.0
_POLL_S = 0.2
_REGISTRY_PATIENCE_S = 0.2  # in one pass of the loop, however many schemas are new


@dataclass(slots=True)
class _Partition:
    place: Place
    committed: int
    read: int  # everything before it is routed
    fetched: deque[Message] = field(default_factory=deque)  # not yet routed
    routed: list[Record] = field(default_factory=list)
    audited: list[Event] = field(default_factory=list)
    paused: bool = False


class Classifier:
    """Stateless. What it has routed and not committed belongs to a partition, and is dropped with it."""

    def __init__(self, settings: Settings, topology: Topology) -> None:
        self.observers: list[Callable[[list[Event]], None]] = []  # get the audit events of each committed batch
        self.ticked_s = monotonic()  # the last pass of the loop
        self.ready = False  # has joined its group; it may have been given no partition
        self._router = Router(settings, topology)
        self._state_dir = LockedStateDir(settings, "classifier")
        self._transactions = Transactions(settings, self._state_dir.transactional_id, min(topology.limits.values()))
        self._settings = settings
        self._consumer = clients.consumer(settings, "classifier")
        self._partitions: dict[Place, _Partition] = {}
        self._committed_at = 0.0
        self._aborted = False  # the last transaction was, so the next must be no larger

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set() and not self._transactions.settle():
            self.ticked_s = monotonic()
        self._subscribe()
        try:
            while not stop.is_set():
                self.ticked_s = monotonic()
                self._take(reading.fetch(self._consumer, _POLL_S, _BATCH_RECORDS))
                result = self._commit()
                self._aborted = result is Result.ABORTED
                if result is Result.UNKNOWN:
                    self._start_over()
            self._committed_at = 0.0
            self._commit()
        finally:
            self.ready = False
            self._consumer.close()
            self._router.close()

    def _subscribe(self) -> None:
        topic = self._settings.topics.name("failures")
        self._consumer.subscribe([topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._revoked)

    def _start_over(self) -> None:
        """Only the group's offsets can tell whether the last transaction went through, so read on from those."""
        self.ready = False
        self._consumer.close()
        self._partitions.clear()
        self._consumer = clients.consumer(self._settings, "classifier")
        self._transactions.settle()
        self._subscribe()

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

    def _take(self, messages: list[Message]) -> None:
        for message in messages:
            partition = self._partitions.get(reading.place_of(message))
            if reading.position_after(message) is not None and partition:
                partition.fetched.append(message)
        deadline = monotonic() + _REGISTRY_PATIENCE_S
        for partition in self._partitions.values():
            if self._aborted:
                self._pause(partition, bool(partition.fetched))  # whose first record then says where to resume
                continue
            while (held := self._route(partition)) and (left_s := deadline - monotonic()) > 0 and held.wait(left_s):
                pass
            self._pause(partition, held is not None)

    def _route(self, partition: _Partition) -> Held | None:
        """Route what was fetched, as far as a record that has to wait for the schema registry."""
        topic, number = place = partition.place
        fetched, route = partition.fetched, self._router.route
        while fetched:
            message = fetched[0]
            offset = message.offset() or 0
            if start := reading.lost_to_retention(self._consumer, place, partition.read, offset):
                self._note(partition, self._router.gap(topic, number, partition.read, start))
            partition.read = offset
            if not message.error():  # else it marks the partition's end
                origin = Origin(topic=topic, partition=number, offset=offset)
                try:
                    decision, records = route(origin, message.key(), message.value(), reading.headers_of(message))
                except Held as held:
                    if alert := self._router.alert(held, origin):
                        self._note(partition, alert)
                    return held
                partition.routed += records
                partition.audited.append(decision.audit)
                partition.read += 1
            fetched.popleft()
        return None

    def _note(self, partition: _Partition, event: Event) -> None:
        partition.routed.append(self._router.notice(event))
        partition.audited.append(event)

    def _pause(self, partition: _Partition, paused: bool) -> None:
        if paused == partition.paused:
            return
        partition.paused, at = paused, TopicPartition(*partition.place, partition.read)
        if paused:
            self._consumer.pause([at])
        else:
            self._consumer.seek(at)  # pausing threw away what the client had fetched ahead
            self._consumer.resume([at])

    def _commit(self) -> Result | None:
        """After an abort the same records go again, unless their partition is gone by then."""
        moved = [each for each in self._partitions.values() if each.read > max(0, each.committed) or each.routed]
        records = [record for each in moved for record in each.routed]
        if not moved or not (records or monotonic() - self._committed_at > _IDLE_COMMIT_S):
            return None
        offsets = [TopicPartition(*each.place, each.read) for each in moved]
        result = self._transactions.commit(records, offsets, self._consumer.consumer_group_metadata())
        if result is Result.COMMITTED:
            for observer in self.observers:
                observer([event for each in moved for event in each.audited])
            for each in moved:
                each.committed, each.routed, each.audited = each.read, [], []
            self._committed_at = monotonic()
        return result
