"""What people can ask of a sink. It needs no Kafka, and changes nothing."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from msgspec import Struct
from sqlalchemy import ColumnElement, func, or_, select

from streams.core.delivery import fields
from streams.core.delivery.entries import CAUSES, Entry
from streams.sink.sink import Sink
from streams.sink.store import Store, decode_entry
from streams.sink.tables import IS_OPEN, entries


class Standing(Struct, frozen=True):
    current_ms: int | None = None  # it has every outcome that was committed by then
    kept: dict[str, int] = {}  # rows, by cause
    codes: dict[str, int] = {}  # the same rows, by code, the most frequent first
    lost_offsets: int = 0


class RowFilter(Struct, frozen=True):
    ids: tuple[str, ...] = ()  # business ids or job keys
    tenant: str | None = None
    cause: str | None = None
    code: str | None = None


def standing(sink: Sink) -> Standing:
    kept, codes = dict[str, int]((cause, 0) for cause in CAUSES), dict[str, int]()
    with _reading(sink) as store:
        if store is None:
            return Standing(kept=kept)
        query = select(entries.c.state, entries.c.code, func.count()).where(store.ours(entries), IS_OPEN)
        query = query.group_by(entries.c.state, entries.c.code).order_by(func.count().desc())
        for cause, code, count in store.connection.execute(query):
            kept[cause] += count
            codes[code] = count
        row = store.row()
    return Standing(row.current_ms, kept, codes, row.lost_offsets)


def kept_keys(sink: Sink, where: RowFilter) -> list[str]:
    with _reading(sink) as store:
        return store.keys_where(*_kept(where)) if store else []


def kept_rows(sink: Sink, where: RowFilter, limit: int | None = None) -> list[Entry]:
    with _reading(sink) as store:
        if store is None:
            return []
        query = select(entries.c.entry).where(store.ours(entries), *_kept(where)).order_by(entries.c.key).limit(limit)
        found = [decode_entry(entry) for entry in store.connection.scalars(query)]
    return sorted(found, key=lambda entry: -entry.stamp.occurred_ms)


def entries_of(sink: Sink, job_keys: Collection[str]) -> dict[str, Entry]:
    """By job key. A job that has been superseded has none. Of two, the one with a problem, else the later."""
    with _reading(sink) as store:
        things = store.things(store.keys_holding(job_keys)).values() if store else ()
    found = [entry for thing in things for entry in thing if entry.stamp.job_key in job_keys]
    found.sort(key=lambda entry: (entry.problem is not None, entry.stamp.occurred_ms))
    return {entry.stamp.job_key: entry for entry in found}


@contextmanager
def _reading(sink: Sink) -> Iterator[Store | None]:
    """None if the sink has never run."""
    if sink.statements.are_own and sink.database.file and not sink.database.file.exists():
        yield None
        return
    with sink.database.read() as connection:
        store = Store(connection, sink.name)
        yield store if store.exists() else None


def _kept(where: RowFilter) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = [IS_OPEN]
    if where.cause:
        conditions.append(entries.c.state == where.cause)
    if where.ids:
        named = entries.c.id_digest.in_([*map(fields.digest, where.ids)])
        conditions.append(or_(named, entries.c.job_key.in_(where.ids)))
    if where.tenant is not None:
        conditions.append(entries.c.tenant_digest == fields.digest(where.tenant))
    if where.code:
        conditions.append(entries.c.code == where.code)
    return conditions
