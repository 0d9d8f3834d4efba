"""What someone who leafs through a list needs besides its jobs: where a page is, and what to filter by."""

from msgspec import Struct
from sqlalchemy import func, select, tuple_

from streams.ledger.database import Database
from streams.ledger.filters import JobFilter
from streams.ledger.queries.jobs import conditions
from streams.ledger.queries.listing import Listing, cursor_of, read_cursor
from streams.ledger.tables import jobs

NEWEST_FOR_VALUES = 10_000


class Position(Struct, frozen=True):
    skipped: int = 0  # jobs before the page
    previous: str | None = None  # the `after` of the page before; none if that is the first


class Values(Struct, frozen=True):
    tenants: list[str]
    languages: list[str]
    providers: list[str]
    complete: bool  # else older jobs may have others


def position(ledger: Database, listing: Listing, where: JobFilter, limit: int, after: str | None) -> Position:
    """Of the page that `listing.page` gives for the same arguments."""
    if after is None:
        return Position()
    order = jobs.c.changed_ms, jobs.c.job_key
    is_before = tuple_(*order) >= read_cursor(after)
    skipped, nearest = 0, list[tuple[int, str]]()
    with ledger.read() as connection:
        for status in listing.statuses:
            wanted = [*conditions(ledger, where, status), is_before]
            skipped += connection.scalar(select(func.count()).where(*wanted)) or 0
            rows = connection.execute(select(*order).where(*wanted).order_by(*order).limit(limit + 1))
            nearest += [(row.changed_ms, row.job_key) for row in rows]
    return Position(skipped, cursor_of(*sorted(nearest)[limit]) if skipped > limit else None)


def values(ledger: Database, listing: Listing) -> Values:
    """Of the newest jobs only, so that a page does not slow down as its list grows."""
    found, complete = list[tuple[str | None, ...]](), True
    with ledger.read() as connection:
        for status in listing.statuses:
            query = select(jobs.c.tenant, jobs.c.language_to, jobs.c.provider).where(jobs.c.status == status)
            newest = query.order_by(jobs.c.changed_ms.desc()).limit(NEWEST_FOR_VALUES).subquery()
            groups = connection.execute(select(*newest.c, func.count()).group_by(*newest.c)).all()
            found += [tuple(group[:3]) for group in groups]
            complete &= sum(group[3] for group in groups) < NEWEST_FOR_VALUES

    def named(at: int) -> list[str]:
        return sorted({name for group in found if (name := group[at])}, key=lambda name: (name.casefold(), name))

    return Values(named(0), named(1), named(2), complete)
