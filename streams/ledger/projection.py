"""Putting a batch of outcomes into the tables. An event that is there already changes nothing."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Connection, select

from streams.config.settings import Settings
from streams.ledger.bulk import chunks, upsert
from streams.ledger.current import CurrentChanges
from streams.ledger.entries import Entries
from streams.ledger.fold import fold
from streams.ledger.records import HOLD, Arrival, Entry, ProviderFlag
from streams.ledger.spend import SpendChanges
from streams.ledger.tables import events, providers

HOLD_LASTS_MS = 150_000  # a worker repeats a hold each minute, so one that is older has ended with its worker
_MAX_SKEW_MS = 3_600_000

_Flags = dict[tuple[str, int], ProviderFlag]


def project(
    connection: Connection,
    settings: Settings,
    arrivals: Sequence[Arrival],
    before_seed: Collection[str] = (),
    in_spend: Collection[str] = (),
) -> None:
    """`before_seed` has the ids of the events that were written before the dedupe table was last read.

    `in_spend` has the ids of those that were counted as spend before a rebuild.
    """
    keys = {arrival.event.job_key for arrival in arrivals if arrival.event.job_key}
    entries, flags = Entries(connection, keys), _read_flags(connection)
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
        if not _names_job(arrival):
            rows.append(_row("", arrival, _note_provider(flags, arrival)))
            if entry:  # the table has forgotten the job, but a purge must still reach this entry
                entries.by_key[key] = fold(entry, arrival, forgets_after_ms)
        elif event.round and event.event_id in before_seed and not (entry and entry.round):
            # Only a closed job is ever forgotten. It may have been purged, so nothing of it comes back.
            if event.state:
                entries.by_key.pop(key, None)
        else:
            entries.by_key[key] = fold(entry or Entry(job_key=key), arrival, forgets_after_ms)
            rows.append(_row(key, arrival, event.kind == "dlq"))
    entries.save()
    spend.save(connection)
    current.save(connection)
    upsert(connection, events, [row for row in rows if not row["job_key"] or row["job_key"] in entries.by_key])
    upsert(connection, providers, [asdict(flag) for flag in flags.values()])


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


def _read_flags(connection: Connection) -> _Flags:
    rows = connection.execute(providers.select()).mappings()
    return {(row["provider"], row["partition"]): ProviderFlag(**row) for row in rows}


def _note_provider(flags: _Flags, arrival: Arrival) -> bool:
    """Follow a pause or a hold. Returns whether the webhook should be told of the event."""
    event, answer, at_ms = arrival.event, arrival.event.command, arrival.at_ms
    if event.provider and event.kind in ("held", "resumed"):
        partition, active = HOLD, event.kind == "held"
    elif event.provider and answer and answer.applied and answer.partition is not None:
        partition, active = answer.partition, answer.action == "pause"
    else:
        return event.kind == "gap"
    before = flags.get((event.provider, partition)) or ProviderFlag(provider=event.provider, partition=partition)
    lapsed = partition == HOLD and at_ms - before.heard_ms > HOLD_LASTS_MS
    changed = active != before.active or (active and (lapsed or event.failure_class != before.failure_class))
    flags[event.provider, partition] = ProviderFlag(
        provider=event.provider,
        partition=partition,
        active=active,
        since_ms=at_ms if changed else before.since_ms,
        heard_ms=at_ms,
        operator=event.operator,
        failure_class=event.failure_class,
        error_code=event.error_code,
        detail=event.detail,
    )
    return changed and partition == HOLD
