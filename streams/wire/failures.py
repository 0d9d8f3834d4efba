"""The value of a record on `failures`, as a mapping."""

from contextlib import suppress
from typing import Any

from streams.core.intake.json_text import parse_json
from streams.core.intake.validate import Refused
from streams.wire.avro import CONFLUENT_HEADER_BYTES, CONFLUENT_MARKER, MARKER, UnknownSchema, schema
from streams.wire.registry import Registry

_MAX_SCHEMA_ID = 2**31 - 1


def decode(value: bytes | None, limit: int, registry: Registry | None = None) -> dict[str, Any]:
    """Raises Refused, with the cause, for anything else than a JSON object or an Avro failure event.

    Raises Held while the registry has not said what the record's schema is.
    """
    if not value:
        raise Refused("unreadable", f"The record's value is {'null' if value is None else 'empty'}.")
    if len(value) > limit:
        raise Refused("too_large", f"The record has {len(value):,} bytes; the pipeline's topics take {limit:,}.")
    if value.startswith(MARKER):
        return _avro(value)
    if value[0] == CONFLUENT_MARKER[0] and len(value) > CONFLUENT_HEADER_BYTES:
        return _framed(value, registry)
    return _json(value)


def _json(value: bytes) -> dict[str, Any]:
    try:
        event = parse_json(value.decode("utf-8-sig"), "The record")
    except UnicodeDecodeError as error:
        raise Refused("unreadable", f"The record is neither Avro nor UTF-8 (byte {error.start}).") from None
    event = _unquoted(event)
    if not isinstance(event, dict):
        raise Refused("invalid", "The record is JSON, but not an object.")
    return event


def _unquoted(value: Any) -> Any:
    """Kafka Connect writes a column of JSON, such as the payload of Debezium's outbox, as one string."""
    is_object = isinstance(value, str) and value.lstrip().startswith("{")
    return parse_json(value, "The string that is the record") if is_object else value


def _avro(value: bytes) -> dict[str, Any]:
    try:
        event = schema("failure").decode(value)
    except UnknownSchema:
        raise Refused("unreadable", "The record is Avro, but not of a failure schema that this version has.") from None
    except ValueError:
        raise Refused("unreadable", "The record is an Avro failure event, but it is cut short or damaged.") from None
    if event["metadata"] is not None:
        event["metadata"] = parse_json(event["metadata"], "metadata")
    return event


def _framed(value: bytes, registry: Registry | None) -> dict[str, Any]:
    if registry is None:
        raise Refused("unreadable", "The record looks like Avro in Confluent framing, but no [registry] url is set.")
    schema_id, body = int.from_bytes(value[1:CONFLUENT_HEADER_BYTES]), value[CONFLUENT_HEADER_BYTES:]
    if schema_id > _MAX_SCHEMA_ID:  # a registry answers this like a wrong URL, which would hold the partition for ever
        raise Refused("unreadable", "The record starts like Confluent framing, but with an impossible schema id.")
    writer = registry.writer(schema_id)
    if writer == "json":
        return _json(body)
    try:
        event = writer.read(body)
    except ValueError as problem:
        raise Refused("unreadable", f"The record names the schema with id {schema_id}, but is {problem}.") from None
    event = _unquoted(event)
    if not isinstance(event, dict):
        raise Refused("invalid", "The record's value is Avro, but not of a record type.")
    if isinstance(event.get("metadata"), str):
        with suppress(Refused):  # validation names it, unless a field mapping leaves it out
            event["metadata"] = parse_json(event["metadata"], "metadata")
    return event
