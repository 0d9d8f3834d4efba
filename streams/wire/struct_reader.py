"""Avro straight into a Struct, by generated code: no dictionary between them, and no second pass to check it.

It is a short cut for ordinary records. Where it raises, read the record in the general way, which says what is wrong
with it, if anything is. Where it does not, `msgspec.convert` of the general reader's fields gives the same Struct.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import count
from struct import Struct as Layout
from typing import Any, TypeVar

from msgspec import Struct, inspect

S = TypeVar("S", bound=Struct)

_SMALL = range(64)  # the numbers and lengths that take one byte, and that every bound must allow
_TIME_BYTES = 6  # until the year 2039; later ones take seven
_REFUSE = "raise ValueError"


def reader(schema: Any, kind: type[S], given: Mapping[str, Any]) -> Callable[[bytes, int], S]:
    """Takes a value, and where its fields begin. `given` has fields that the schema has not, by name."""
    code = _Code()
    body = [*code.record(schema, inspect.type_info(kind), "v", given), f"if at != len(data): {_REFUSE}", "return v"]
    exec("\n ".join(["def generated(data, at):", *body]), code.names)
    read: Callable[[bytes, int], S] = code.names["generated"]
    return read


def _long(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for shift in (0, 7, 14, 21, 28, 35, 42, 49, 56):
        number |= ((byte := data[at]) & 127) << shift
        at += 1
        if byte < 128:
            return (number >> 1) ^ -(number & 1), at
    raise ValueError


@lru_cache(4096)  # many jobs share a millisecond
def _time(start: bytes) -> tuple[int, int]:
    return _long(start, 0)


def _indented(lines: Iterator[str]) -> Iterator[str]:
    return (f" {line}" for line in lines)


class _Code:
    """Each method gives statements that set the variable `v` from `data`, and move `at` past it."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {"long": _long, "time": _time, "unpack": Layout("<d").unpack_from}
        self._numbers = count()

    def record(self, schema: Any, wanted: Any, v: str, given: Mapping[str, Any]) -> Iterator[str]:
        fields = {field.encode_name: field for field in wanted.fields}
        values = {name: self._name(given.get(name, field.default)) for name, field in fields.items()}
        for each in schema["fields"]:
            values[each["name"]] = variable = f"v{next(self._numbers)}"
            field = fields.get(each["name"])
            yield from self._value(each["type"], field.type if field else inspect.AnyType(), variable)
        if isinstance(wanted, inspect.StructType):
            yield f"{v} = {self._name(wanted.cls)}({', '.join(values[name] for name in fields)})"
        else:
            yield f"{v} = {{{', '.join(f'{name!r}: {values[name]}' for name in fields)}}}"

    def _name(self, value: Any) -> str:
        if value is None or value == ():
            return repr(value)
        self.names[name := f"c{next(self._numbers)}"] = value
        return name

    def _value(self, schema: Any, wanted: Any, v: str) -> Iterator[str]:
        takes_none = isinstance(wanted, inspect.UnionType | inspect.AnyType)
        if isinstance(wanted, inspect.UnionType):
            [wanted] = [each for each in wanted.types if not isinstance(each, inspect.NoneType)]
        if isinstance(schema, list):
            yield from (f"if not data[at]: {f'{v} = None; at += 1' if takes_none else _REFUSE}", "else:", " at += 1")
            yield from _indented(self._value(schema[1], wanted, v))
            return
        is_time = isinstance(schema, dict) and "logicalType" in schema
        match "time" if is_time else schema["type"] if isinstance(schema, dict) else schema:
            case "string":
                yield from self._string(wanted, v)
            case "time":
                yield f"{v}, n = time(data[at : at + {_TIME_BYTES + 1}]); at += n"
                yield from _within(wanted, v)
            case "int" | "long":
                yield from _number(v, _within(wanted, v))
            case "double":
                yield f"[{v}] = unpack(data, at); at += 8"
                yield from _within(wanted, v)
            case "boolean":
                yield f"{v} = data[at] > 0; at += 1"
            case "record" if isinstance(wanted, inspect.StructType | inspect.TypedDictType):
                yield from self.record(schema, wanted, v, {})
            case "array" if isinstance(wanted, inspect.VarTupleType):
                yield from (f"{v} = ()", "if data[at]:", " n, at = long(data, at)", f" if n < 0: {_REFUSE}")
                yield from (f" {v}s = []", " for _ in range(n):")
                yield from _indented(_indented(self._value(schema["items"], wanted.item_type, f"{v}i")))
                yield from (f"  {v}s.append({v}i)", f" {v} = tuple({v}s)", f" if data[at]: {_REFUSE}", "at += 1")
            case _:
                yield _REFUSE

    def _string(self, wanted: Any, v: str) -> Iterator[str]:
        longest = getattr(wanted, "max_length", None)
        yield from _number("n", iter([f"if not 0 <= n{f' <= {longest}' if longest else ''}: {_REFUSE}"]))
        yield f"{v} = data[at : (at := at + n)].decode()"
        if isinstance(wanted, inspect.LiteralType):
            yield f"if {v} not in {self._name(frozenset(wanted.values))}: {_REFUSE}"
        elif pattern := getattr(wanted, "pattern", None):
            yield f"if not {self._name(re.compile(pattern).search)}({v}): {_REFUSE}"


def _number(v: str, checks: Iterator[str]) -> Iterator[str]:
    """The checks are left out for a number that is in `_SMALL`."""
    yield from (f"{v} = data[at]", f"if not {v} & 129: {v} >>= 1; at += 1", "else:")
    yield f" if {v} & 129 == 128 and data[at + 1] < 128: {v} = {v} - 128 >> 1 | data[at + 1] << 6; at += 2"
    yield f" else: {v}, at = long(data, at)"
    yield from _indented(checks)


def _within(wanted: Any, v: str) -> Iterator[str]:
    if getattr(wanted, "le", None) is not None:
        assert wanted.ge <= _SMALL[0] <= _SMALL[-1] <= wanted.le
        yield f"if not {wanted.ge} <= {v} <= {wanted.le}: {_REFUSE}"
