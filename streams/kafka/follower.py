"""Following the outcome topics from positions that a database keeps, as the ledger and the sink do."""

from collections.abc import Callable, Mapping
from time import monotonic
from typing import TypeVar

from confluent_kafka import Consumer, TopicPartition

from streams.config.settings import Settings
from streams.core.events import Outcome
from streams.errors import RetranslateError
from streams.kafka import clients, reading
from streams.kafka.lost_brokers import WatchedConsumer
from streams.kafka.reading import STALL_S, Place
from streams.logs import log
from streams.wire.avro import UnknownSchema

T = TypeVar("T")


class Follower:
    """For one thread. It makes no consumer until one is asked for."""

    def __init__(self, settings: Settings, topics: tuple[Outcome, ...]) -> None:
        self.topics = {settings.topics.name(topic): topic for topic in topics}  # by their full names
        self.positions: dict[Place, int] = {}  # where a new consumer starts
        self._settings = settings
        self._consumer: WatchedConsumer | None = None
        self.set_ends({})

    @property
    def is_reading(self) -> bool:
        return self._consumer is not None

    @property
    def behind(self) -> int:
        """Offsets up to the ends that were set last."""
        return sum(max(0, end - self.positions[place]) for place, end in self._ends.items())

    def set_ends(self, ends: Mapping[Place, int]) -> None:
        self._ends, self._progressed_s = ends, monotonic()

    def consumer(self) -> Consumer:
        """Ask anew for each batch, once `positions` is past all that the last one gave."""
        if self._consumer is None or self._consumer.has_lost_brokers(min(self.topics)):
            self.close()
            self._consumer = clients.consumer(self._settings, "reader")
            reading.find_leaders(self._consumer, self.topics)
            self._consumer.assign([TopicPartition(*place, offset) for place, offset in self.positions.items()])
        return self._consumer

    def check_progress(self, *, has_moved: bool) -> None:
        if has_moved:
            self._progressed_s = monotonic()
        elif self.behind and monotonic() - self._progressed_s > STALL_S:
            raise RetranslateError(f"Kafka sent no outcomes for {STALL_S:.0f} s, though it has some.")

    def decode(self, read: Callable[[Outcome, bytes], T], place: Place, offset: int, value: bytes) -> T | None:
        """None for a stray record, since anyone may have written to the topic."""
        topic, partition = place
        try:
            return read(self.topics[topic], value)
        except UnknownSchema:
            where = f"Offset {offset} of {topic} partition {partition}"
            raise RetranslateError(f"{where} is from a newer retranslate: upgrade this one.") from None
        except (ValueError, TypeError, RecursionError):
            log.warning("skipped a record that is no outcome", topic=topic, partition=partition, offset=offset)
            return None

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close()
            self._consumer = None
