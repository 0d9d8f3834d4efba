"""The Kafka clients with which the demo and the drill feed a pipeline and watch it from outside."""

import logging
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupState,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

from streams.errors import RetranslateError
from streams.kafka import offsets

_ASK_S = 5
_FLUSH_S = 30

# Brokers go away on purpose, and every client would say so.
_QUIET = logging.getLogger(__name__)
_QUIET.disabled = True


class Received(NamedTuple):
    topic: str
    partition: int
    offset: int
    value: bytes


class Topics:
    """Topics and groups are named without the prefix. Methods that ask the cluster may raise KafkaException."""

    def __init__(
        self, bootstrap: str, prefix: str, partitions: int, watched: Iterable[str], fetch: Mapping[str, int]
    ) -> None:
        """`watched` are the topics that `read` follows from their beginning, with the `fetch.*` settings given."""
        self.sent = 0
        self._prefix, self._partitions, self._sending = prefix, partitions, threading.Lock()
        self._client = client = {"bootstrap.servers": bootstrap, "logger": _QUIET, "reconnect.backoff.max.ms": 1000}
        self._admin = AdminClient(client)  # type: ignore[arg-type]  # it takes a logger too
        self._producer = Producer(client | {"enable.idempotence": True, "linger.ms": 50})
        reader = {
            "group.id": f"{prefix}watcher",
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
        }
        self._consumer = Consumer({**client, **reader, **fetch})
        self._positions = dict.fromkeys(self._places(watched), 0)
        self._consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in self._positions])

    def close(self) -> None:
        self._producer.purge()
        self._consumer.close()

    def send(self, values: Iterable[bytes | None]) -> None:
        """To each partition of `failures` in turn, without waiting for Kafka. Any thread may call it."""
        with self._sending:
            for value in values:
                self.sent += 1
                self._producer.produce(f"{self._prefix}failures", value, partition=self.sent % self._partitions)

    def send_and_confirm(self, records: Sequence[tuple[str, bytes | None]]) -> list[tuple[int, int]]:
        """Send keys and values to `failures`, and return the partition and the offset of each."""
        places: dict[int, tuple[int, int]] = {}

        def note(number: int, error: KafkaError | None, message: Message) -> None:
            if error is None:
                places[number] = message.partition() or 0, message.offset() or 0

        with self._sending:
            for number, (key, value) in enumerate(records):
                self.sent += 1
                self._producer.produce(f"{self._prefix}failures", value, key, on_delivery=partial(note, number))
        self._producer.flush(_FLUSH_S)
        if len(places) != len(records):
            raise RetranslateError(f"Kafka took only {len(places)} of {len(records)} records.")
        return [places[number] for number in range(len(records))]

    def read(self, wait_s: float) -> Iterator[Received]:
        """What has been committed to the watched topics since the last call."""
        self._producer.poll(0)
        for message in self._consumer.consume(2000, wait_s):
            topic, partition, offset = message.topic() or "", message.partition() or 0, message.offset() or 0
            if not (error := message.error()):
                self._positions[topic, partition] = offset + 1
                yield Received(topic.removeprefix(self._prefix), partition, offset, message.value() or b"")
            elif error.code() == KafkaError._PARTITION_EOF:
                self._positions[topic, partition] = offset

    def ends(self) -> dict[tuple[str, int], int]:
        """Past open transactions too, so that a reader who gets there has seen how they ended."""
        asked = {TopicPartition(*place): OffsetSpec.latest() for place in self._positions}  # type: ignore[no-untyped-call]
        found = self._admin.list_offsets(asked, isolation_level=IsolationLevel.READ_UNCOMMITTED, request_timeout=_ASK_S)
        ends = {(place.topic, place.partition): future.result().offset for place, future in found.items()}
        if min(ends.values()) < 0:  # all that librdkafka says of a leader that did not answer
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        return ends

    def has_read(self, ends: dict[tuple[str, int], int]) -> bool:
        return all(self._positions[place] >= end for place, end in ends.items())

    def is_classified(self) -> bool:
        """Whether the classifier has committed every record that was sent. No transaction writes to `failures`."""
        with self._outside("classifier") as consumer:
            return sum(offsets.committed(consumer, self._places(["failures"]), _ASK_S).values()) >= self.sent

    def is_shared_out(self, group: str, members: int) -> bool:
        [future] = self._admin.describe_consumer_groups([self._prefix + group], request_timeout=_ASK_S).values()
        found = future.result()
        shares = [len(member.assignment.topic_partitions) for member in found.members]
        return found.state == ConsumerGroupState.STABLE and shares == [self._partitions // members] * members

    def rewind(self, group: str, topics: Iterable[str], records: int | None = None) -> bool:
        """Move a group back by this many offsets of each partition, or else to 0. False while it has a member."""
        with self._outside(group) as consumer:
            now = offsets.committed(consumer, self._places(topics), _ASK_S)
            back = {place: 0 if records is None else max(0, offset - records) for place, offset in now.items()}
            return offsets.reset(consumer, back)

    def _outside(self, group: str) -> closing[Consumer]:
        """A consumer that has the group's id and never joins it."""
        fixed = {"group.id": self._prefix + group, "enable.auto.commit": False, "session.timeout.ms": _ASK_S * 1000}
        return closing(Consumer(self._client | fixed))

    def _places(self, topics: Iterable[str]) -> list[tuple[str, int]]:
        return [(self._prefix + topic, number) for topic in topics for number in range(self._partitions)]
