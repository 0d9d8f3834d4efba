"""Deleting what has been finished for longer than `ledger.keep`. An open job or dead letter is never deleted."""

from sqlalchemy import select

from streams.ledger import current, spend
from streams.ledger.database import Database
from streams.ledger.entries import remove
from streams.ledger.tables import events, jobs, tallies
from streams.ledger.tallies import HOUR_MS, HOURS_KEPT_MS, MINUTE_MS, MINUTES_KEPT_MS

BATCH = 1000


def prune(database: Database, now_ms: int) -> int:
    """One short transaction. Returns how many jobs it deleted: if that is BATCH, more may be left."""
    before_ms = now_ms - database.options.keep.ms
    finished = select(jobs.c.job_key).where(jobs.c.status.in_(["success", "discarded"]), jobs.c.changed_ms < before_ms)
    with database.write() as connection:
        keys = connection.scalars(finished.limit(BATCH)).all()
        remove(connection, keys)
        if len(keys) < BATCH:
            connection.execute(events.delete().where(events.c.job_key == "", events.c.at_ms < before_ms))
            current.forget_unused(connection, before_ms)
            spend.merge_old_minutes(connection, now_ms)
            for span_ms, kept_ms in ((MINUTE_MS, MINUTES_KEPT_MS), (HOUR_MS, HOURS_KEPT_MS)):
                old = tallies.c.start_ms < now_ms - kept_ms
                connection.execute(tallies.delete().where(tallies.c.span_ms == span_ms, old))
            connection.execute(tallies.delete().where(tallies.c.span_ms == 0, tallies.c.value == 0))
    return len(keys)
