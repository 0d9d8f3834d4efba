"""Changing entries, with the sums that count them. Everything here runs inside one write transaction."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec.structs import astuple
from sqlalchemy import Connection

from streams.ledger.bulk import chunks, find, insert, update
from streams.ledger.records import Entry
from streams.ledger.tables import events, jobs, lines_of
from streams.ledger.tallies import TallyChanges

_LABELS = Entry.__struct_fields__.index("labels")


def entry_of(row: Sequence[Any]) -> Entry:
    return Entry(*row)  # the table's columns are made from its fields, in their order


class Entries:
    """Some jobs' entries, read at once, changed in `by_key`, and written at once. One that is taken out is deleted."""

    def __init__(self, connection: Connection, keys: Iterable[str]) -> None:
        self.tally = TallyChanges()
        self._connection = connection
        self.by_key: dict[str, Entry] = {}
        self._before: dict[str, tuple[Any, ...]] = {}
        for row in find(connection, jobs, [(key,) for key in keys]):
            entry = Entry(*row)
            entry.labels, entry.purged = lines_of(row[_LABELS]), bool(entry.purged)
            self.by_key[entry.job_key], self._before[entry.job_key] = entry, astuple(entry)
            self.tally.count_entry(entry, -1)
            self.tally.count_recovery(entry, -1)

    def save(self) -> None:
        new, changed = [], []
        for key, entry in self.by_key.items():
            self.tally.count_entry(entry, 1)
            self.tally.count_recovery(entry, 1)
            row, before = astuple(entry), self._before.get(key)
            if before is None:
                new.append(row)
            elif row != before:
                changed.append((before, row))
        gone = self._before.keys() - self.by_key.keys()
        for key in gone:  # its recovery stays in the charts
            self.tally.count_recovery(entry_of(self._before[key]), 1)
        update(self._connection, jobs, changed)
        insert(self._connection, jobs, new)
        for chunk in chunks(gone):
            self._connection.execute(jobs.delete().where(jobs.c.job_key.in_(chunk)))
            self._connection.execute(events.delete().where(events.c.job_key.in_(chunk)))
        self.tally.save(self._connection)


def remove(connection: Connection, keys: Collection[str]) -> None:
    for chunk in chunks(keys):
        entries = Entries(connection, chunk)
        entries.by_key.clear()
        entries.save()
