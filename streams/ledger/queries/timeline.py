"""One job in full: where it stands, its last dead letter and its timeline."""

from base64 import b64decode

import msgspec
from msgspec import Struct
from sqlalchemy import select

from streams.clock import now_ms
from streams.ledger import descriptions, packed_events
from streams.ledger.database import Database
from streams.ledger.queries.overview import provider_states
from streams.ledger.records import Entry, Event, Letter, event_of, ms_of
from streams.ledger.tables import events, jobs

MAX_TIMELINE = 1000

# Of the events of one millisecond: a cause before what follows from it.
_ORDER = {"scheduled": 0, "verdict": 0, "timeout-evidence": 2, "success": 3, "dlq": 3, "discarded": 3, "duplicate": 4}


class TimelineEvent(Struct, frozen=True):
    at_ms: int
    words: str
    event: Event


class JobTimeline(Struct, frozen=True):
    entry: Entry
    standing: str  # "Busy, next try at 14:05:00 UTC." or "Needs your attention: ..."
    letter: Letter | None  # its last dead letter, unless it has succeeded since or was purged
    original: str | None  # that letter's failure event, with what is not UTF-8 spelled out
    events: list[TimelineEvent]  # the last MAX_TIMELINE events, oldest first


def timeline_of(ledger: Database, entry: Entry) -> JobTimeline:
    """`entry` is one that `jobs.find` gave."""
    query = select(events.c.body).where(events.c.job_key == entry.job_key)
    with ledger.read() as connection:
        found = list(map(event_of, connection.scalars(query.order_by(events.c.at_ms.desc()).limit(MAX_TIMELINE))))
        packed = connection.scalar(select(jobs.c.timeline).where(jobs.c.job_key == entry.job_key))
    found += packed_events.events(packed, entry.job_key)
    lines = [TimelineEvent(ms_of(event.occurred_at), descriptions.describe_event(event), event) for event in found]
    lines.sort(key=lambda line: (line.at_ms, _ORDER.get(line.event.kind, 1), line.event.event_id))
    del lines[:-MAX_TIMELINE]
    letter = letter_of(entry)
    value = letter and letter.original and letter.original.get("value")
    stopped = next((p.state for p in provider_states(ledger) if p.name == entry.provider and p.state != "ok"), None)
    standing = descriptions.standing(entry, now_ms(), letter.advice if letter else None, stopped)
    successes = [line.event for line in lines if line.event.kind == "success"]
    if entry.status == "success" and successes and successes[-1].left_out:
        standing += " Some of its text was left out."
    asked_for = next((line.event.job.language_to for line in lines if line.event.job), None)
    if asked_for and entry.language_to not in (None, asked_for):
        standing += f" Its producer had asked for {asked_for}."
    original = b64decode(value).decode("utf-8", "backslashreplace") if value else None
    return JobTimeline(entry, standing, letter, original, lines)


def letter_of(entry: Entry) -> Letter | None:
    return msgspec.json.decode(entry.letter, type=Letter) if entry.letter else None
