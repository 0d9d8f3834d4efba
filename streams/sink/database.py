"""The connection to the team's database, and which of its errors are a row's own."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from streams.core.delivery.entries import Problem
from streams.core.delivery.fields import text_sha256
from streams.core.events import MAX_MESSAGE_CHARS
from streams.errors import ConfigError, RetranslateError
from streams.logs import log
from streams.sink.tables import sinks

_LOCK_WAIT_S = 5
_FROZEN_AFTER_S = 20  # its transaction is then ended, so that the team's rows do not stay locked
# The server ends an idle transaction by itself, but one that stopped within a batch of statements is not idle.
_END_FROZEN = text(
    f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE usename = session_user AND datname = current_database() AND wait_event IN ('ClientRead', 'ClientWrite')
    AND state_change < now() - make_interval(secs => :seconds)
    AND application_name = current_setting('application_name')
    AND pid IN (SELECT pid FROM pg_locks WHERE relation = to_regclass('{sinks.name}') AND mode = 'RowShareLock')"""
)
# Without these, a server that vanishes in the middle of a statement is waited for for hours.
_POSTGRES_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
    "application_name": "retranslate sink",
}
# Lost connections, read-only standbys, deadlocks, full disks, lock timeouts, shutdowns and damage.
_POSTGRES_OUTAGES = ("08", "25", "28", "3D", "40", "53", "55006", "55P03", "57", "58", "XX001", "XX002")
_LOCK_TIMEOUT = "55P03"
_SQLITE_REFUSALS = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG)

# psycopg would warn of the statements that were queued behind a refused one, which are run again.
logging.getLogger("psycopg").addFilter(lambda record: not str(record.msg).startswith("error ignored terminating"))


class TransactionRefused(RetranslateError):
    """A row's fault has ended the whole transaction, as a deferred constraint does at the commit."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(f"The sink's database refused a transaction: {problem.code}.")
        self.problem = problem


class Database:
    """For one thread. Whatever goes wrong is raised as a RetranslateError that has no password and no user's text."""

    def __init__(self, address: str | URL) -> None:
        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            raise ConfigError("Invalid configuration at sink: url is not a database's address.") from None
        self.file = Path(url.database or "").expanduser().absolute() if url.drivername == "sqlite" else None
        self.name = str(self.file or f"{url.host or 'localhost'}/{url.database}")
        self._engine = _sqlite(self.file) if self.file else _postgres(url)
        self.driver_error: type[Exception] = self._engine.dialect.loaded_dbapi.Error

    def create_file(self) -> None:
        """Only its owner may read it, since it holds users' text."""
        if self.file and not self.file.exists():
            try:
                self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.file.touch(mode=0o600)
            except OSError as error:
                raise ConfigError(f"Cannot create the sink's database {self.file}: {error.strerror}.") from None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._transaction("BEGIN", "READ ONLY") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._transaction("BEGIN IMMEDIATE", "ISOLATION LEVEL READ COMMITTED") as connection:
            yield connection
            try:
                connection.commit()
            except DBAPIError as error:
                connection.invalidate()  # SQLite leaves the transaction open
                if problem := self.refusal(error.orig):
                    raise TransactionRefused(problem) from None
                raise

    def check_writable(self) -> None:
        """Commits nothing. Planning a statement does not find a standby, or a file that may only be read."""
        with self._transaction("BEGIN IMMEDIATE", "ISOLATION LEVEL READ COMMITTED") as connection:
            if self.file:
                connection.exec_driver_sql(f"PRAGMA user_version = {connection.scalar(text('PRAGMA user_version'))}")
            elif connection.scalar(text("SHOW transaction_read_only")) == "on":
                raise RetranslateError(f"The sink's database {self.name} is read-only.")

    def sha256_of(self, column: str) -> str:
        """SQL for what `text_sha256` gives."""
        as_text = f"CAST({column} AS text)"
        return f"text_sha256({as_text})" if self.file else f"encode(sha256(convert_to({as_text}, 'UTF8')), 'hex')"

    def refusal(self, error: Any) -> Problem | None:
        """The driver's error as a row's problem. None if it says nothing of the row, and waiting may cure it."""
        if self.file:
            # An error with no number is the driver's own.
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF not in _SQLITE_REFUSALS:
                return None
            code = getattr(error, "sqlite_errorname", type(error).__name__)
        else:
            code = type(error).__name__
            if error.sqlstate.startswith(_POSTGRES_OUTAGES) if error.sqlstate else code != "DataError":
                return None
        return Problem("refused", code, _first_line(error)[:MAX_MESSAGE_CHARS] + ".")

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _transaction(self, on_sqlite: str, postgres_mode: str) -> Iterator[Connection]:
        on_postgres = (
            f"SET TRANSACTION {postgres_mode}; SET LOCAL lock_timeout = '{_LOCK_WAIT_S}s';"
            f"SET LOCAL idle_in_transaction_session_timeout = '{_FROZEN_AFTER_S}s';"
            # So that the server notices within a minute that the sink's machine has gone, not after two hours.
            "SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 5"
        )
        try:
            with self._engine.connect() as connection:
                connection.exec_driver_sql(on_sqlite if self.file else on_postgres).close()
                yield connection
        except (DBAPIError, self.driver_error) as error:
            self._engine.dispose()
            cause: Any = error.orig if isinstance(error, DBAPIError) else error
            if getattr(cause, "sqlstate", None) == _LOCK_TIMEOUT:
                self._end_frozen_sinks()
            # A trigger can raise any code, with a message that quotes the row.
            is_raised = getattr(cause, "sqlstate", None) and cause.diag.context
            why = type(cause).__name__ if is_raised else _first_line(cause)
            raise RetranslateError(f"Cannot use the sink's database {self.name}: {why}.") from None

    def _end_frozen_sinks(self) -> None:
        with suppress(DBAPIError), self._engine.connect() as connection:
            if any(connection.scalars(_END_FROZEN, {"seconds": _FROZEN_AFTER_S}).all()):
                log.warning("the sink ended the transaction of one that had frozen")


def _first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0].rstrip(".")


def _sqlite(path: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        # A mistyped path must not become a new database. The driver would begin transactions too late, or not at all.
        address = f"{path.as_uri()}?mode=rw"
        return sqlite3.connect(address, _LOCK_WAIT_S, isolation_level=None, check_same_thread=False, uri=True)

    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        connection.create_function("text_sha256", 1, lambda found: None if found is None else text_sha256(found))

    engine = create_engine(URL.create("sqlite", database=str(path)), creator=connect, hide_parameters=True)
    event.listen(engine, "connect", prepare)
    return engine


def _postgres(url: URL) -> Engine:
    url = url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query, "client_encoding": "utf8"})
    try:
        # A prepared statement would keep the plan that it got while the tables were nearly empty.
        return create_engine(url, connect_args={"prepare_threshold": None}, hide_parameters=True)
    except ImportError:
        raise ConfigError("A PostgreSQL sink needs its driver: pip install 'retranslate[postgres]'.") from None
