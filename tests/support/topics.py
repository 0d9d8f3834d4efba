"""Reads topics as a careful consumer would, with none of the product's code, so that it can catch the product out."""

import functools
import io
import json
import time
from collections import defaultdict
from pathlib import Path

import fastavro
from confluent_kafka import Consumer, IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec

SCHEMAS = Path(__file__).parents[2] / "schemas"

# Quick to come back after a test has restarted the broker, and silent while it is away.
CLIENT = {"reconnect.backoff.max.ms": 200, "retry.backoff.ms": 20, "retry.backoff.max.ms": 200, "log_level": 0}


class Reader:
    """One `read_committed` consumer, which keeps what it has read and fetches only what is new."""

    def __init__(self, client, admin):
        self._admin = admin
        self._consumer = Consumer(
            {
                **client,
                "group.id": "test-reader",
                "enable.auto.commit": False,
                "isolation.level": "read_committed",
                "auto.offset.reset": "earliest",
                "fetch.wait.max.ms": 50,
                "fetch.queue.backoff.ms": 10,
                "fetch.error.backoff.ms": 50,
            }
        )
        self._partitions = {}
        self._records = defaultdict(list)

    def records(self, topic, timeout_s=30):
        """Every record whose transaction had committed when this was called."""
        deadline = time.monotonic() + timeout_s
        while True:
            try:
                self._catch_up(topic, deadline)
                return list(self._records[topic])
            except KafkaException:  # the leader is not known yet, after a creation or a restart
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def close(self):
        self._consumer.close()

    def _catch_up(self, topic, deadline):
        if topic not in self._partitions:
            # Asked of the consumer, whose first fetch would otherwise wait out a 1 s timer.
            metadata = self._consumer.list_topics(topic, timeout=10).topics[topic]
            if metadata.error:
                raise KafkaException(metadata.error)
            # OFFSET_BEGINNING would wait out a timer. If 0 has been deleted, the consumer resets to the earliest.
            self._partitions[topic] = [TopicPartition(topic, n, 0) for n in metadata.partitions]
            self._consumer.incremental_assign(self._partitions[topic])
        ends = self._offsets(topic, OffsetSpec.latest())
        # Transaction markers use up offsets, so only the position tells that the end was reached.
        if behind := self._behind(topic, ends):
            starts = self._offsets(topic, OffsetSpec.earliest())
            ends = {n: ends[n] for n in behind if starts[n] < ends[n]}
        while self._behind(topic, ends):
            assert time.monotonic() < deadline, f"Could not read {topic} up to {ends}"
            message = self._consumer.poll(0.01)
            if message is not None and not message.error():
                self._records[message.topic()].append(message)

    def _behind(self, topic, ends):
        positions = self._consumer.position(self._partitions[topic])
        return [each.partition for each in positions if max(each.offset, 0) < ends.get(each.partition, 0)]

    def _offsets(self, topic, spec):
        asked = {TopicPartition(topic, each.partition): spec for each in self._partitions[topic]}
        answers = self._admin.list_offsets(asked, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=10)
        return {each.partition: answer.result().offset for each, answer in answers.items()}


def decode(value):
    """JSON, or Avro in the single-object encoding of a published schema."""
    if value[:2] == b"\xc3\x01":
        return fastavro.schemaless_reader(io.BytesIO(value[10:]), _schemas()[value[2:10].hex()])
    return json.loads(value)


@functools.cache
def _schemas():
    parsed = [fastavro.parse_schema(json.loads(path.read_text())) for path in SCHEMAS.rglob("*.avsc")]
    return {
        fastavro.schema.fingerprint(fastavro.schema.to_parsing_canonical_form(schema), "CRC-64-AVRO"): schema
        for schema in parsed
    }
