"""The jobs that have not ended: in a tier, waiting at a worker, or in a call."""

from sqlalchemy import Connection

from streams.ledger.filters import UNFINISHED, JobFilter
from streams.ledger.queries.listing import Listing
from streams.ledger.tallies import counts


def _tallied(connection: Connection, where: JobFilter) -> int | None:
    if where != JobFilter():
        return None
    return sum(count for status, count in counts(connection, "status").items() if status in UNFINISHED)


LISTING = Listing(UNFINISHED, _tallied)
page, each, count = LISTING.page, LISTING.each, LISTING.count
