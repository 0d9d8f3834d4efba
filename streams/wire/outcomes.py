"""The four outcome topics as Avro or JSON, each record made to fit its topic."""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import asdict, replace

from streams.core.events import ADVICE, OUTCOMES, DeadLetterEvent, Event, Outcome
from streams.core.lifecycle.arrivals import STICKY
from streams.core.table import TooLarge
from streams.wire.avro import CONFLUENT_HEADER_BYTES, CONFLUENT_MARKER, MARKER, schema

Fields: TypeAlias = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TIMES = ("occurred_at", "failed_at", "reported_at", "due_at")

# What an event gives up to fit, in order. A translation is never among them.
_EXPENDABLE: dict[Outcome, tuple[str, ...]] = {
    "success": ("source_text", "reported_text"),
    "dlq": ("source_text", "answer", "original", "metadata"),
    "timeout-evidence": ("metadata",),
    "audit": ("metadata",),
}


class OutcomeEncoder:
    """`headers`, by topic, replace the single-object header with a registry's."""

    def __init__(self, format: str, limits: Mapping[str, int], headers: Mapping[str, bytes] | None = None) -> None:
        self._encoders: dict[Outcome, Callable[[Event], bytes]] = {
            topic: self._json if format == "json" else schema(topic).struct_encoder((headers or {}).get(topic))
            for topic in OUTCOMES
        }
        self._limits = limits
        self._blanks = {topic: _defaults(topic) for topic in OUTCOMES}

    def encode(self, event: Event) -> bytes:
        """Raises TooLarge for a success whose translation does not fit."""
        encode, limit = self._encoders[event.topic], self._limits[event.topic]
        if len(value := encode(event)) <= limit:
            return value
        for name in _EXPENDABLE[event.topic]:
            event = _without(event, name)
            if len(value := encode(event)) <= limit:
                return value
        raise TooLarge

    def _json(self, event: Event) -> bytes:
        plain = _with_times(self._blanks[event.topic] | asdict(event))
        plain["metadata"] = plain["metadata"] and msgspec.Raw(plain["metadata"])
        return msgspec.json.encode(plain)


def decode(topic: Outcome, value: bytes) -> Fields:
    """An outcome in either format, as its JSON form reads: times in RFC 3339, bytes in base64, metadata an object."""
    if (fields := avro_fields(topic, value)) is None:
        return dict(json.loads(value))
    event = _with_times(fields)
    event["metadata"] = event["metadata"] and json.loads(event["metadata"])
    if original := event.get("original"):
        for holder, name in [(original, "key"), (original, "value"), *((h, "value") for h in original["headers"])]:
            holder[name] = None if holder[name] is None else b64encode(holder[name]).decode()
    return event


def avro_fields(topic: Outcome, value: bytes) -> Fields | None:
    """As they were written, with times in epoch milliseconds. None if the outcome is not Avro."""
    if value.startswith(MARKER):
        return schema(topic).decode(value)
    if value.startswith(CONFLUENT_MARKER):  # read without the registry, whose outage would otherwise stop the ledger
        return schema(topic).decode_body(value[CONFLUENT_HEADER_BYTES:])
    return None


def _defaults(topic: Outcome) -> Fields:
    return {field["name"]: field.get("default") for field in json.loads(schema(topic).text)["fields"]}


def _rfc3339(ms: int) -> str:
    try:
        return (_EPOCH + timedelta(milliseconds=ms)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    except OverflowError:
        raise ValueError("an outcome with an impossible time") from None


def _with_times(event: dict[str, Any]) -> dict[str, Any]:
    for name in _TIMES:
        if event.get(name) is not None:
            event[name] = _rfc3339(event[name])
    if event.get("history"):
        event["history"] = [{**entry, "at": _rfc3339(entry["at"])} for entry in event["history"]]
    if event.get("job"):
        event["job"] = _with_times(dict(event["job"]))
    return event


def _without(event: Event, name: str) -> Event:
    smaller = replace(event, **{name: None})
    if name == "original" and isinstance(event, DeadLetterEvent) and event.original:
        smaller = replace(smaller, original_sha256=sha256(event.original["value"] or b"").hexdigest())
        if event.reason not in STICKY | {"too_large"}:
            message = f"The event does not fit this topic. It was {event.reason}: {event.error_message}"
            smaller = replace(smaller, reason="too_large", advice=ADVICE["too_large"], error_message=message)
    return smaller
