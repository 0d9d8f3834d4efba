"""Avro by a schema that someone else wrote, read in time and memory that are linear in the record."""

import json
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader

MAX_SCHEMA_CHARS = 1_000_000
MAX_DEPTH = 64
MAX_VALUES_PER_BYTE = 8
MAX_FREE_VALUES = 1000  # that one record type yields beyond what its bytes pay for

_NAMED = ("record", "error", "enum", "fixed")
_ONE_BYTE = 1 - MAX_VALUES_PER_BYTE


class UnusableSchema(ValueError):
    """The message completes "The schema ...", and quotes nothing of it."""


class ForeignSchema:
    """`texts` are the schemas that it refers to, each after those that it needs, and then its own."""

    def __init__(self, texts: Sequence[str]) -> None:
        if sum(map(len, texts)) > MAX_SCHEMA_CHARS:
            raise UnusableSchema(f"has more than {MAX_SCHEMA_CHARS:,} characters")
        named: dict[str, Any] = {}
        try:
            parsed = [parse_schema(json.loads(text, object_hook=_plain), named) for text in texts]
        except Exception:  # fastavro raises whatever the mistake happens to cause
            raise UnusableSchema("is not valid Avro") from None
        self._schema = parsed[-1]
        _Meter(named).measure(self._schema, 0)

    def read(self, body: bytes) -> Any:
        buffer = BytesIO(body)
        try:
            value = schemaless_reader(buffer, self._schema)
        except Exception as error:
            raise ValueError("cut short or damaged") from error
        if buffer.tell() != len(body):
            raise ValueError("longer than its schema says")
        return value


def _plain(node: dict[str, Any]) -> dict[str, Any]:
    """Converting a decimal or a date can fail, or take quadratic time, in a field that nothing reads."""
    if node.get("logicalType") != "timestamp-micros":  # as a bare number it would pass for milliseconds
        node.pop("logicalType", None)
    return node


class _Meter:
    """A null or an empty record takes no bytes, so ten bytes can announce 2^60 of them, and a type that contains
    itself can nest until the stack overflows. The reader cannot be interrupted, so such schemas are refused first.
    """

    def __init__(self, named: dict[str, Any]) -> None:
        self._named = named
        self._known: dict[str, tuple[int, int]] = {}

    def measure(self, node: Any, depth: int) -> tuple[int, int]:
        """The most values that it yields beyond what its bytes pay for, and how deep it nests."""
        if isinstance(node, str):
            node = self._named.get(node) or {"type": node}
        name = node["name"] if isinstance(node, dict) and node["type"] in _NAMED else ""
        known = self._known.get(name)
        if depth + (known[1] if known else 0) > MAX_DEPTH:
            raise UnusableSchema(f"contains itself or is nested more than {MAX_DEPTH} levels deep")
        measured = known or self._measure(node, depth + 1)
        if name:
            self._known[name] = measured
        return measured

    def _measure(self, node: Any, depth: int) -> tuple[int, int]:
        if isinstance(node, list):
            branches = [self.measure(branch, depth) for branch in node] or [(0, 0)]
            return max(free for free, _ in branches) - MAX_VALUES_PER_BYTE, 1 + max(height for _, height in branches)
        kind = node["type"]
        if kind in ("record", "error"):
            return self._record(node, depth)
        if kind in ("array", "map"):
            free, height = self.measure(node["items" if kind == "array" else "values"], depth)
            if free + (_ONE_BYTE if kind == "map" else 0) > 0:
                raise UnusableSchema("repeats values that take next to no bytes")
            return _ONE_BYTE, height + 1
        if kind == "fixed" and not (isinstance(node.get("size"), int) and node["size"] > 0):
            raise UnusableSchema("has a fixed type without a size above zero")
        return (1 if kind == "null" else _ONE_BYTE), 0

    def _record(self, node: dict[str, Any], depth: int) -> tuple[int, int]:
        total, tallest = 1, 0
        for field in node["fields"]:
            free, height = self.measure(field["type"], depth)
            total, tallest = total + free, max(tallest, height)
            if total > MAX_FREE_VALUES:
                raise UnusableSchema("repeats values that take next to no bytes")
        return total, tallest + 1
