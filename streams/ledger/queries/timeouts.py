"""The evidence of timeouts, most urgent first."""

from msgspec import Struct
from sqlalchemy import func, select

from streams.errors import ConfigError
from streams.ledger.database import Database
from streams.ledger.descriptions import standing
from streams.ledger.entries import entry_of
from streams.ledger.filters import UNFINISHED
from streams.ledger.queries.jobs import previews
from streams.ledger.queries.listing import MAX_PAGE
from streams.ledger.records import Entry, Event, event_of
from streams.ledger.tables import events, jobs

_IS_TIMEOUT = events.c.urgency.is_not(None)


class Stage(Struct, frozen=True):
    name: str
    timeouts: int
    unconfirmed: int  # the work is not known to have stopped
    ended: int  # the job became a dead letter, as a quarantined one does


class Timeout(Struct, frozen=True):
    at_ms: int
    event: Event
    entry: Entry  # as `jobs.previews` gives it; quarantined now if its status is dlq and its reason says so

    def advice(self, now_ms: int) -> str:
        """The evidence's own while the job is where the timeout left it; after that, where the job stands."""
        left_as = ("dlq",) if self.event.next == "dlq" else UNFINISHED
        if self.event.advice and self.entry.round == self.event.round and self.entry.status in left_as:
            return self.event.advice
        return standing(self.entry, now_ms)


def stages(ledger: Database) -> list[Stage]:
    unconfirmed, ended = func.sum(events.c.urgency % 2), func.sum(events.c.urgency // 2)
    query = select(events.c.stage, func.count(), unconfirmed, ended).where(_IS_TIMEOUT).group_by(events.c.stage)
    with ledger.read() as connection:
        return [Stage(*row) for row in connection.execute(query.order_by(func.count().desc(), events.c.stage))]


def timeouts(ledger: Database, stage: str | None = None, limit: int = 50, offset: int = 0) -> list[Timeout]:
    """First those that ended their job, then the unconfirmed stops, then the rest; the newest first within each."""
    if not (1 <= limit <= MAX_PAGE and 0 <= offset < 2**31):
        raise ConfigError(f"A page has from 1 to {MAX_PAGE:,} timeouts, and starts at 0 or later.")
    query = select(events.c.job_key, events.c.at_ms, events.c.body).where(_IS_TIMEOUT)
    if stage is not None:
        query = query.where(events.c.stage == stage)
    query = query.order_by(events.c.urgency.desc(), events.c.at_ms.desc()).limit(limit).offset(offset)
    with ledger.read() as connection:
        rows = connection.execute(query).all()
        found = connection.execute(previews().where(jobs.c.job_key.in_({row.job_key for row in rows})))
        entries = {row.job_key: entry_of(row) for row in found}
    return [Timeout(at_ms, event_of(body), entries[key]) for key, at_ms, body in rows if key in entries]
