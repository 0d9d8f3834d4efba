"""Bringing the local store up to the end of the changelog. Runs in a thread of its own."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import closing

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.errors import RetranslateError
from streams.kafka import clients, reading
from streams.kafka.lost_brokers import WatchedConsumer
from streams.kafka.topology import CHANGELOG, CONTROL, Topology
from streams.logs import log
from streams.worker.store import FORMAT, Position, Store

_ASK_S = 2.0  # short, so that a partition which is revoked meanwhile is given up soon


class Restorer:
    def __init__(self, settings: Settings, topology: Topology, admin: AdminClient, store: Store) -> None:
        self._settings, self._topology, self._admin, self._store = settings, topology, admin, store
        self._topic = settings.topics.name(CHANGELOG)

    def restore(
        self, partitions: Collection[int], is_wanted: Callable[[int], bool], done: Callable[[int], None]
    ) -> None:
        """Restore each partition while it is wanted, and call `done` for it as soon as it is whole."""
        while partitions:
            with closing(clients.consumer(self._settings, "worker")) as consumer:
                partitions = self._restore(consumer, partitions, is_wanted, done)

    def _restore(
        self,
        consumer: WatchedConsumer,
        partitions: Collection[int],
        is_wanted: Callable[[int], bool],
        done: Callable[[int], None],
    ) -> Collection[int]:
        """Returns the partitions that are left for a new consumer, if this one has lost its brokers."""
        while (numbers := list(filter(is_wanted, partitions))) and not consumer.has_lost_brokers(self._topic):
            try:
                ends = self._ends(consumer, numbers)
            except KafkaException as error:
                if clients.is_denied(error.args[0]):
                    raise RetranslateError(f"Cannot restore the table: {clients.sentence(error)}.") from None
                log.debug("restore waits", code=error.args[0].name())
                consumer.poll(0.1)  # its errors show that it is still trying
            else:
                return self._read(consumer, ends, is_wanted, done)
        return numbers

    def _ends(self, consumer: Consumer, numbers: list[int]) -> dict[int, int]:
        # This waits out a transaction of the last owner that has passed the fence. Any later one cannot pass it.
        control = self._settings.topics.name(CONTROL)
        for offset in consumer.committed([TopicPartition(control, number) for number in numbers], _ASK_S):
            if offset.error:
                raise KafkaException(offset.error)
        ends = reading.end_offsets(self._admin, [(self._topic, number) for number in numbers])
        return {number: end for (_, number), end in ends.items()}

    def _start(self, number: int, end: int) -> Position:
        topic_id, position = self._topology.ids[CHANGELOG], self._store.position(number)
        if position is not None:
            if position.format != FORMAT or position.topic_id != topic_id or position.offset > end:
                why = "it is of another topic, cluster or format"
            elif now_ms() - position.current_ms > self._topology.tombstone_life_ms / 2:
                why = "it may have missed deletions"
            else:
                return position
            log.info("the local store is rebuilt", partition=number, why=why)
            self._store.wipe(number)
        return Position(topic_id, 0, now_ms())

    def _read(
        self,
        consumer: WatchedConsumer,
        ends: dict[int, int],
        is_wanted: Callable[[int], bool],
        done: Callable[[int], None],
    ) -> Collection[int]:
        starts = {number: self._start(number, end) for number, end in ends.items()}
        reached = {number: start.offset for number, start in starts.items()}
        counts = dict.fromkeys(starts, 0)
        reading.find_leaders(consumer, [self._topic])
        consumer.assign([TopicPartition(self._topic, n, offset) for n, offset in reached.items()])
        while True:
            for number in [n for n in reached if reached[n] >= ends[n] or not is_wanted(n)]:
                offset = reached.pop(number)
                if offset >= ends[number]:
                    self._store.write([(number, {}, Position(starts[number].topic_id, offset, now_ms()))])
                    log.info("restored", partition=number, start=starts[number].offset, records=counts[number])
                    done(number)
            if not reached or consumer.has_lost_brokers(self._topic):
                return list(reached)
            writes: dict[int, dict[bytes, bytes | None]] = defaultdict(dict)
            for message in reading.fetch(consumer, 0.2, 5000):
                number, position = reading.place_of(message)[1], reading.position_after(message)
                if position is not None and number in reached:
                    reached[number], changes = position, writes[number]
                    if not message.error() and (key := message.key()):
                        changes[key] = message.value()
                        counts[number] += 1
            self._store.write(
                (n, changes, Position(starts[n].topic_id, reached[n], starts[n].current_ms))
                for n, changes in writes.items()
            )
