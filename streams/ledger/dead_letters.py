"""The jobs that are dead now: in pages, in full, and grouped by cause."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Select, func, select, tuple_

from streams.errors import ConfigError
from streams.ledger.database import Database
from streams.ledger.descriptions import advice
from streams.ledger.entries import entry_of
from streams.ledger.filters import JobFilter
from streams.ledger.jobs import conditions, previews
from streams.ledger.records import Entry
from streams.ledger.tables import jobs
from streams.ledger.tallies import counts

MAX_PAGE = 1000
_EVERY = JobFilter()


class Page(Struct, frozen=True):
    entries: list[Entry]  # newest first, as `jobs.previews` gives them
    total: int  # that match, on all pages
    next: str | None  # the `after` of the next page


class Group(Struct, frozen=True):
    reason: str
    error_code: str  # empty for none
    jobs: int
    advice: str


def page(ledger: Database, where: JobFilter = _EVERY, limit: int = 50, after: str | None = None) -> Page:
    """`after` names the last dead letter of the page before, so none is skipped when others are resolved."""
    if not 1 <= limit <= MAX_PAGE:
        raise ConfigError(f"A page has from 1 to {MAX_PAGE:,} dead letters.")
    with ledger.read() as connection:
        entries = _after(connection, previews().where(*conditions(ledger, where, "dlq")), after, limit + 1)
        is_whole = after is None and len(entries) <= limit
        total = len(entries) if is_whole else _count(ledger, connection, where)
    return Page(entries[:limit], total, _cursor(entries[limit - 1]) if len(entries) > limit else None)


def each(ledger: Database, where: JobFilter = _EVERY, *, full: bool = False) -> Iterator[Entry]:
    """All that match, newest first, a page in memory at a time."""
    query, after = (jobs.select() if full else previews()).where(*conditions(ledger, where, "dlq")), None
    with ledger.read() as connection:
        while entries := _after(connection, query, after, 100 if full else MAX_PAGE):
            yield from entries
            after = _cursor(entries[-1])


def count(ledger: Database, where: JobFilter = _EVERY) -> int:
    with ledger.read() as connection:
        return _count(ledger, connection, where)


def groups(ledger: Database, where: JobFilter = _EVERY) -> list[Group]:
    """By reason and error code, largest first."""
    with ledger.read() as connection:
        return _groups(ledger, connection, where)


def labels(ledger: Database) -> dict[str, int]:
    """The labels in use, each with how many dead letters have it."""
    with ledger.read() as connection:
        return counts(connection, "label")


def _groups(ledger: Database, connection: Connection, where: JobFilter) -> list[Group]:
    if _is_tallied(where):
        causes = [(cause.partition(" "), size) for cause, size in counts(connection, "cause").items()]
        found = [
            (reason, code, size)
            for (reason, _, code), size in causes
            if reason in (where.reasons or [reason]) and code in (where.error_codes or [code])
        ]
    else:
        cause = jobs.c.reason, jobs.c.error_code
        rows = connection.execute(
            select(*cause, func.count()).where(*conditions(ledger, where, "dlq")).group_by(*cause)
        )
        found = [(reason or "", code or "", size) for reason, code, size in rows]
    found.sort(key=lambda group: (-group[2], group))
    return [Group(reason, code, size, advice(reason)) for reason, code, size in found]


def _is_tallied(where: JobFilter) -> bool:
    return where == JobFilter(reasons=where.reasons, error_codes=where.error_codes)


def _count(ledger: Database, connection: Connection, where: JobFilter) -> int:
    if _is_tallied(where):
        return sum(group.jobs for group in _groups(ledger, connection, where))
    return connection.scalar(select(func.count()).where(*conditions(ledger, where, "dlq"))) or 0


def _cursor(entry: Entry) -> str:
    return f"{entry.changed_ms}.{entry.job_key}"


def _after(connection: Connection, query: Select[Any], cursor: str | None, limit: int) -> list[Entry]:
    if cursor is not None:
        changed_ms, _, key = cursor.partition(".")
        if not (changed_ms.isdecimal() and len(changed_ms) < 18):
            raise ConfigError("That is not a page's cursor.")
        query = query.where(tuple_(jobs.c.changed_ms, jobs.c.job_key) < (int(changed_ms), key))
    newest_first = query.order_by(jobs.c.changed_ms.desc(), jobs.c.job_key.desc())
    return [entry_of(row) for row in connection.execute(newest_first.limit(limit))]
