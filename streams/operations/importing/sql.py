"""The rows of a query on SQLite or PostgreSQL, over a connection on which the database refuses to write."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from streams.errors import ConfigError, RetranslateError

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def url_of(source: str) -> URL:
    """`source` is a URL or the path of a SQLite file. No message quotes it."""
    try:
        url = make_url(source) if "://" in source else URL.create("sqlite", database=source)
    except (ArgumentError, ValueError):
        url = None
    # An unescaped @ in a password leaves the rest of it in the host's name, which messages do show.
    if url is None or "@" in (url.host or ""):
        raise ConfigError("The source is not a URL such as postgresql://user@host/db. Percent-encode the password.")
    if url.get_backend_name() not in ("sqlite", "postgresql", "postgres"):
        raise ConfigError("A query runs on SQLite or PostgreSQL only: export other databases to CSV or JSON.")
    return url


def shown(url: URL) -> str:
    """Without the password, and without the query, which can hold one too."""
    return str(URL.create(url.get_backend_name(), url.username, None, url.host, url.port, url.database))


def rows(url: URL, query: str) -> Iterator[dict[str, Any]]:
    results = _sqlite(url, query) if url.get_backend_name() == "sqlite" else _postgresql(url, query)
    names = next(results)
    if len(set(names)) < len(names):
        raise ConfigError("Two of the query's columns have the same name: rename one with AS.")
    return (dict(zip(names, row, strict=True)) for row in results)


def plain(value: object) -> object:
    """For a value that JSON has no type for."""
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return int(value)
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _sqlite(url: URL, query: str) -> Iterator[Any]:
    try:
        with closing(sqlite3.connect(f"{Path(url.database or '').resolve().as_uri()}?mode=ro", uri=True)) as database:
            # A read-only connection could still write other files, by ATTACH or VACUUM INTO.
            database.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY)
            cursor = database.execute(query)
            yield [column[0] for column in cursor.description or ()]
            yield from cursor
    except sqlite3.Error as error:
        raise _failed(url, error) from None


def _postgresql(url: URL, query: str) -> Iterator[Any]:
    try:
        import psycopg
    except ImportError:
        raise ConfigError("A query on PostgreSQL needs its driver: pip install 'retranslate[postgres]'.") from None

    address: dict[str, Any] = {"connect_timeout": 10, **url.translate_connect_args(username="user", database="dbname")}
    address.update(url.query)
    try:
        with closing(psycopg.connect(**address)) as database:  # closed, and never committed
            database.read_only = True
            # A named cursor streams, and takes a single SELECT: no second statement can end the transaction.
            with database.cursor("retranslate_import") as cursor:
                cursor.itersize = 1000
                cursor.execute(query.encode())
                yield [column.name for column in cursor.description or ()]
                yield from cursor
    except psycopg.Error as error:
        raise _failed(url, error) from None


def _failed(url: URL, error: Exception) -> RetranslateError:
    cause = str(error).partition("\n")[0].rstrip(".")
    return RetranslateError(f"The query on {shown(url)} failed: {cause}. It must be one SELECT that changes nothing.")
