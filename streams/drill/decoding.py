"""Records as an outside consumer reads them: with fastavro and the published schemas, and none of our own codecs."""

import json
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, cast

import msgspec
from fastavro import parse_schema, schemaless_reader
from fastavro.schema import fingerprint, to_parsing_canonical_form

from streams.drill.evidence import Event, Outcome, SentCommand
from streams.errors import RetranslateError

_SINGLE_OBJECT = b"\xc3\x01"
_HEADER_BYTES = 10


def event(value: bytes) -> Event | None:
    try:
        return msgspec.json.decode(value, type=Event)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def outcome(topic: str, partition: int, value: bytes) -> Outcome:
    if (fields := _fields(topic, value)) is None:
        raise RetranslateError(f"A record on {topic} was written with none of the published schemas.")
    return msgspec.convert(fields | {"partition": partition}, Outcome)


def command(partition: int, value: bytes) -> SentCommand | None:
    """None for the other records of `control`, which are the classifier's verdicts."""
    fields = _fields("command", value)
    return None if fields is None else msgspec.convert(fields | {"partition": partition}, SentCommand)


def _fields(name: str, value: bytes) -> dict[str, Any] | None:
    schema = _published(name).get(value[:_HEADER_BYTES])
    return schema and cast("dict[str, Any]", schemaless_reader(BytesIO(value[_HEADER_BYTES:]), schema, None))


@cache
def _published(name: str) -> dict[bytes, Any]:
    """Each version of a schema, by the header that its records start with."""
    package = Path(__file__).parents[1]
    # The wheel has them inside the package; a checkout has them beside it.
    paths = [path for home in (package, package.parent) for path in home.glob(f"schemas/{name}.v*.avsc")]
    schemas = [json.loads(path.read_bytes(), object_hook=_without_logical_type) for path in paths]
    return {
        _SINGLE_OBJECT + bytes.fromhex(fingerprint(to_parsing_canonical_form(each), "CRC-64-AVRO")): parse_schema(each)
        for each in schemas
    }


def _without_logical_type(node: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in node.items() if name != "logicalType"}
