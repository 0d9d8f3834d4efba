"""Reading a record of an outcome topic."""

import json
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from streams.core.events import Outcome
from streams.ledger.records import Event, EventFacts, Int, JobFacts, Letter, Name, Time, ms_of
from streams.wire import outcomes

_Ms = Annotated[int, Meta(ge=-62_135_596_800_000, le=253_402_300_799_999)]  # the years 1 to 9999

_TIMES = ("occurred_at", "due_at", "failed_at", "reported_at")
_EVERY_JOB_IS_ON = ("audit", "success")
_DESCRIBE_THE_JOB = ("scheduled", "verdict", "success", "dlq")
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class JobSummary(JobFacts, frozen=True):
    failed_ms: _Ms | None = field(default=None, name="failed_at")


class Arrival(EventFacts):
    """One record of an outcome topic. Times are epoch milliseconds."""

    at_ms: _Ms = field(default=0, name="occurred_at")
    due_ms: _Ms | None = field(default=None, name="due_at")
    job: JobSummary | None = None

    # What goes into the job's entry, and not into its timeline.
    id: Name | None = None
    tenant: Name | None = None
    version: Name | None = None
    language_from: Name | None = None
    language_to: Name | None = None
    locale: Name | None = None
    format: Name | None = None
    priority: Int | None = None
    import_id: Name | None = None
    failed_ms: _Ms | None = field(default=None, name="failed_at")
    reported_ms: _Ms | None = field(default=None, name="reported_at")
    metadata: str | None = None  # JSON
    source_text: str | None = None
    reported_text: str | None = None
    translated_text: str | None = None
    error_message: str | None = None
    document_uri: str | None = None
    artifact: dict[str, str] | None = None
    letter: str | None = None  # JSON of a Letter

    body: str | None = None  # JSON of its Event, if reading has made that anyway


def arrival_of(topic: Outcome, value: bytes) -> Arrival:
    """Raises ValueError, TypeError or RecursionError for a record that is not an outcome."""
    fields = outcomes.avro_fields(topic, value) if topic in _EVERY_JOB_IS_ON else None
    if fields is None or fields.get("command"):
        return any_arrival_of(topic, value)
    fields.setdefault("kind", topic)
    arrival = msgspec.convert(fields, Arrival)
    if (text := arrival.metadata) is not None:
        arrival.metadata = _metadata(text and json.loads(text)) if arrival.kind in _DESCRIBE_THE_JOB else None
    return arrival


def any_arrival_of(topic: Outcome, value: bytes) -> Arrival:
    """Of any topic, format and version, and twice as slow."""
    try:
        fields = outcomes.decode(topic, value)
    except OverflowError:
        raise ValueError("a time is out of range") from None
    if topic != "audit":
        fields["kind"] = topic
    letter = msgspec.json.encode(msgspec.convert(fields, Letter)).decode() if topic == "dlq" else None
    if letter:  # its advice may quote the job, so it is kept only where a purge erases it
        fields["advice"] = None
    body = msgspec.json.encode(event := msgspec.convert(fields, Event)).decode()
    metadata = _metadata(fields.get("metadata")) if event.kind in _DESCRIBE_THE_JOB else None
    job = event.job and _in_ms(fields["job"])
    return msgspec.convert(_in_ms(fields) | {"job": job, "metadata": metadata, "letter": letter, "body": body}, Arrival)


def _in_ms(fields: dict[str, Any]) -> dict[str, Any]:
    times = {name: fields[name] for name in _TIMES if fields.get(name) is not None}
    return fields | {name: ms_of(time) for name, time in msgspec.convert(times, dict[str, Time]).items()}


def _metadata(value: Any) -> str | None:
    return None if value is None else _as_json(value)
