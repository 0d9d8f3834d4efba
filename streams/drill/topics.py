"""The drill's own Kafka clients: a producer of failures, a `read_committed` reader, and the offset tool."""

import logging
from collections.abc import Iterable
from contextlib import closing

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupState,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

from streams.drill import decoding
from streams.drill.evidence import Evidence, Input, Origin
from streams.drill.fleet import PARTITIONS
from streams.drill.load import TERMS

_ASK_S = 5
_READS = {"classifier": ["failures"], "worker": ["control", *TERMS.tiers_ms]}

# Brokers go away on purpose, and every client would say so.
_QUIET = logging.getLogger(__name__)
_QUIET.disabled = True


class Topics:
    """Methods that ask the cluster raise KafkaException while it cannot answer."""

    def __init__(self, bootstrap: str, prefix: str, evidence: Evidence) -> None:
        self.sent = 0
        self._prefix, self._evidence = prefix, evidence
        self._outcomes = {
            "success": evidence.successes,
            "dlq": evidence.dead_letters,
            "timeout-evidence": evidence.timeouts,
            "audit": evidence.audits,
        }
        self._client = client = {"bootstrap.servers": bootstrap, "logger": _QUIET, "reconnect.backoff.max.ms": 1000}
        self._admin = AdminClient(client)  # type: ignore[arg-type]  # it takes a logger too
        self._producer = Producer(client | {"enable.idempotence": True, "linger.ms": 50})
        reader = {
            "group.id": f"{prefix}drill",
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "fetch.min.bytes": 100_000,
            "fetch.wait.max.ms": 300,
        }
        self._consumer = Consumer(client | reader)
        self._positions = {(prefix + t, n): 0 for t in ("failures", *self._outcomes) for n in range(PARTITIONS)}
        self._consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in self._positions])

    def close(self) -> None:
        self._producer.purge()
        self._consumer.close()

    def send(self, values: Iterable[bytes | None]) -> None:
        for value in values:
            self.sent += 1
            self._producer.produce(f"{self._prefix}failures", value, partition=self.sent % PARTITIONS)

    def read(self, wait_s: float) -> None:
        """Add what has been committed to the evidence."""
        self._producer.poll(0)
        for message in self._consumer.consume(2000, wait_s):
            topic, partition, offset = message.topic() or "", message.partition() or 0, message.offset() or 0
            if error := message.error():
                if error.code() == KafkaError._PARTITION_EOF:
                    self._positions[topic, partition] = offset
                continue
            self._positions[topic, partition] = offset + 1
            if (name := topic.removeprefix(self._prefix)) == "failures":
                self._evidence.inputs.append(Input(Origin(partition, offset), decoding.event(message.value())))
            else:
                self._outcomes[name].append(decoding.outcome(name, partition, message.value() or b""))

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
        with self._outsider("classifier") as consumer:
            return sum(max(0, each.offset) for each in self._committed("classifier", consumer)) >= self.sent

    def is_shared_out(self, group: str, members: int) -> bool:
        [future] = self._admin.describe_consumer_groups([self._prefix + group], request_timeout=_ASK_S).values()
        found = future.result()
        shares = [len(member.assignment.topic_partitions) for member in found.members]
        return found.state == ConsumerGroupState.STABLE and shares == [PARTITIONS // members] * members

    def rewind(self, group: str, records: int) -> None:
        """Move a group's offsets back, as Kafka's own tool does. Kafka refuses while the group has a member."""
        with self._outsider(group) as consumer:
            back = [
                TopicPartition(at.topic, at.partition, max(0, at.offset - records))
                for at in self._committed(group, consumer)
            ]
            _require_sound(consumer.commit(offsets=back, asynchronous=False))

    def _outsider(self, group: str) -> closing[Consumer]:
        """A consumer that never joins. The admin client's calls for offsets crash when the coordinator has moved."""
        fixed = {"group.id": self._prefix + group, "enable.auto.commit": False, "session.timeout.ms": _ASK_S * 1000}
        return closing(Consumer(self._client | fixed))

    def _committed(self, group: str, consumer: Consumer) -> list[TopicPartition]:
        places = [TopicPartition(self._prefix + topic, n) for topic in _READS[group] for n in range(PARTITIONS)]
        return _require_sound(consumer.committed(places, _ASK_S))


def _require_sound(offsets: list[TopicPartition]) -> list[TopicPartition]:
    if error := next((each.error for each in offsets if each.error), None):
        raise KafkaException(error)
    return offsets
