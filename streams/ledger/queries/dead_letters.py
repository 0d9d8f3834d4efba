"""The jobs that are dead now: in pages, in full, and grouped by cause."""

from msgspec import Struct
from sqlalchemy import Connection, func, select

from streams.ledger.database import Database
from streams.ledger.descriptions import advice
from streams.ledger.filters import JobFilter
from streams.ledger.queries.jobs import conditions
from streams.ledger.queries.listing import Listing
from streams.ledger.tables import jobs
from streams.ledger.tallies import counts

_EVERY = JobFilter()


class Group(Struct, frozen=True):
    reason: str
    error_code: str  # empty for none
    jobs: int
    advice: str


def groups(ledger: Database, where: JobFilter = _EVERY) -> list[Group]:
    """By reason and error code, largest first."""
    with ledger.read() as connection:
        found = _tallied_causes(connection, where)
        if found is None:
            cause = jobs.c.reason, jobs.c.error_code
            query = select(*cause, func.count()).where(*conditions(ledger, where, "dlq")).group_by(*cause)
            found = [(reason or "", code or "", size) for reason, code, size in connection.execute(query)]
    found.sort(key=lambda group: (-group[2], group))
    return [Group(reason, code, size, advice(reason)) for reason, code, size in found]


def labels(ledger: Database) -> dict[str, int]:
    """The labels in use, each with how many dead letters have it."""
    with ledger.read() as connection:
        return counts(connection, "label")


def _tallied_causes(connection: Connection, where: JobFilter) -> list[tuple[str, str, int]] | None:
    """None if the filter asks for more than the stored sums know."""
    if where != JobFilter(reasons=where.reasons, error_codes=where.error_codes):
        return None
    causes = [(cause.partition(" "), size) for cause, size in counts(connection, "cause").items()]
    return [
        (reason, code, size)
        for (reason, _, code), size in causes
        if reason in (where.reasons or [reason]) and code in (where.error_codes or [code])
    ]


def _tallied(connection: Connection, where: JobFilter) -> int | None:
    causes = _tallied_causes(connection, where)
    return None if causes is None else sum(size for _, _, size in causes)


LISTING = Listing(("dlq",), _tallied)
page, each, count = LISTING.page, LISTING.each, LISTING.count
