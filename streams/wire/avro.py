"""Avro's single-object encoding, over every version of the schemas in schemas/."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, cast

from fastavro import parse_schema, schemaless_reader, schemaless_writer
from fastavro.schema import fingerprint, to_parsing_canonical_form

from streams.wire import compiled

MARKER = b"\xc3\x01"
HEADER_BYTES = 10
CONFLUENT_MARKER = b"\0"  # and then the schema's id in a registry
CONFLUENT_HEADER_BYTES = 5

_PACKAGE = Path(__file__).parents[1]
# The wheel has them inside the package; a checkout has them beside it.
SCHEMAS = _PACKAGE / "schemas" if (_PACKAGE / "schemas").is_dir() else _PACKAGE.parent / "schemas"


class UnknownSchema(ValueError):
    """Avro that no version of the schema here has written."""


class Schema:
    """One record type. It writes the newest version and reads them all. Times are epoch milliseconds."""

    def __init__(self, name: str) -> None:
        paths = sorted(SCHEMAS.glob(f"{name}.v*.avsc"), key=lambda path: int(path.suffixes[-2][2:]))
        versions = [json.loads(path.read_bytes(), object_hook=_plain_times) for path in paths]
        self.name = name
        self.text = paths[-1].read_text("utf-8")
        self._versions = {_header(version): parse_schema(version) for version in versions}
        self.header = _header(versions[-1])
        self._newest = self._versions[self.header]
        self._write: compiled.Writer = self._interpreted
        self._read: compiled.Reader | None = None
        with suppress(compiled.Unsupported):
            self._write, self._read = compiled.writer(versions[-1]), compiled.reader(versions[-1])

    def encode(self, fields: Mapping[str, Any], header: bytes | None = None) -> bytes:
        """`header` replaces the single-object one, for another framing."""
        return self._write(fields, header or self.header)

    def struct_encoder(self, header: bytes | None = None, given: Sequence[str] = ()) -> compiled.StructWriter:
        """As `encode`, of an object that has the fields as attributes. Those `given` are passed after it instead."""
        return compiled.struct_writer(json.loads(self.text, object_hook=_plain_times), header or self.header, given)

    def wrote(self, value: bytes) -> bool:
        return value[:HEADER_BYTES] in self._versions

    def decode(self, value: bytes) -> dict[str, Any]:
        writer = self._versions.get(value[:HEADER_BYTES])
        if writer is None:
            raise (UnknownSchema if value.startswith(MARKER) else ValueError)(f"not a known {self.name} record")
        reader = None if writer is self._newest else self._newest
        try:
            if self._read and reader is None:
                return self._read(value, HEADER_BYTES)
            return cast("dict[str, Any]", schemaless_reader(BytesIO(value[HEADER_BYTES:]), writer, reader))
        except Exception as error:  # a reader raises whatever the damage happens to cause
            raise ValueError(f"a damaged {self.name} record") from error

    def decode_body(self, body: bytes) -> dict[str, Any]:
        """A record whose header does not name a version. As versions only append fields, just one uses up the body."""
        if self._read:
            with suppress(Exception):
                return self._read(body, 0)
        for writer in reversed(self._versions.values()):
            buffer = BytesIO(body)
            with suppress(Exception):
                fields = schemaless_reader(buffer, writer, None if writer is self._newest else self._newest)
                if buffer.tell() == len(body):
                    return cast("dict[str, Any]", fields)
        raise UnknownSchema(f"not a known {self.name} record")

    def _interpreted(self, fields: Mapping[str, Any], header: bytes) -> bytes:
        buffer = BytesIO()
        schemaless_writer(buffer, self._newest, fields)
        return header + buffer.getvalue()


@cache
def schema(name: str) -> Schema:
    return Schema(name)


def _plain_times(node: dict[str, Any]) -> Any:
    """A timestamp is a long on the wire, and converting each one to and from a datetime costs more than the rest."""
    return "long" if node.get("logicalType") == "timestamp-millis" else node


def _header(version: Any) -> bytes:
    return MARKER + bytes.fromhex(fingerprint(to_parsing_canonical_form(version), "CRC-64-AVRO"))
