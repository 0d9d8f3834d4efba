"""Entries and timelines as JSON: what `--json` prints. Times are RFC 3339."""

import json
from typing import Any

import msgspec

from streams.ledger.ledger import Freshness
from streams.ledger.queries.health import Verdict
from streams.ledger.queries.overview import Overview
from streams.ledger.queries.timeline import JobTimeline
from streams.ledger.records import Entry, time_of

_BRIEF = (
    *("id", "job_key", "status", "reason", "tenant", "version", "round", "provider", "language_from", "language_to"),
    *("failure_class", "error_code", "error_message", "attempts", "characters", "labels", "import_id", "purged"),
)
_MORE = (
    *("format", "priority", "tier", "calls", "reported_code", "resolved_by", "fallback_from", "copied", "note"),
    *("locale", "source_text", "reported_text", "translated_text", "document_uri", "artifact_uri"),
)


def time(ms: int | None) -> str | None:
    return None if ms is None else time_of(ms).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def brief(entry: Entry) -> dict[str, Any]:
    """Needs no more than `jobs.previews` gives."""
    return {name: getattr(entry, name) for name in _BRIEF} | {"since": time(entry.changed_ms)}


def unfinished(entry: Entry) -> dict[str, Any]:
    return brief(entry) | {"tier": entry.tier, "due_at": time(entry.due_ms), "calls": entry.calls}


def full(entry: Entry) -> dict[str, Any]:
    return (
        brief(entry)
        | {name: getattr(entry, name) for name in _MORE}
        | {
            "metadata": entry.metadata and json.loads(entry.metadata),
            "cost": entry.success_cost if entry.calls_cost is None else entry.calls_cost,
            "first_seen_at": time(entry.first_seen_ms),
            "due_at": time(entry.due_ms),
            "first_success_at": time(entry.first_success_ms),
        }
    )


def with_timeline(timeline: JobTimeline) -> dict[str, Any]:
    events = [msgspec.to_builtins(line.event) | {"words": line.words} for line in timeline.events]
    letter = msgspec.to_builtins(timeline.letter)
    return full(timeline.entry) | {"standing": timeline.standing, "dead_letter": letter, "timeline": events}


def status(now: Overview, freshness: Freshness, health: Verdict) -> dict[str, Any]:
    document: dict[str, Any] = msgspec.to_builtins(now)
    document["oldest_overdue"] = now.oldest_overdue and brief(now.oldest_overdue)
    document["spend"] = [{"provider": name} | amounts for name, amounts in document["spend"].items()]
    for provider in document["providers"]:
        provider["since"] = time(provider.pop("since_ms"))
    verdict = {"healthy": health.is_healthy, "health": health.sentence, "health_state": health.state}
    return verdict | document | {"stale": freshness.stale, "as_of": time(freshness.as_of_ms)}
