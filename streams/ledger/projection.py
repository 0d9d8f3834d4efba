"""Putting a batch of outcomes into the tables. An event that is there already changes nothing."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, select

from streams.config.settings import Settings
from streams.ledger.bulk import chunks, upsert
from streams.ledger.current import CurrentChanges
from streams.ledger.entries import Entries
from streams.ledger.flags import Flags
from streams.ledger.fold import fold
from streams.ledger.records import Arrival, Entry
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
    keys = {arrival.event.job_key for arrival in arrivals if arrival.event.job_key}
    entries, flags = Entries(connection, keys), Flags(connection)
    seen = _seen(connection, entries.by_key.keys(), [a.event.event_id for a in arrivals if not _names_job(a)])
    forgets_after_ms = min(_MAX_SKEW_MS, settings.retry.dedupe_window.ms)
    rows: list[dict[str, Any]] = []
    spend, current = SpendChanges(), CurrentChanges()
    for arrival in arrivals:
        event, key = arrival.event, arrival.event.job_key or ""
        if event.event_id in seen:
            continue
        seen.add(event.event_id)
        entries.tally.count_event(arrival)
        entry = entries.by_key.get(key)
        if event.event_id not in in_spend:
            spend.count(arrival, entry)
        current.add_outcome(arrival)
        is_news = (flags.note(arrival) or event.kind in ("dlq", "gap")) and event.event_id not in old_news
        if not _names_job(arrival):
            rows.append(_row("", arrival, is_news))
            if entry:  # the table has forgotten the job, but a purge must still reach this entry
                entries.by_key[key] = fold(entry, arrival, forgets_after_ms)
        elif event.round and event.event_id in before_seed and not (entry and entry.round):
            # Only a closed job is ever forgotten. It may have been purged, so nothing of it comes back.
            if event.state:
                entries.by_key.pop(key, None)
        else:
            entries.by_key[key] = fold(entry or Entry(job_key=key), arrival, forgets_after_ms)
            rows.append(_row(key, arrival, is_news))
    entries.save()
    spend.save(connection)
    current.save(connection)
    upsert(connection, events, [row for row in rows if not row["job_key"] or row["job_key"] in entries.by_key])
    flags.save()


def _names_job(arrival: Arrival) -> bool:
    """A command for a job that the table does not have is refused with the key, but no origin."""
    return bool(arrival.event.job_key and arrival.event.origin)


def _seen(connection: Connection, keys: Collection[str], others: list[str]) -> set[str]:
    ids = select(events.c.event_id)
    queries = [ids.where(events.c.job_key.in_(chunk)) for chunk in chunks(keys)]
    queries += [ids.where(events.c.job_key == "", events.c.event_id.in_(chunk)) for chunk in chunks(others)]
    return {event_id for query in queries for event_id in connection.scalars(query)}


def _row(key: str, arrival: Arrival, notify: bool) -> dict[str, Any]:
    event = arrival.event
    return {
        "job_key": key,
        "event_id": event.event_id,
        "at_ms": arrival.at_ms,
        "command_id": event.command.id if event.command else None,
        "unsent_ms": arrival.at_ms if notify else None,
        "urgency": 2 * (event.next == "dlq") + (not event.stop_confirmed) if event.stage else None,
        "stage": event.stage,
        "body": arrival.body,
    }
