"""The connection: a private SQLite file or PostgreSQL, at the current schema, with one writer at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic, sleep
from typing import Self

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    create_engine,
    event,
    inspect,
    make_url,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from streams import progress
from streams.config.ledger import LedgerSettings
from streams.config.settings import Settings
from streams.errors import ConfigError, RetranslateError
from streams.ledger.location import default_file
from streams.ledger.tables import REVISION, VERSION_TABLE
from streams.logs import log

_LOCK_WAIT_S = 300  # another process may be rebuilding
_READER_WAIT_S = 30.0
_CHECKPOINT = "PRAGMA wal_checkpoint(TRUNCATE)"
_POSTGRES_LOCK = int.from_bytes(b"ledger")


class Database:
    """May be shared between threads. Whatever goes wrong in the database is raised as a RetranslateError."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.options = settings.ledger or LedgerSettings()
        url = _url(settings, self.options)
        self.is_sqlite = url.drivername == "sqlite"
        self.name = str(url.database) if self.is_sqlite else f"{url.host or 'localhost'}/{url.database}"
        self.file = Path(url.database or "").expanduser() if self.is_sqlite else None
        self._engine = _sqlite(url, self.file) if self.file else _postgres(url)
        with self.read() as connection:
            current = _revision(connection) == REVISION
        if not current:
            from streams.ledger.migrations import upgrade  # Alembic takes longer to import than `status` to run

            with progress.task("Upgrading the ledger"), self.write() as connection:
                upgrade(connection, _revision(connection))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A snapshot, which no writer waits for."""
        with self._transaction("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, which begins once every other writer, in any process, has ended."""
        begin = self._transaction("BEGIN IMMEDIATE", f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})")
        with ExitStack() as transaction:
            with progress.task("Waiting for another process that writes to the ledger"):
                connection = transaction.enter_context(begin)
            yield connection

    def erase_deleted_data(self) -> list[str]:
        """Leave no byte of a deleted or changed value in a SQLite ledger. Returns the files where some may remain.

        `secure_delete` is not enough: when SQLite moves a row to another page, it does not clear the old place.
        """
        if self.file is None:  # PostgreSQL's own vacuum removes its old rows
            return []
        try:
            with progress.task("Rewriting the ledger's file"), self._transaction("VACUUM"):
                pass
            if self.truncate_log():
                return []
            problem = f"Another process has been reading it for {_READER_WAIT_S:g} s."
        except RetranslateError as error:
            problem = str(error)
        log.warning("the ledger's files cannot be rewritten", problem=problem)
        return [str(self.file), f"{self.file}-wal"]

    def truncate_log(self) -> bool:
        """Move SQLite's write-ahead log into the file, and empty it. False if a reader still needs the old pages."""
        if self.file is None:
            return True
        deadline = monotonic() + _READER_WAIT_S
        # Many short tries: a checkpoint blocks the writers while it waits, and fails at once if another is running.
        with progress.task("Emptying the ledger's log"), self._transaction("PRAGMA busy_timeout = 200") as connection:
            try:
                while (busy := connection.exec_driver_sql(_CHECKPOINT).scalar()) and monotonic() < deadline:
                    sleep(0.1)
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * _LOCK_WAIT_S}").close()
        return not busy

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgres: str = "") -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(on_sqlite if self.is_sqlite else on_postgres).close()
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0].rstrip(".")  # further lines may quote a row
            raise RetranslateError(f"Cannot use the ledger at {self.name}: {cause}.") from None


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def _url(settings: Settings, options: LedgerSettings) -> URL:
    if options.url is None:
        return URL.create("sqlite", database=str(default_file(settings)))
    try:
        return make_url(options.url)
    except (ArgumentError, ValueError):
        raise ConfigError("Invalid configuration at ledger: url is not a database's address.") from None


def _sqlite(url: URL, path: Path) -> Engine:
    try:
        # It holds users' text. SQLite gives its side files the same mode.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise ConfigError(f"Cannot create the ledger at {path}: {error.strerror}.") from None
    arguments = {"timeout": _LOCK_WAIT_S, "isolation_level": None}  # the driver would begin too late, or not at all
    engine = create_engine(url.set(database=str(path)), connect_args=arguments, hide_parameters=True)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA page_size = 8192").close()  # of a new file: the jobs fill such pages better
    deadline = monotonic() + 10
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").close()
            break
        except sqlite3.OperationalError as error:
            # Two processes that create the file at once are refused here without the usual wait.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or monotonic() > deadline:
                raise
            sleep(0.01)
    # A power cut may lose the last commits, but their positions with them. Freed pages are overwritten.
    connection.executescript(
        "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -65536;"
        "PRAGMA mmap_size = 2147418112; PRAGMA journal_size_limit = 67108864; PRAGMA wal_autocheckpoint = 4000;"
    )
    connection.create_function("casefold", 1, lambda text: text and text.casefold(), deterministic=True)


def _postgres(url: URL) -> Engine:
    url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query})
    try:
        # A prepared statement would keep the plan that it got while the tables were nearly empty.
        return create_engine(url, connect_args={"prepare_threshold": None}, pool_pre_ping=True, hide_parameters=True)
    except ImportError:
        raise ConfigError("A PostgreSQL ledger needs its driver: pip install 'retranslate[postgres]'.") from None
