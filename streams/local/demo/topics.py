"""The demo's own Kafka clients: a producer of failures, a reader of outcomes, and the reset of offsets."""

from collections.abc import Sequence

from confluent_kafka import (
    OFFSET_BEGINNING,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from streams.config.settings import Settings
from streams.core.events import OUTCOMES
from streams.errors import RetranslateError
from streams.kafka import clients, reading
from streams.kafka.setup import create_missing
from streams.local.demo.accounts import Pass, Place
from streams.local.demo.batch import Record
from streams.wire.outcomes import decode


class Topics:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin = clients.admin(settings)
        create_missing(settings, self._admin)
        self._failures = settings.topics.name("failures")
        self._outcomes = {settings.topics.name(topic): topic for topic in OUTCOMES}
        self._positions = {place: 0 for topic in self._outcomes for place in reading.partitions_of(self._admin, topic)}
        self._consumer = clients.consumer(settings, "demo")
        self._consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in self._positions])

    def close(self) -> None:
        self._consumer.close()

    def send(self, records: Sequence[Record]) -> dict[Place, Record]:
        sent: dict[Place, Record] = {}
        producer = clients.producer(self._settings)
        for record in records:

            def note(error: KafkaError | None, message: Message, record: Record = record) -> None:
                if error is None:
                    sent[message.partition() or 0, message.offset() or 0] = record

            producer.produce(self._failures, record.value, record.key, on_delivery=note)
        producer.flush(30)
        if len(sent) != len(records):
            raise RetranslateError(f"Kafka took only {len(sent)} of the demo's {len(records)} records.")
        return sent

    def read_into(self, current: Pass) -> None:
        """Add the outcomes that have been committed since the last call. Waits a moment if there are none."""
        for message in reading.fetch(self._consumer, 0.05):
            if (position := reading.position_after(message)) is None:
                continue
            place = reading.place_of(message)
            self._positions[place] = position
            if not message.error():
                topic = self._outcomes[place[0]]
                current.outcomes[topic].append(decode(topic, message.value() or b""))

    def all_read(self) -> bool:
        ends = reading.end_offsets(self._admin, self._positions)
        return all(self._positions[place] >= end for place, end in ends.items())

    def rewind_classifier(self) -> bool:
        """False while the group still has a member, since Kafka refuses then."""
        starts = reading.start_offsets(self._admin, reading.partitions_of(self._admin, self._failures))
        offsets = [TopicPartition(*place, start) for place, start in starts.items()]
        request = ConsumerGroupTopicPartitions(self._settings.topics.name("classifier"), offsets)
        [future] = self._admin.alter_consumer_group_offsets([request]).values()
        try:
            return not any(each.error for each in future.result().topic_partitions)
        except KafkaException as error:
            if error.args[0].code() == KafkaError.UNKNOWN_MEMBER_ID:
                return False
            raise
