"""Reading the outcome topics into the ledger. Any number may run at once: a batch starts at the stored position."""

from confluent_kafka.admin import AdminClient
from sqlalchemy import Connection

from streams.clock import now_ms
from streams.core.events import OUTCOMES
from streams.kafka import reading
from streams.kafka.follower import Follower
from streams.kafka.reading import Place
from streams.ledger import accounts
from streams.ledger.database import Database
from streams.ledger.projecting import binding
from streams.ledger.projecting.arrivals import Arrival, arrival_of
from streams.ledger.projecting.binding import Position
from streams.ledger.projecting.projection import project
from streams.ledger.tables import pipeline

_BATCH_RECORDS, _BATCH_BYTES = 30_000, 32_000_000
_NEWS_OF_A_NEW_LEDGER_MS = 3_600_000  # it cannot know what another has told the webhook

_Record = tuple[Place, int, Arrival]  # with its offset


class Projector:
    """For one thread. It makes no consumer until there is something to read."""

    def __init__(self, database: Database, admin: AdminClient, *, afresh: bool = False) -> None:
        self._database, self._admin = database, admin
        self._follower = Follower(database.settings, OUTCOMES)
        self._generation = ""
        self._bind(afresh)

    @property
    def behind(self) -> int:
        """Offsets up to where the topics ended at the last `refresh_ends`."""
        return self._follower.behind

    def refresh_ends(self) -> None:
        """Ask where the topics end now."""
        self._bind(afresh=False)

    def step(self, timeout_s: float) -> None:
        """Project what has arrived, or arrives within the timeout, in one transaction."""
        records, reached = self._fetch(timeout_s)
        if reached is None or not self._apply(records, reached):
            self.close()
            self.refresh_ends()
        else:
            self._follower.positions |= reached
            self._follower.check_progress(has_moved=bool(reached))
        self._mark_current()

    def close(self) -> None:
        self._follower.close()

    def _bind(self, afresh: bool) -> None:
        self._ends_read_ms: int | None = now_ms()
        position, topics = binding.bind(self._database, self._admin, afresh=afresh)
        if position.generation != self._generation:
            self.close()
        if not self._follower.is_reading:
            self._follower.positions = dict(position.offsets)
        self._generation = position.generation
        self._follower.set_ends(topics.ends)
        self._mark_current()

    def _mark_current(self) -> None:
        if self._ends_read_ms and not self.behind:
            with self._database.write() as connection:
                ours = pipeline.c.generation == self._generation
                connection.execute(pipeline.update().where(ours).values(current_ms=self._ends_read_ms))
            self._ends_read_ms = None

    def _fetch(self, timeout_s: float) -> tuple[list[_Record], dict[Place, int] | None]:
        """The records, and the positions that have moved; none if retention has deleted what was to come next."""
        consumer, before, decode = self._follower.consumer(), self._follower.positions, self._follower.decode
        records: list[_Record] = []
        reached, count, size = dict(before), 0, 0
        while count < _BATCH_RECORDS and size < _BATCH_BYTES:
            fetched = reading.fetch(consumer, timeout_s if reached == before else 0)
            if not fetched:
                break
            count += len(fetched)
            for message in fetched:
                place, offset, error = reading.place_of(message), message.offset() or 0, message.error()
                after = reading.position_after(message) if error else offset + 1
                if after is None or after <= (expected := reached[place]):
                    continue
                if offset > expected and reading.lost_to_retention(consumer, place, expected, offset):
                    return [], None
                reached[place] = after
                if not error:
                    size += len(value := message.value() or b"")
                    if arrival := decode(arrival_of, place, offset, value):
                        records.append((place, offset, arrival))
        return records, {place: offset for place, offset in reached.items() if offset != before[place]}

    def _apply(self, records: list[_Record], reached: dict[Place, int]) -> bool:
        """False if the ledger has been rebuilt meanwhile."""
        if not reached:
            return True
        with self._database.write() as connection:
            stored = binding.position_of(connection)
            if stored is None or stored.generation != self._generation:
                return False
            if stored.offsets != self._follower.positions:  # another projector has been at work
                records = [record for record in records if record[1] >= stored.offsets[record[0]]]
            if records:
                self._project(connection, stored, records)
            moved = {place: offset for place, offset in reached.items() if offset > stored.offsets[place]}
            binding.save_offsets(connection, stored, moved)
        return True

    def _project(self, connection: Connection, stored: Position, new: list[_Record]) -> None:
        marks = accounts.marks(connection, {place: stored.ids[place[0]] for place in stored.offsets})
        before_seed, read_before, history = set(), set(), set()
        history_ends_ms = now_ms() - _NEWS_OF_A_NEW_LEDGER_MS
        for place, offset, arrival in new:
            if (mark := marks.get(place)) and mark.covers(offset, arrival.at_ms):
                read_before.add(arrival.event_id)
            if offset < stored.seeded[place]:
                before_seed.add(arrival.event_id)
                if mark is None and arrival.at_ms < history_ends_ms:
                    history.add(arrival.event_id)
        arrivals = [arrival for _, _, arrival in new]
        project(connection, self._database.settings, arrivals, before_seed, read_before, read_before | history)
