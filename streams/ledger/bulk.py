"""Writing many rows at once, on either database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

import msgspec
from more_itertools import chunked
from sqlalchemy import JSON, Column, Connection, LargeBinary, Table, cast, func, literal, literal_column, select

from streams.ledger.tables import Stored

T = TypeVar("T")
Values = tuple[Any, ...]  # of a row, in the order of its table's columns

_AT_ONCE = 500


def find(
    connection: Connection, table: Table, keys: Iterable[Values], columns: Iterable[Column[Any]] | None = None
) -> Iterator[Sequence[Any]]:
    """The rows whose primary key begins with one of the keys. Both are as the database has them: no type converts."""
    names = ", ".join(f'"{column.name}"' for column in (table.c if columns is None else columns))
    mark = "?" if connection.dialect.name == "sqlite" else "%s"
    for chunk in chunks(keys, _AT_ONCE):
        key = table.primary_key.columns.keys()[: len(chunk[0])]
        given = ", ".join([f"({', '.join([mark] * len(key))})"] * len(chunk))
        same = " AND ".join(f'"{name}" = given.column{number}' for number, name in enumerate(key, 1))
        query = f"SELECT {names} FROM (VALUES {given}) AS given CROSS JOIN {table.name} WHERE {same}"
        yield from connection.exec_driver_sql(query, tuple(chain.from_iterable(chunk))).all()


def insert(connection: Connection, table: Table, rows: Sequence[Values]) -> None:
    """Of rows that are not there. SQLite's time goes by the values that it is given, so empty columns are left out."""
    if connection.dialect.name != "sqlite":
        upsert(connection, table, [dict(zip(table.c.keys(), row, strict=True)) for row in rows])
        return
    for chunk in chunks(rows, _AT_ONCE):
        columns = zip(table.c, zip(*chunk, strict=True), strict=True)
        given = {column: values for column, values in columns if values.count(None) < len(chunk)}
        names = ", ".join(f'"{column.name}"' for column in given)
        _execute(connection, f"INSERT INTO {table.name} ({names}) VALUES ({', '.join('?' * len(given))})", given)


def update(connection: Connection, table: Table, changes: Sequence[tuple[Values, Values]]) -> None:
    """Each change is a row as it was, and as it is. Columns that stay are left out, which spares their indexes."""
    if connection.dialect.name != "sqlite":
        insert(connection, table, [row for _, row in changes])
        return
    for chunk in chunks(changes, _AT_ONCE):
        before, after = (zip(*rows, strict=True) for rows in zip(*chunk, strict=True))
        columns = list(zip(table.c, before, after, strict=True))
        changed = {column: new for column, old, new in columns if new != old}
        key = {column: new for column, _, new in columns if column.primary_key}
        sets, same = ([f'"{column.name}" = ?' for column in each] for each in (changed, key))
        _execute(connection, f"UPDATE {table.name} SET {', '.join(sets)} WHERE {' AND '.join(same)}", changed | key)


def _execute(connection: Connection, statement: str, columns: Mapping[Column[Any], Sequence[Any]]) -> None:
    """Past SQLAlchemy's handling of each value, which takes longer than the database does."""
    stored = [
        [value if value is None else column.type.stored(value) for value in values]
        if isinstance(column.type, Stored) and not column.type.changes_none_of(values)
        else values
        for column, values in columns.items()
    ]
    connection.exec_driver_sql(statement, list(zip(*stored, strict=True)))


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], *, add: Sequence[str] = ()) -> None:
    """Insert rows, or replace those that exist; with `add`, add to those columns instead."""
    if not rows:
        return
    proposed = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)
    changes = {column.name: proposed.excluded[column.name] for column in table.c if not column.primary_key}
    for name in add:
        changes[name] += table.c[name]
    statement = proposed.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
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
    binary = [column.name for column in table.c if isinstance(column.type, LargeBinary)]
    key_of, stored = itemgetter(*table.primary_key.columns.keys()), {}
    for row in rows:
        values = {**row, **{name: kind.stored(row[name]) for name, kind in types.items() if row[name] is not None}}
        values |= {name: f"\\x{row[name].hex()}" for name in binary if row[name] is not None}
        stored[key_of(values)] = values
    return msgspec.json.encode(list(stored.values())).decode()


def chunks(items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    """Few enough for the parameters of one statement."""
    return chunked(items, size)
