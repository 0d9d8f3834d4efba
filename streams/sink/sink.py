"""One sink in one database. Every change is made under its lock, in one transaction with the team's statements."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Self, TypeVar

from more_itertools import chunked
from msgspec.structs import replace
from sqlalchemy import ColumnElement, or_

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.delivery import fields
from streams.core.delivery.entries import Problem, Thing
from streams.errors import ConfigError, RetranslateError
from streams.logs import log
from streams.sink.arrivals import Purge
from streams.sink.database import Database, TransactionRefused
from streams.sink.reader import Record, unread
from streams.sink.statements import Statements
from streams.sink.store import KEYS_IN_A_STATEMENT, Store
from streams.sink.tables import entries
from streams.sink.writer import Results, Run, Writer

T = TypeVar("T")

_GONE_AFTER_MS = 10_000  # a running sink gives a sign of life several times as often
_KEYS_AT_A_TIME = 200


class NameInUse(RetranslateError):
    """Two sinks with different statements and one name would each write a part of the translations."""


class Sink:
    """For one thread. Making one asks neither Kafka nor the database."""

    def __init__(self, settings: Settings) -> None:
        if settings.sink is None:
            raise ConfigError("No sink is configured: add [sink] with the url of a database.")
        self.key_fields = settings.sink.key_fields
        self.name = settings.sink.full_name(settings.topics.prefix)
        self.database = Database(settings.sink.url)
        self.statements = Statements(self.database, settings.sink, self.name)
        self.results: Results = Counter()  # of what this object has committed
        self.lost_offsets = 0  # that this object has found

    def start(self, find_positions: Callable[[Store], None]) -> None:
        """Check the statements and make the tables."""
        if self.statements.are_own:
            self.database.create_file()
        with self.database.read() as connection:
            self.statements.check(connection)
        with self.database.write() as connection:
            store = Store(connection, self.name)
            is_new = store.create(self.key_fields, own_table=self.statements.are_own)
            self._claim(store)
            find_positions(store)
        if is_new:
            log.info("the sink is new, and starts at the first success that Kafka has", sink=self.name)

    def write(self, records: list[Record]) -> None:
        def work(writer: Writer, records: list[Record]) -> None:
            self._claim(writer.store)
            arrivals, lost = unread(writer.store, records)
            if lost:
                writer.store.update(lost_offsets=writer.store.row().lost_offsets + lost)
                writer.lost_offsets = lost
            writer.take(arrivals)

        self._commit(work, records)

    def show_life(self, current_ms: int | None) -> None:
        with self.database.write() as connection:
            self._claim(store := Store(connection, self.name))
            if current_ms:
                store.update(current_ms=current_ms)

    def leave(self) -> None:
        """So that a sink with new statements need not wait to be sure that this one has stopped."""
        with self.database.write() as connection:
            store = Store(connection, self.name)
            if (row := store.row(lock=True)) and row.statements == self.statements.digest:
                store.update(seen_ms=0)

    def retry(self, keys: Collection[str]) -> None:
        """Run the statements again for these things. What has been superseded meanwhile is no longer among them."""
        with self.database.read() as connection:
            self.statements.check(connection)
        self._change(keys, lambda thing: [replace(entry, problem=None) for entry in thing])

    def dismiss(self, keys: Collection[str]) -> None:
        def dismissed(thing: Thing) -> Thing:
            return [replace(e, problem=replace(e.problem, dismissed=True)) if e.problem else e for e in thing]

        self._change(keys, dismissed)

    def purge(self, job_keys: Collection[str], tenant: str | None, ids: Collection[str]) -> int:
        """Also finds jobs by tenant and id, since the sink remembers them for longer than the pipeline does."""
        if (found := self.remembered(tenant, ids)) is None:
            return 0
        erased, at_ms = 0, now_ms()
        for chunk in chunked({*job_keys, *found}, KEYS_IN_A_STATEMENT):
            with self.database.write() as connection:
                erased += self._writer(Store(connection, self.name), None).purge([Purge(key, at_ms) for key in chunk])
        return erased

    def remembered(self, tenant: str | None, ids: Collection[str]) -> set[str] | None:
        """The keys of the jobs that match. None if the sink has never run."""
        chosen: list[ColumnElement[bool]] = []
        if tenant is not None:
            chosen.append(entries.c.tenant_digest == fields.digest(tenant))
        if ids:
            chosen.append(or_(entries.c.id_digest.in_([*map(fields.digest, ids)]), entries.c.job_key.in_(ids)))
        if self.database.file and not self.database.file.exists():
            return None
        with self.database.read() as connection:
            store = Store(connection, self.name)
            if not store.exists():
                return None
            return store.job_keys_where(*chosen) if chosen else set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def _claim(self, store: Store) -> None:
        row, now = store.row(self.key_fields, lock=True), now_ms()
        if row is None:
            raise RetranslateError(f"The sink {self.name} has been deleted from its database, so it starts again.")
        if row.statements != self.statements.digest and now - row.seen_ms < _GONE_AFTER_MS:
            raise NameInUse(
                f"A sink with other statements is running as {self.name}, and this one takes over when it stops. "
                "If both are meant to run, give this one a sink.name of its own."
            )
        store.update(statements=self.statements.digest, seen_ms=now)

    def _change(self, keys: Collection[str], changed: Callable[[Thing], Thing]) -> None:
        for chunk in chunked(keys, _KEYS_AT_A_TIME):
            self._commit(lambda writer, keys: writer.change(keys, changed), chunk)

    def _writer(self, store: Store, run: Run | None) -> Writer:
        store.row(self.key_fields, lock=True)
        return Writer(store, self.key_fields, run, own_table=self.statements.are_own)

    def _commit(self, work: Callable[[Writer, list[T]], None], items: list[T], known: Problem | None = None) -> None:
        """Where a row's fault ends the whole transaction, halves are tried until that row is alone."""

        def refuse(_: object, rows: Sequence[object]) -> list[Problem | None]:
            return [known] * len(rows)

        try:
            with self.database.write() as connection:
                run = refuse if known else partial(self.statements.run, connection)
                work(writer := self._writer(Store(connection, self.name), run), items)
        except TransactionRefused as error:
            if known:
                raise
            if len(items) == 1:
                return self._commit(work, items, error.problem)
            self._commit(work, items[: len(items) // 2])
            return self._commit(work, items[len(items) // 2 :])
        self.results += writer.results
        self.lost_offsets += writer.lost_offsets
        if writer.lost_offsets:
            log.error("retention deleted outcomes before the sink read them", offsets=writer.lost_offsets)
        for (action, code), job_keys in writer.kept.items():
            log.warning("the sink kept rows", statement=action, code=code, rows=len(job_keys), job_key=job_keys[0])
        return None
