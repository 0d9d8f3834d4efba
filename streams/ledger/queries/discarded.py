"""The jobs that were given up: by an operator, a rule or their producer."""

from sqlalchemy import Connection

from streams.ledger.filters import JobFilter
from streams.ledger.queries.listing import Listing
from streams.ledger.tallies import counts


def _tallied(connection: Connection, where: JobFilter) -> int | None:
    return counts(connection, "status").get("discarded", 0) if where == JobFilter() else None


LISTING = Listing(("discarded",), _tallied)
page = LISTING.page
