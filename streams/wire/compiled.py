"""Avro writers and readers as straight-line Python, generated from one of our own schemas.

fastavro interprets the schema for every field of every record, which took half of a worker's time. These functions
give the same bytes and values several times faster; the tests hold them to fastavro on every schema.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from struct import Struct
from typing import Any

Writer = Callable[[Mapping[str, Any], bytes], bytes]  # the fields, and what goes before them
StructWriter = Callable[..., bytes]  # the object, and then the fields that are given apart
Reader = Callable[[bytes, int], dict[str, Any]]  # the value, and where its fields begin

_DOUBLE = Struct("<d")
_SHORT = 8192
_SHIFTS = tuple(range(0, 70, 7))
_TIME_BYTES = 6  # of every time from 1970 to 2039
_MOST_TIMES = 8192
_times: dict[bytes, int] = {}  # that were read lately: many jobs share a millisecond


class Unsupported(Exception):
    """The schema has a type that is left to fastavro."""


def _long(number: int) -> bytes:
    number = (number << 1) ^ (number >> 63)
    if not 0 <= number < 1 << 64:
        raise OverflowError
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)
    return bytes(out)


def _read_long(data: bytes, start: int) -> tuple[int, int]:
    number, at = 0, start
    for shift in _SHIFTS:
        byte = data[at]
        at += 1
        number |= (byte & 127) << shift
        if byte < 128:
            number = (number >> 1) ^ -(number & 1)
            if at - start == _TIME_BYTES:
                if len(_times) > _MOST_TIMES:
                    _times.clear()
                _times[data[start:at]] = number
            return number, at
    raise OverflowError


def _read_size(data: bytes, at: int) -> tuple[int, int]:
    if data[at] > 127 and data[at + 1] < 128 and not data[at] & 1:  # up to 8,191, as most are
        return (data[at] - 128 >> 1) + (data[at + 1] << 6), at + 2
    size, at = _read_long(data, at)
    if not 0 <= size <= len(data):  # our writers never give a block its size in bytes, which a negative count means
        raise OverflowError
    return size, at


_HELPERS = {
    "long": lru_cache(4096)(_long),  # most are times, and many jobs share a millisecond
    "read_long": _read_long,
    "read_size": _read_size,
    "times": _times,
    "SHORT": [_long(number) for number in range(_SHORT)],
    "SOME_SHORT": [b"\2" + _long(number) for number in range(_SHORT)],
    "pack": _DOUBLE.pack,
    "unpack": _DOUBLE.unpack_from,
}


def writer(schema: Any) -> Writer:
    body = ["out = [head]", *_write(schema, "v"), "return b''.join(out)"]
    write: Writer = _define("v, head", body)
    return write


def struct_writer(schema: Any, head: bytes, given: Sequence[str] = ()) -> StructWriter:
    """For an object with an attribute for every field but those `given`, which saves making a dictionary of it."""
    body = [f"out = [{head!r}]"]
    for field in schema["fields"]:
        name = field["name"]
        body += [f"v_ = given_{name}" if name in given else f"v_ = v.{name}", *_write(field["type"], "v_")]
    parameters = ", ".join(["v", *(f"given_{name}" for name in given)])
    write: StructWriter = _define(parameters, [*body, "return b''.join(out)"])
    return write


def reader(schema: Any) -> Reader:
    body = [*_read(schema, "v"), "if at != len(data): raise EOFError", "return v"]
    read: Reader = _define("data, at", body)
    return read


def _define(parameters: str, body: list[str]) -> Any:
    names: dict[str, Any] = dict(_HELPERS)
    exec("\n".join([f"def generated({parameters}):", *_indented(body)]), names)
    return names["generated"]


def _indented(lines: Iterator[str] | list[str]) -> Iterator[str]:
    return (f" {line}" for line in lines)


def _kind(schema: Any) -> str:
    if isinstance(schema, list):
        return "optional" if len(schema) == 2 and schema[0] == "null" else "union"
    return str(schema["type"] if isinstance(schema, dict) else schema)


def _write(schema: Any, v: str) -> Iterator[str]:
    """Statements that append the variable `v` to `out`. What is nested in it gets a longer name."""
    inner = f"{v}_"
    match _kind(schema):
        case "optional" if _kind(schema[1]) == "string":
            yield from (rf"if {v} is None: out.append(b'\0')", "else:", f" {v} = {v}.encode(); n = len({v})")
            yield rf" out.append(SOME_SHORT[n] if n < {_SHORT} else b'\2' + long(n)); out.append({v})"
        case "optional":
            yield from (rf"if {v} is None: out.append(b'\0')", "else:", r" out.append(b'\2')")
            yield from _indented(_write(schema[1], v))
        case "string":
            yield from (rf"if {v} == '': out.append(b'\0')", "else:", f" {v} = {v}.encode()")
            yield from _indented(_write("bytes", v))
        case "bytes":
            yield f"n = len({v}); out.append(SHORT[n] if n < {_SHORT} else long(n)); out.append({v})"
        case "int" | "long":
            yield f"out.append(SHORT[{v}] if 0 <= {v} < {_SHORT} else long({v}))"
        case "double":
            yield f"out.append(pack({v}))"
        case "boolean":
            yield rf"out.append(b'\1' if {v} else b'\0')"
        case "record":
            for field in schema["fields"]:
                name = repr(field["name"])
                yield (
                    f"{inner} = {v}.get({name}, {field['default']!r})"
                    if "default" in field
                    else f"{inner} = {v}[{name}]"
                )
                yield from _write(field["type"], inner)
        case "array":
            yield from (f"if {v}: out.append(long(len({v})))", f"for {inner} in {v}:")
            yield from _indented(_write(schema["items"], inner))
            yield r"out.append(b'\0')"
        case "map":
            yield from (f"if {v}: out.append(long(len({v})))", f"for key, {inner} in {v}.items():")
            yield from _indented([*_write("string", "key"), *_write(schema["values"], inner)])
            yield r"out.append(b'\0')"
        case other:
            raise Unsupported(other)


def _read(schema: Any, v: str) -> Iterator[str]:
    """Statements that set the variable `v` from `data` and move `at` past it."""
    inner = f"{v}_"
    match _kind(schema):
        case "optional":
            yield from ("at += 1", f"if not data[at - 1]: {v} = None", "else:")
            yield from _indented(_read(schema[1], v))
        case "string" | "bytes" as kind:
            empty, decode = ("''", ".decode()") if kind == "string" else ("b''", "")
            yield from (f"if not (n := data[at]): {v} = {empty}; at += 1", "else:")
            yield " if n < 128 and not n & 1: begin = at + 1; at = begin + (n >> 1)"
            yield " else: n, begin = read_size(data, at); at = begin + n"
            yield f" {v} = data[begin:at]{decode}"
        case "int" | "long":
            yield f"if ({v} := data[at]) < 128: {v} = ({v} >> 1) ^ -({v} & 1); at += 1"
            yield f"elif ({v} := times.get(data[at : at + {_TIME_BYTES}])) is not None: at += {_TIME_BYTES}"
            yield f"else: {v}, at = read_long(data, at)"
        case "double":
            yield f"[{v}] = unpack(data, at); at += 8"
        case "boolean":
            yield f"{v} = data[at] > 0; at += 1"
        case "record":
            names = {field["name"]: f"{inner}{number}" for number, field in enumerate(schema["fields"])}
            for field in schema["fields"]:
                yield from _read(field["type"], names[field["name"]])
            yield f"{v} = {{{', '.join(f'{name!r}: {variable}' for name, variable in names.items())}}}"
        case "array":
            yield f"{v} = []"
            yield from _blocks([*_read(schema["items"], inner), f"{v}.append({inner})"])
        case "map":
            yield f"{v} = {{}}"
            yield from _blocks([*_read("string", f"{v}k"), *_read(schema["values"], inner), f"{v}[{v}k] = {inner}"])
        case other:
            raise Unsupported(other)


def _blocks(item: list[str]) -> Iterator[str]:
    yield from ("while n := data[at]:", " if n < 128 and not n & 1: n >>= 1; at += 1")
    yield from (" else: n, at = read_size(data, at)", " for _ in range(n):")
    yield from _indented(_indented(item))
    yield "at += 1"
