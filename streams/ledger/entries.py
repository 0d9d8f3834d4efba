"""Changing entries, with the sums that count them. Everything here runs inside one write transaction."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from streams.ledger.bulk import chunks, upsert
from streams.ledger.records import Entry
from streams.ledger.tables import events, jobs
from streams.ledger.tallies import TallyChanges


def entry_of(row: Sequence[Any]) -> Entry:
    return Entry(*row)  # the table's columns are made from its fields, in their order


class Entries:
    """Some jobs' entries, read at once, changed in `by_key`, and written at once. One that is taken out is deleted."""

    def __init__(self, connection: Connection, keys: Iterable[str]) -> None:
        self.tally = TallyChanges()
        self._connection = connection
        self._before = {
            row.job_key: entry_of(row)
            for chunk in chunks(keys)
            for row in connection.execute(jobs.select().where(jobs.c.job_key.in_(chunk)))
        }
        self.by_key = {key: replace(entry) for key, entry in self._before.items()}

    def save(self) -> None:
        changed = [entry for key, entry in self.by_key.items() if entry != self._before.get(key)]
        gone = self._before.keys() - self.by_key.keys()
        for entry in changed:
            self._count(entry, 1)
            if before := self._before.get(entry.job_key):
                self._count(before, -1)
        for key in gone:
            self.tally.count_entry(self._before[key], -1)
        upsert(self._connection, jobs, [asdict(entry) for entry in changed])
        for chunk in chunks(gone):
            self._connection.execute(jobs.delete().where(jobs.c.job_key.in_(chunk)))
            self._connection.execute(events.delete().where(events.c.job_key.in_(chunk)))
        self.tally.save(self._connection)

    def _count(self, entry: Entry, sign: int) -> None:
        self.tally.count_entry(entry, sign)
        self.tally.count_recovery(entry, sign)


def remove(connection: Connection, keys: Collection[str]) -> None:
    for chunk in chunks(keys):
        entries = Entries(connection, chunk)
        entries.by_key.clear()
        entries.save()
