"""Putting a batch of outcomes into the tables. An event that is there already changes nothing."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from streams.config.settings import Settings
from streams.ledger import packed_events
from streams.ledger.bulk import find, upsert
from streams.ledger.current import CurrentChanges
from streams.ledger.entries import Entries
from streams.ledger.flags import Flags
from streams.ledger.projecting.arrivals import Arrival
from streams.ledger.projecting.fold import fold
from streams.ledger.records import Entry
from streams.ledger.spend import SpendChanges
from streams.ledger.tables import events

_MAX_SKEW_MS = 3_600_000


def project(
    connection: Connection,
    settings: Settings,
    arrivals: Sequence[Arrival],
    before_seed: Collection[str] = (),
    in_spend: Collection[str] = (),
    old_news: Collection[str] = (),
) -> None:
    """`before_seed` has the ids of the events that were written before the dedupe table was last read.

    `in_spend` has the ids of those that were counted as spend before a rebuild, and `old_news` of those that the
    webhook is not to be told of.
    """
    entries = Entries(connection, {event.job_key: None for event in arrivals if event.job_key})
    by_key, flags, spend, current = entries.by_key, Flags(connection), SpendChanges(), CurrentChanges()
    seen = _seen(connection, by_key, [event.event_id for event in arrivals if not (event.job_key and event.origin)])
    forgets_after_ms = min(_MAX_SKEW_MS, settings.retry.dedupe_window.ms)
    new: list[Arrival] = []
    rows: list[dict[str, Any]] = []
    for event in arrivals:
        event_id, kind, key = event.event_id, event.kind, event.job_key or ""
        if event_id in seen:
            continue
        seen.add(event_id)
        new.append(event)
        entry = by_key.get(key)
        if event_id not in in_spend:
            spend.count(event, entry)
        if kind == "success" or event.withdrawn_event_id:
            current.add_outcome(event)
        is_news = (flags.note(event) or kind in ("dlq", "gap")) and event_id not in old_news
        if not (key and event.origin):  # a command for a job that the table does not have is refused with no origin
            rows.append(_row("", event, is_news))
            if entry:  # the table has forgotten the job, but a purge must still reach this entry
                by_key[key] = fold(entry, event, forgets_after_ms)
        elif event_id in before_seed and event.round and not (entry and entry.round):
            # Only a closed job is ever forgotten. It may have been purged, so nothing of it comes back.
            if event.state:
                by_key.pop(key, None)
        else:
            by_key[key] = entry = fold(entry or Entry(key), event, forgets_after_ms)
            is_looked_for = is_news or kind == "dlq" or event.stage or event.command
            if is_looked_for or packed_events.count(entry.timeline) >= packed_events.MOST:
                rows.append(_row(key, event, is_news))
            else:
                entry.timeline = packed_events.with_event(entry.timeline, event)
    entries.tally.count_events(new)
    entries.save()
    spend.save(connection)
    current.save(connection)
    upsert(connection, events, [row for row in rows if not row["job_key"] or row["job_key"] in by_key])
    flags.save()


def _seen(connection: Connection, entries: Mapping[str, Entry], others: list[str]) -> set[str]:
    """The ids of these jobs' events, and those of the `others`, which are about no job, that are stored."""
    found = {event_id for entry in entries.values() for event_id in packed_events.ids(entry.timeline)}
    for keys in ([(key,) for key in entries], [("", event_id) for event_id in others]):
        found.update(event_id for (event_id,) in find(connection, events, keys, [events.c.event_id]))
    return found


def _row(key: str, event: Arrival, notify: bool) -> dict[str, Any]:
    return {
        "job_key": key,
        "event_id": event.event_id,
        "at_ms": event.at_ms,
        "command_id": event.command.id if event.command else None,
        "unsent_ms": event.at_ms if notify else None,
        "urgency": 2 * (event.next == "dlq") + (not event.stop_confirmed) if event.stage else None,
        "stage": event.stage,
        "body": packed_events.body_of(event),
    }
