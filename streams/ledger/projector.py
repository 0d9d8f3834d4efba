"""Reading the outcome topics into the ledger. Any number may run at once: a batch starts at the stored position."""

from time import monotonic

from confluent_kafka import Message, TopicPartition
from confluent_kafka.admin import AdminClient
from sqlalchemy import Connection

from streams.clock import now_ms
from streams.core.events import OUTCOMES
from streams.errors import RetranslateError
from streams.kafka import clients, reading
from streams.kafka.lost_brokers import WatchedConsumer
from streams.kafka.reading import Place
from streams.ledger import accounts, binding
from streams.ledger.binding import Position
from streams.ledger.database import Database
from streams.ledger.projection import project
from streams.ledger.records import Arrival, arrival_of
from streams.ledger.tables import pipeline
from streams.logs import log
from streams.wire.avro import UnknownSchema

_BATCH_RECORDS, _BATCH_BYTES = 10_000, 32_000_000
_STALL_S = 60.0
_NEWS_OF_A_NEW_LEDGER_MS = 3_600_000  # it cannot know what another has told the webhook


class Projector:
    """For one thread. It makes no consumer until there is something to read."""

    def __init__(self, database: Database, admin: AdminClient, *, afresh: bool = False) -> None:
        self._database, self._admin = database, admin
        self._topics = {database.settings.topics.name(topic): topic for topic in OUTCOMES}
        self._consumer: WatchedConsumer | None = None
        self._generation = ""
        self._read: dict[Place, int] = {}
        self._bind(afresh)

    @property
    def behind(self) -> int:
        """Offsets up to where the topics ended at the last `refresh_ends`."""
        return sum(max(0, end - self._read[place]) for place, end in self._ends.items())

    def refresh_ends(self) -> None:
        """Ask where the topics end now."""
        self._bind(afresh=False)

    def step(self, timeout_s: float) -> None:
        """Project what has arrived, or arrives within the timeout, in one transaction."""
        messages, reached = self._fetch(timeout_s)
        if reached is None or not self._apply(messages, reached):
            self.close()
            self.refresh_ends()
        elif reached:
            self._read |= reached
            self._progressed_s = monotonic()
        elif self.behind and monotonic() - self._progressed_s > _STALL_S:
            raise RetranslateError(f"Kafka sent no outcomes for {_STALL_S:.0f} s, though it has some.")
        self._mark_current()

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close()
            self._consumer = None

    def _bind(self, afresh: bool) -> None:
        self._ends_read_ms: int | None = now_ms()
        position, topics = binding.bind(self._database, self._admin, afresh=afresh)
        if position.generation != self._generation:
            self.close()
        if self._consumer is None:
            self._read = dict(position.offsets)
        self._generation, self._ends, self._progressed_s = position.generation, topics.ends, monotonic()
        self._mark_current()

    def _mark_current(self) -> None:
        if self._ends_read_ms and not self.behind:
            with self._database.write() as connection:
                ours = pipeline.c.generation == self._generation
                connection.execute(pipeline.update().where(ours).values(current_ms=self._ends_read_ms))
            self._ends_read_ms = None

    def _fetch(self, timeout_s: float) -> tuple[list[Message], dict[Place, int] | None]:
        """The records, and the positions that have moved; none if retention has deleted what was to come next."""
        if self._consumer is not None and self._consumer.has_lost_brokers(min(self._topics)):
            self.close()
        if self._consumer is None:
            self._consumer = clients.consumer(self._database.settings, "reader")
            reading.find_leaders(self._consumer, (topic for topic, _ in self._read))
            self._consumer.assign([TopicPartition(*place, offset) for place, offset in self._read.items()])
        messages: list[Message] = []
        reached: dict[Place, int] = {}
        size = 0
        while len(messages) < _BATCH_RECORDS and size < _BATCH_BYTES:
            fetched = reading.fetch(self._consumer, 0 if reached else timeout_s)
            if not fetched:
                break
            for message in fetched:
                place, after = reading.place_of(message), reading.position_after(message)
                expected = reached.get(place, self._read[place])
                if after is None or after <= expected:
                    continue
                if reading.lost_to_retention(self._consumer, place, expected, message.offset() or 0):
                    return [], None
                reached[place] = after
                if not message.error():
                    messages.append(message)
                    size += len(message)
        return messages, reached

    def _apply(self, messages: list[Message], reached: dict[Place, int]) -> bool:
        """False if the ledger has been rebuilt meanwhile."""
        if not reached:
            return True
        decoded = [(reading.place_of(m), m.offset() or 0, arrival) for m in messages if (arrival := self._decode(m))]
        with self._database.write() as connection:
            stored = binding.position_of(connection)
            if stored is None or stored.generation != self._generation:
                return False
            if new := [record for record in decoded if record[1] >= stored.offsets[record[0]]]:
                self._project(connection, stored, new)
            moved = {place: offset for place, offset in reached.items() if offset > stored.offsets[place]}
            binding.save_offsets(connection, stored, moved)
        return True

    def _project(self, connection: Connection, stored: Position, new: list[tuple[Place, int, Arrival]]) -> None:
        marks = accounts.marks(connection, {place: stored.ids[place[0]] for place in stored.offsets})
        before_seed, read_before, history = set(), set(), set()
        history_ends_ms = now_ms() - _NEWS_OF_A_NEW_LEDGER_MS
        for place, offset, arrival in new:
            event_id, mark = arrival.event.event_id, marks.get(place)
            if mark and mark.covers(offset, arrival.at_ms):
                read_before.add(event_id)
            if offset < stored.seeded[place]:
                before_seed.add(event_id)
                if mark is None and arrival.at_ms < history_ends_ms:
                    history.add(event_id)
        arrivals = [arrival for _, _, arrival in new]
        project(connection, self._database.settings, arrivals, before_seed, read_before, read_before | history)

    def _decode(self, message: Message) -> Arrival | None:
        topic, partition = reading.place_of(message)
        try:
            return arrival_of(self._topics[topic], message.value() or b"")
        except UnknownSchema:
            where = f"Offset {message.offset()} of {topic} partition {partition}"
            raise RetranslateError(f"{where} is from a newer retranslate: upgrade this one.") from None
        except (ValueError, TypeError, RecursionError):
            log.warning(
                "skipped a record that is no outcome", topic=topic, partition=partition, offset=message.offset()
            )
            return None
