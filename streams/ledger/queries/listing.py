"""The jobs of some statuses, newest first: a page of them, or all."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from heapq import merge
from operator import attrgetter
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Select, func, select, tuple_

from streams import progress
from streams.errors import ConfigError
from streams.ledger.database import Database
from streams.ledger.entries import entry_of
from streams.ledger.filters import JobFilter, Status
from streams.ledger.queries.jobs import conditions, previews
from streams.ledger.records import Entry
from streams.ledger.tables import jobs

MAX_PAGE = 1000
_EVERY = JobFilter()
_NEWEST_FIRST = jobs.c.changed_ms.desc(), jobs.c.job_key.desc()
_order = attrgetter("changed_ms", "job_key")


class Page(Struct, frozen=True):
    entries: list[Entry]  # newest first, as `jobs.previews` gives them
    total: int  # that match, on all pages
    next: str | None  # the `after` of the next page


class Listing(Struct, frozen=True):
    statuses: tuple[Status, ...]
    tallied: Callable[[Connection, JobFilter], int | None]  # how many match, where the stored sums can tell

    def page(self, ledger: Database, where: JobFilter = _EVERY, limit: int = 50, after: str | None = None) -> Page:
        """`after` names the last job of the page before, so none is skipped when others leave the list."""
        if not 1 <= limit <= MAX_PAGE:
            raise ConfigError(f"A page has from 1 to {MAX_PAGE:,} jobs.")
        with ledger.read() as connection:
            entries = _after(connection, self._queries(ledger, previews(), where), after, limit + 1)
            is_whole = after is None and len(entries) <= limit
            total = len(entries) if is_whole else self._count(ledger, connection, where)
        return Page(entries[:limit], total, _cursor(entries[limit - 1]) if len(entries) > limit else None)

    def each(self, ledger: Database, where: JobFilter = _EVERY, *, full: bool = False) -> Iterator[Entry]:
        """All that match, a page in memory at a time."""
        queries = self._queries(ledger, jobs.select() if full else previews(), where)
        in_pages = {"yield_per": 100 if full else MAX_PAGE}
        with ledger.read() as connection, ExitStack() as results:
            total = self.tallied(connection, where)
            found = (
                connection.execute(query.order_by(*_NEWEST_FIRST), execution_options=in_pages) for query in queries
            )
            entries = merge(*(map(entry_of, results.enter_context(rows)) for rows in found), key=_order, reverse=True)
            yield from progress.track(entries, "Reading the ledger", "jobs", total)

    def count(self, ledger: Database, where: JobFilter = _EVERY) -> int:
        with ledger.read() as connection:
            return self._count(ledger, connection, where)

    def _queries(self, ledger: Database, query: Select[Any], where: JobFilter) -> list[Select[Any]]:
        """One for each status, since the index gives only the jobs of one status in order."""
        return [query.where(*conditions(ledger, where, status)) for status in self.statuses]

    def _count(self, ledger: Database, connection: Connection, where: JobFilter) -> int:
        if (tallied := self.tallied(connection, where)) is not None:
            return tallied
        return connection.scalar(select(func.count()).where(*conditions(ledger, where, *self.statuses))) or 0


def cursor_of(changed_ms: int, job_key: str) -> str:
    return f"{changed_ms}.{job_key}"


def read_cursor(cursor: str) -> tuple[int, str]:
    changed_ms, _, key = cursor.partition(".")
    if not (changed_ms.isdecimal() and len(changed_ms) < 18):
        raise ConfigError("That is not a page's cursor.")
    return int(changed_ms), key


def _cursor(entry: Entry) -> str:
    return cursor_of(entry.changed_ms, entry.job_key)


def _after(connection: Connection, queries: Sequence[Select[Any]], cursor: str | None, limit: int) -> list[Entry]:
    if cursor is not None:
        is_older = tuple_(jobs.c.changed_ms, jobs.c.job_key) < read_cursor(cursor)
        queries = [query.where(is_older) for query in queries]
    rows = [row for query in queries for row in connection.execute(query.order_by(*_NEWEST_FIRST).limit(limit))]
    rows.sort(key=_order, reverse=True)
    return [entry_of(row) for row in rows[:limit]]
