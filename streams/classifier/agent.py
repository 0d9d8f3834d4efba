"""The classifier on confluent-kafka: read a batch, route it, commit it in one transaction."""

import threading
from collections.abc import Callable
from time import monotonic

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, TopicPartition

from streams.classifier.router import Router
from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core import events
from streams.core.events import Event
from streams.core.job import Origin
from streams.kafka import clients, reading
from streams.kafka.reading import Place
from streams.kafka.topology import Topology
from streams.kafka.transactions import Record, Result, Transactions
from streams.monitoring.logs import log
from streams.state import Seat

_BATCH_RECORDS = 2000
_IDLE_COMMIT_S = 1.0


class Classifier:
    """Stateless. What it has routed and not committed belongs to a partition, and is dropped with it."""

    def __init__(self, settings: Settings, topology: Topology) -> None:
        self.observers: list[Callable[[list[Event]], None]] = []  # get the audit events of each committed batch
        self.ticked_s = monotonic()  # the last pass of the loop
        self.ready = False  # has joined its group; it may have been given no partition
        self._router = Router(settings, topology)
        self._seat = Seat(settings, "classifier")
        self._transactions = Transactions(settings, self._seat.transactional_id, min(topology.limits.values()))
        self._settings = settings
        self._consumer = clients.consumer(settings, "classifier")
        self._committed: dict[Place, int] = {}  # of the partitions that are ours
        self._read: dict[Place, int] = {}
        self._routed: dict[Place, list[Record]] = {}
        self._events: dict[Place, list[Event]] = {}
        self._committed_at = 0.0

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set() and not self._transactions.settle():
            self.ticked_s = monotonic()
        self._subscribe()
        try:
            while not stop.is_set():
                self.ticked_s = monotonic()
                self._take(reading.fetch(self._consumer, 0.2, _BATCH_RECORDS))
                if self._commit() is Result.UNKNOWN:
                    self._start_over()
            self._committed_at = 0.0
            self._commit()
        finally:
            self.ready = False
            self._consumer.close()

    def _subscribe(self) -> None:
        topic = self._settings.topics.name("failures")
        self._consumer.subscribe([topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._revoked)

    def _start_over(self) -> None:
        """Only the group's offsets can tell whether the last transaction went through, so read on from those."""
        self.ready = False
        self._consumer.close()
        self._revoked(self._consumer, [TopicPartition(*place) for place in self._committed])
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
            self._committed[place] = self._read[place] = partition.offset if partition.offset >= 0 else OFFSET_BEGINNING
        self.ready = True
        if partitions:
            log.info("classifier assigned", partitions=[partition.partition for partition in partitions])

    def _revoked(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        for partition in partitions:
            for by_place in (self._committed, self._read, self._routed, self._events):
                by_place.pop((partition.topic, partition.partition), None)

    def _take(self, messages: list[Message]) -> None:
        for message in messages:
            place, position = reading.place_of(message), reading.position_after(message)
            if position is None or place not in self._read:
                continue
            routed, offset = self._routed.setdefault(place, []), message.offset() or 0
            audited = self._events.setdefault(place, [])
            if start := reading.lost_to_retention(self._consumer, place, self._read[place], offset):
                gap = events.gap(*place, self._read[place], start, now_ms())
                log.error("records lost to retention", detail=gap[1]["detail"])
                routed.append(self._router.notice(gap))
                audited.append(gap)
            self._read[place] = position
            if not message.error():
                origin = Origin(topic=place[0], partition=place[1], offset=offset)
                decision, records = self._router.route(origin, message.key(), message.value(), _headers(message))
                routed += records
                audited.append(decision.audit)

    def _commit(self) -> Result | None:
        """After an abort the same records go again with the next batch, unless their partition is gone by then."""
        moved = {
            place: position
            for place, position in self._read.items()
            if position > max(0, self._committed[place]) or self._routed.get(place)
        }
        records = [record for routed in self._routed.values() for record in routed]
        if not moved or not (records or monotonic() - self._committed_at > _IDLE_COMMIT_S):
            return None
        offsets = [TopicPartition(*place, position) for place, position in moved.items()]
        result = self._transactions.commit(records, offsets, self._consumer.consumer_group_metadata())
        if result is Result.COMMITTED:
            self._committed |= moved
            self._routed.clear()
            self._committed_at = monotonic()
            for observer in self.observers:
                observer([event for audited in self._events.values() for event in audited])
            self._events.clear()
        return result


def _headers(message: Message) -> list[tuple[str, bytes | None]]:
    try:
        return list(message.headers() or ())  # type: ignore[arg-type]  # what was read is a list of bytes
    except (UnicodeDecodeError, SystemError):  # the client cannot give out headers if one's name is not UTF-8
        return []
