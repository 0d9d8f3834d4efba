"""Writing many rows at once, on either database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

import msgspec
from sqlalchemy import JSON, Connection, Table, cast, func, literal, literal_column, select

from streams.ledger.tables import Stored

T = TypeVar("T")


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], *, add: Sequence[str] = ()) -> None:
    """Insert rows, or replace those that exist; with `add`, add to those columns instead."""
    if not rows:
        return
    insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)
    changes = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    for name in add:
        changes[name] += table.c[name]
    statement = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
    if connection.dialect.name == "sqlite" or add:
        connection.execute(statement, rows)
        return
    # PostgreSQL takes the rows as one JSON value several times faster than it takes a statement for each.
    given = func.json_populate_recordset(literal_column(f"NULL::{table.name}"), cast(literal(_json(table, rows)), JSON))
    names = table.c.keys()
    connection.execute(statement.from_select(names, select(given.table_valued(*names))))


def _json(table: Table, rows: Sequence[Mapping[str, Any]]) -> str:
    """The rows as their columns' types would store them. Of two with one key, the later."""
    types = {column.name: column.type for column in table.c if isinstance(column.type, Stored)}
    key_of, stored = itemgetter(*table.primary_key.columns.keys()), {}
    for row in rows:
        values = {**row, **{name: kind.stored(row[name]) for name, kind in types.items() if row[name] is not None}}
        stored[key_of(values)] = values
    return msgspec.json.encode(list(stored.values())).decode()


def chunks(items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    """Few enough for the parameters of one statement."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
