"""What has become of given jobs, and the translations that stand now."""

from collections.abc import Iterable

from sqlalchemy import Connection

from streams.ledger.database import Database
from streams.ledger.entries import entry_of
from streams.ledger.filters import JobFilter
from streams.ledger.queries.jobs import conditions
from streams.ledger.queries.listing import Listing
from streams.ledger.records import Entry
from streams.ledger.tables import jobs

SUCCESSES = Listing(("success",), lambda *_: None)


def entries(ledger: Database, connection: Connection, keys: Iterable[str], where: JobFilter) -> dict[str, Entry]:
    query = jobs.select().where(jobs.c.job_key.in_(list(keys)), *conditions(ledger, where))
    return {row.job_key: entry_of(row) for row in connection.execute(query)}


def translation(entry: Entry) -> str | None:
    """The text, or a translated document's address. None if it was withdrawn, or the ledger does not have it."""
    # The topics are read in any order, so the text may still be that of an earlier round, which was withdrawn.
    if entry.status != "success" or entry.outcome_mark != entry.state_mark:
        return None
    return entry.artifact_uri or entry.translated_text
