"""Reading the outcome topics from the positions that the database has."""

from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, Message, TopicCollection
from confluent_kafka.admin import AdminClient, OffsetSpec
from msgspec import Struct

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.errors import RetranslateError
from streams.kafka import clients, reading, rights
from streams.kafka.follower import Follower
from streams.kafka.reading import Place
from streams.kafka.topology import require_ids
from streams.sink.arrivals import TOPICS, Arrival, arrival_of
from streams.sink.store import Partition, Store

_BATCH_BYTES = 8_000_000


class Record(Struct, frozen=True, gc=False):
    partition: Partition
    next_offset: int
    arrival: Arrival | None  # none if it only moves the position
    read_from: int = 0  # the reader's position before it
    is_lost: bool = False  # retention has deleted the offsets between the two


class Reader:
    """For one thread. Any number may read at once, since `unread` leaves out what another has done."""

    def __init__(self, settings: Settings, admin: AdminClient) -> None:
        self._admin, self._follower = admin, Follower(settings, TOPICS)
        self._ids = self._describe()
        self._starts = reading.start_offsets(admin, self._ids)
        self.ask_ends()

    @property
    def behind(self) -> int:
        """Offsets up to where the topics ended at `ends_ms`."""
        return self._follower.behind

    def start(self, store: Store) -> None:
        """A partition that is new to the sink is read from its first record."""
        stored = store.positions()
        for place, partition in self._ids.items():
            if partition not in stored:
                store.add_position(partition, place[0], self._starts[place])
            self._follower.positions[place] = stored.get(partition, self._starts[place])

    def topics_have_changed(self) -> bool:
        """Whether they have been re-created, or have more partitions. That takes a new reader."""
        return self._describe() != self._ids

    def ask_ends(self) -> None:
        asked_ms, latest = now_ms(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
        self._follower.set_ends(reading.offsets(self._admin, self._ids, latest, IsolationLevel.READ_COMMITTED))
        self.ends_ms = asked_ms

    def fetch(self, timeout_s: float, most: int) -> list[Record]:
        """What has arrived, or arrives within the timeout, with up to `most` arrivals."""
        consumer, records = self._follower.consumer(), list[Record]()
        size = arrivals = 0
        while arrivals < most and size < _BATCH_BYTES:
            if not (messages := reading.fetch(consumer, 0 if records else timeout_s, min(most - arrivals, 200))):
                break
            for message in messages:
                new = self._records(consumer, message)
                records += new
                arrivals += sum(record.arrival is not None for record in new)
                size += len(message)
        self._follower.check_progress(has_moved=bool(records))
        return records

    def close(self) -> None:
        self._follower.close()

    def _describe(self) -> dict[Place, Partition]:
        names = TopicCollection([*self._follower.topics])
        asked = self._admin.describe_topics(names, request_timeout=clients.REQUEST_TIMEOUT_S)
        topics = {}
        for name, future in asked.items():
            try:
                topics[name] = future.result()
            except KafkaException as error:
                if clients.is_denied(error.args[0]):
                    raise rights.denial(error.args[0], "Read", name) from None
                if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise RetranslateError(f"The topic {name} is missing: run `retranslate setup`.") from None
                raise
        ids = {name: str(topic.topic_id) for name, topic in topics.items()}
        require_ids(ids)
        return {(name, each.id): (ids[name], each.id) for name, topic in topics.items() for each in topic.partitions}

    def _records(self, consumer: Consumer, message: Message) -> list[Record]:
        follower, offset = self._follower, message.offset() or 0
        place, after = reading.place_of(message), reading.position_after(message)
        if after is None or after <= (expected := follower.positions[place]):
            return []
        follower.positions[place], partition = after, self._ids[place]
        arrival = None if message.error() else follower.decode(arrival_of, place, offset, message.value() or b"")
        record = Record(partition, after, arrival, expected)
        if start := reading.lost_to_retention(consumer, place, expected, offset):
            return [Record(partition, start, None, expected, is_lost=True), record]
        return [record]


def unread(store: Store, records: list[Record]) -> tuple[list[Arrival], int]:
    """Moves the stored positions past the records. Returns what is new in them, and how many offsets were lost."""
    stored, moved = store.positions(), dict[Partition, int]()
    arrivals, lost = [], 0
    for record in records:
        position = moved.get(record.partition, stored.get(record.partition, -1))
        if position < record.read_from:  # as when a backup has been restored
            raise RetranslateError("The positions in the database have gone back, so reading starts again from them.")
        if record.next_offset > position:
            moved[record.partition] = record.next_offset
            if record.arrival:
                arrivals.append(record.arrival)
            if record.is_lost:
                lost += record.next_offset - position
    store.move(moved)
    return arrivals, lost
