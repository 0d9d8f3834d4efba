"""What the sink makes of a record: a success, a withdrawal, a purge, or nothing."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, TypeAlias

import msgspec
from msgspec import Meta, Struct

from streams.core.delivery.entries import Entry
from streams.core.events import ArtifactFields, Outcome
from streams.core.job import Origin
from streams.core.ordering import Stamp
from streams.wire.outcomes import decode

TOPICS: tuple[Outcome, ...] = ("success", "dlq", "audit")

_JobKey: TypeAlias = Annotated[str, Meta(pattern=r"^[!-~]{1,200}\Z")]


class Purge(Struct, frozen=True):
    job_key: str
    at_ms: int


Arrival: TypeAlias = Entry | Purge


class _Checked(Struct):
    """The fields that the sink itself relies on. Anyone may have written to the topic."""

    event_id: str
    job_key: _JobKey
    occurred_at: datetime
    version: str | None = None
    round: int | None = None
    origin: Origin | None = None
    failed_at: datetime | None = None
    reported_at: datetime | None = None
    metadata: dict[str, Any] | None = None
    translated_text: str | None = None
    artifact: ArtifactFields | None = None


def arrival_of(topic: Outcome, value: bytes) -> Arrival | None:
    """Raises ValueError for a record that is no outcome, and UnknownSchema for one from a newer release."""
    # Nearly all of `dlq` and `audit` is of no concern here, and these words are plain in Avro and in JSON.
    if (topic == "dlq" and b"withdrawn" not in value) or (topic == "audit" and b"purge" not in value):
        return None
    try:
        fields = {name: found for name, found in decode(topic, value).items() if found is not None}
        return _arrival(topic, fields)
    except (TypeError, AttributeError, RecursionError, msgspec.ValidationError):
        raise ValueError from None


def _arrival(topic: Outcome, fields: Mapping[str, Any]) -> Arrival | None:
    if topic == "dlq" and fields.get("reason") != "withdrawn":
        return None
    if topic == "audit" and fields.get("command", {}).get("action") != "purge":
        return None
    event = msgspec.convert(fields, _Checked)
    if topic == "audit":
        return Purge(event.job_key, _ms(event.occurred_at))
    if topic == "success" and event.translated_text is None and event.artifact is None:
        raise ValueError
    stamp = Stamp(
        event_id=event.event_id,
        job_key=event.job_key,
        version=event.version,
        failed_ms=_ms(event.failed_at) if event.failed_at else None,
        reported_ms=_ms(event.reported_at) if event.reported_at else None,
        partition=event.origin["partition"] if event.origin else 0,
        offset=event.origin["offset"] if event.origin else 0,
        round=event.round or 0,
        occurred_ms=_ms(event.occurred_at),
        withdrawn=topic == "dlq",
    )
    return Entry(stamp, dict(fields))


def _ms(time: datetime) -> int:
    return round(time.timestamp() * 1000)
