"""Reading and writing what one sink remembers, within the caller's transaction."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import msgspec
from more_itertools import chunked
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Table, bindparam, inspect, select, text

from streams.core.delivery import fields
from streams.core.delivery.entries import ACTIONS, Entry, Thing, due
from streams.core.ordering import Stamp
from streams.errors import ConfigError
from streams.sink import tables
from streams.sink.tables import entries, jobs, positions, sinks

Partition = tuple[str, int]  # a topic's id, and a partition

_CREATION_LOCK = int.from_bytes(b"sink")
KEYS_IN_A_STATEMENT = 1000

decode_entry = msgspec.json.Decoder(Entry).decode


class JobNote(Struct, frozen=True):
    purged_ms: int | None = None
    withdrawal: Stamp | None = None


class Store:
    def __init__(self, connection: Connection, name: str) -> None:
        self.connection, self.name = connection, name

    def create(self, key_fields: Collection[str], *, own_table: bool) -> bool:
        """Make what is missing. Returns whether the sink is new."""
        if self.connection.dialect.name == "postgresql":
            self.connection.execute(text(f"SELECT pg_advisory_xact_lock({_CREATION_LOCK})"))
        tables.bookkeeping.create_all(self.connection)
        if own_table:
            tables.translations.create(self.connection, checkfirst=True)
        if self.row(key_fields):
            return False
        fresh = {"format": tables.FORMAT, "statements": "", "seen_ms": 0, "lost_offsets": 0}
        self.connection.execute(sinks.insert().values(sink=self.name, key_fields=json.dumps([*key_fields]), **fresh))
        return True

    def exists(self) -> bool:
        return inspect(self.connection).has_table(sinks.name) and self.row() is not None

    def row(self, key_fields: Collection[str] | None = None, *, lock: bool = False) -> Any:
        """The sink's own row, if it has one. With `lock`, no other process works for this sink until the commit."""
        query = sinks.select().where(self.ours(sinks))
        row = self.connection.execute(query.with_for_update() if lock else query).first()
        if row and row.format > tables.FORMAT:
            raise ConfigError(f"A newer retranslate has written the tables of the sink {self.name}: upgrade this one.")
        if row and key_fields and json.loads(row.key_fields) != [*key_fields]:
            raise ConfigError(
                f"The sink {self.name} has ordered its translations by the key {row.key_fields}. "
                "Put that back, or start again from the first success under a new name (for a feed, in a new folder)."
            )
        return row

    def update(self, **values: Any) -> None:
        self.connection.execute(sinks.update().where(self.ours(sinks)).values(**values))

    def positions(self) -> dict[Partition, int]:
        rows = self.connection.execute(positions.select().where(self.ours(positions)))
        return {(row.topic_id, row.partition): row.next_offset for row in rows}

    def add_position(self, partition: Partition, topic: str, offset: int) -> None:
        place = {"topic_id": partition[0], "partition": partition[1]}
        self.connection.execute(positions.insert().values(sink=self.name, topic=topic, next_offset=offset, **place))

    def move(self, offsets: Mapping[Partition, int]) -> None:
        if offsets:
            place = positions.c.topic_id == bindparam("t"), positions.c.partition == bindparam("p")
            update = positions.update().where(self.ours(positions), *place).values(next_offset=bindparam("o"))
            self.connection.execute(update, [{"t": t, "p": p, "o": offset} for (t, p), offset in offsets.items()])

    def things(self, keys: Collection[str]) -> dict[str, Thing]:
        """Those of the keys that have any entry."""
        found: dict[str, list[Entry]] = defaultdict(list)
        for row in self._among(entries, "key", keys):
            found[row.key].append(decode_entry(row.entry))
        return dict(found)

    def save(self, before: Mapping[str, Thing], things: Mapping[str, Thing]) -> None:
        changed = {key: thing for key, thing in things.items() if thing != before.get(key)}
        self._delete(entries, "key", changed.keys() & before.keys())
        if rows := [self._row(key, thing, number) for key, thing in changed.items() for number in range(len(thing))]:
            self.connection.execute(entries.insert(), rows)

    def keys_holding(self, job_keys: Collection[str]) -> set[str]:
        return {row.key for row in self._among(entries, "job_key", job_keys)}

    def keys_where(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[str]:
        query = select(entries.c.key).where(self.ours(entries), *conditions).order_by(entries.c.key).limit(limit)
        return list(dict.fromkeys(self.connection.scalars(query)))

    def job_keys_where(self, *conditions: ColumnElement[bool]) -> set[str]:
        return set(self.connection.scalars(select(entries.c.job_key).where(self.ours(entries), *conditions)))

    def notes(self, job_keys: Collection[str]) -> dict[str, JobNote]:
        return {
            row.job_key: JobNote(row.purged_ms, row.withdrawal and msgspec.json.decode(row.withdrawal, type=Stamp))
            for row in self._among(jobs, "job_key", job_keys)
        }

    def save_notes(self, notes: Mapping[str, JobNote]) -> None:
        self._delete(jobs, "job_key", notes)
        rows = [
            {"job_key": key, "purged_ms": note.purged_ms, "withdrawal": note.withdrawal and _ascii(note.withdrawal)}
            for key, note in notes.items()
        ]
        if rows:
            self.connection.execute(jobs.insert().values(sink=self.name), rows)

    def delete_translations(self, keys: Collection[str]) -> None:
        self._delete(tables.translations, "key", keys)

    def ours(self, table: Table) -> ColumnElement[bool]:
        return table.c.sink == self.name

    def _among(self, table: Table, column: str, values: Collection[str]) -> Iterator[Any]:
        for chunk in chunked(values, KEYS_IN_A_STATEMENT):
            yield from self.connection.execute(table.select().where(self.ours(table), table.c[column].in_(chunk))).all()

    def _delete(self, table: Table, column: str, values: Collection[str]) -> None:
        for chunk in chunked(values, KEYS_IN_A_STATEMENT):
            self.connection.execute(table.delete().where(self.ours(table), table.c[column].in_(chunk)))

    def _row(self, key: str, thing: Thing, number: int) -> dict[str, Any]:
        entry = thing[number]
        problem = entry.problem if entry.problem and not entry.problem.dismissed else None
        is_due = any(due(thing, action) is entry for action in ACTIONS)
        return {
            "key": key,
            "sink": self.name,
            "number": number,
            "job_key": entry.stamp.job_key,
            "tenant_digest": fields.digest(entry.fields.get("tenant")),
            "id_digest": fields.digest(entry.fields.get("id")),
            "state": "due" if is_due else problem and problem.cause,
            "code": problem and problem.code,
            "entry": _ascii(entry),
        }


def _ascii(value: Struct) -> str:
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
