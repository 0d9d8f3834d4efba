"""What the pipeline knows of each job, read from Kafka alone: the table, and the records on their way into it."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from confluent_kafka.admin import AdminClient, OffsetSpec

from streams.config.settings import Settings
from streams.core import events
from streams.core.job import Command, Job, Retry, Verdict
from streams.core.row import Row
from streams.core.table import INPUTS, JOB, PROVIDER, ROW
from streams.errors import RetranslateError
from streams.kafka import clients, reading, topology
from streams.kafka.changelog import Change, Changelog
from streams.kafka.groups import GroupWatcher
from streams.kafka.reading import Place
from streams.kafka.topology import CONTROL, topic_ids
from streams.operations.scratch import scratch
from streams.wire import internal
from streams.wire.avro import UnknownSchema, schema


def refuse_while_running(settings: Settings, admin: AdminClient, role: str) -> None:
    with closing(GroupWatcher(settings, admin)) as groups:
        if groups.running(role):
            raise RetranslateError(
                f"A {role} is running in the group {settings.topics.name(role)}: stop every `retranslate run` that has "
                f"the {role} role, then try again. "
                f"One that was killed leaves the group within {clients.session_timeout_s(settings):g} s."
            )


class FailureOffsets:
    """The offsets of `failures` at one moment."""

    def __init__(self, settings: Settings, admin: AdminClient) -> None:
        self._admin = admin
        self.places = reading.partitions_of(admin, settings.topics.name("failures"))
        self.classified = topology.group_offsets(settings, "classifier", self.places)
        self.starts = reading.start_offsets(admin, self.places)
        self.ends = reading.end_offsets(admin, self.places)

    def gaps(self) -> list[str]:
        """What retention has deleted ahead of the classifier, which will audit it when it gets there."""
        return [
            events.gap(*place, read, start, 0).detail or ""
            for place, start in self.starts.items()
            if 0 < (read := self.classified[place]) < start
        ]

    def since(self, time_ms: int | None) -> dict[Place, int]:
        if time_ms is None:
            return self.starts
        spec = OffsetSpec.for_timestamp(max(0, time_ms))
        found = reading.offsets(self._admin, self.places, spec)
        return {place: self.ends[place] if offset < 0 else offset for place, offset in found.items()}


class TableView:
    """The latest value of each changelog key that starts with one of `prefixes`. Empty until `load`."""

    def __init__(self, *prefixes: bytes) -> None:
        self._prefixes = prefixes
        self._db = scratch("CREATE TABLE entries (key BLOB PRIMARY KEY, value BLOB, part INT, moved INT)")
        self._applied: dict[int, dict[str, int]] = {}  # by partition, then by the input's topic id
        self.ends: dict[Place, int] = {}

    def load(self, settings: Settings, admin: AdminClient) -> None:
        changelog = Changelog(settings, admin)
        self.ends = changelog.ends
        changes = changelog.changes(INPUTS, *self._prefixes)
        self._db.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", self._entries_of(changes))

    def row(self, job_key: str) -> Row | None:
        value, _ = self.get(ROW + job_key.encode())
        return internal.decode_row(value) if value else None

    def job(self, job_key: str) -> Job | None:
        value, _ = self.get(JOB + job_key.encode())
        return internal.decode_job(value) if value else None

    def put_row(self, job_key: str, row: Row) -> None:
        """Changes this copy alone."""
        entry = ROW + job_key.encode(), internal.encode_row(row)
        self._db.execute("REPLACE INTO entries VALUES (?, ?, NULL, 0)", entry)

    def get(self, key: bytes) -> tuple[bytes | None, bool]:
        """The value, and whether `table import` wrote it."""
        found = self._db.execute("SELECT value, moved FROM entries WHERE key = ?", (key,)).fetchone()
        return (found[0], bool(found[1])) if found else (None, False)

    def entries(self, prefix: bytes) -> Iterator[tuple[bytes, bytes, int]]:
        """Key, value and partition. A provider's key ends in a slash and its partition."""
        query = "SELECT key, value, part FROM entries WHERE key BETWEEN ? AND ? AND value IS NOT NULL"
        return self._db.execute(query, (prefix, prefix + b"\xff"))

    def unread(self, settings: Settings, admin: AdminClient) -> Iterator[tuple[str, Retry | Verdict | Command]]:
        """What the tiers and `control` hold past the offsets that this copy has applied, each with its topic.

        Leaves out a worker's own retry records: they only wake a job that the table holds.
        """
        names = [settings.topics.name(topic) for topic in (*settings.retry.tier_names, CONTROL)]
        starts = {
            place: self._applied.get(place[1], {}).get(topic_id, 0)
            for name, topic_id in topic_ids(admin, names).items()
            for place in reading.partitions_of(admin, name)
        }
        for message in reading.read(settings, starts, reading.end_offsets(admin, starts)):
            try:
                record, _ = internal.decode_input(message.value() or b"")
            except UnknownSchema:
                raise
            except ValueError:  # another program's record, which names no job
                continue
            if isinstance(record, Command) or record.job:
                yield reading.place_of(message)[0], record

    def close(self) -> None:
        self._db.close()

    def _entries_of(self, changes: Iterable[Change]) -> Iterator[Change]:
        for change in changes:
            if change.key == INPUTS:
                if change.value:
                    self._applied[change.partition] = schema("inputs").decode(change.value)["offsets"]
            elif change.key.startswith(PROVIDER):  # every partition has its own
                yield change._replace(key=b"%b/%d" % (change.key, change.partition))
            else:
                yield change
