"""Taking from the dedupe table what the outcome topics may no longer say: states, labels, purges and pauses."""

from collections.abc import Iterator

from confluent_kafka.admin import AdminClient
from msgspec.structs import asdict
from sqlalchemy import Connection, select

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.table import JOB, PROVIDER, ROW
from streams.kafka import reading
from streams.kafka.topology import CHANGELOG
from streams.ledger.bulk import chunks, upsert
from streams.ledger.entries import Entries, remove
from streams.ledger.fold import seed
from streams.ledger.records import Entry, ProviderFlag
from streams.ledger.tables import jobs, providers
from streams.wire import internal


class Changelog:
    """The dedupe table's changelog up to its end as of now, as often as it is asked for."""

    def __init__(self, settings: Settings, admin: AdminClient) -> None:
        self._settings = settings
        self._ends = reading.end_offsets(admin, reading.partitions_of(admin, settings.topics.name(CHANGELOG)))

    def records(self, *kinds: bytes) -> Iterator[tuple[bytes, str, bytes | None, int]]:
        """The kind, the name, the value and the partition of each. A later one replaces an earlier of its name."""
        for record in reading.read(self._settings, dict.fromkeys(self._ends, 0), self._ends):
            if (key := record.key() or b"").startswith(kinds):
                yield key[:2], key[2:].decode(), record.value(), record.partition() or 0


def seed_from_table(connection: Connection, settings: Settings, changelog: Changelog) -> None:
    """Only the rows are held in memory. The payloads, which are far larger, are read in a second pass."""
    rows: dict[str, bytes] = {}
    pauses: dict[tuple[str, int], ProviderFlag] = {}
    for kind, name, value, partition in changelog.records(ROW, PROVIDER):
        if kind == ROW and value:
            rows[name] = value
        elif kind == ROW:
            rows.pop(name, None)
        elif value:
            state = internal.decode_provider(value)
            flag = ProviderFlag(provider=name, partition=partition, active=state.paused, detail=state.note or None)
            flag.operator, flag.since_ms = state.operator or None, state.stopped_since_ms
            pauses[name, partition] = flag
    upsert(connection, providers, [asdict(flag) for flag in pauses.values()])

    reported = connection.scalars(select(jobs.c.job_key).where(jobs.c.round > 0))
    remove(connection, [key for key in reported if key not in rows])
    if not rows:
        return
    tiers, now = settings.retry.tier_names, now_ms()
    payloads = ((name, value) for _, name, value, _ in changelog.records(JOB) if value and name in rows)
    for chunk in chunks(payloads, 500):
        entries = Entries(connection, {key for key, _ in chunk})
        for key, payload in chunk:
            entry = entries.now.get(key) or Entry(job_key=key)
            entries.now[key] = seed(entry, internal.decode_row(rows[key]), internal.decode_job(payload), tiers, now)
        entries.save()
