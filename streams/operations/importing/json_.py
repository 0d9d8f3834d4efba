"""JSON Lines, and JSON that is an array of events, an object with one such array, or events one after another."""

import codecs
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import ijson  # type: ignore[import-untyped]

from streams.core.intake.json_text import MAX_DEPTH, parse_json
from streams.core.intake.validate import Refused
from streams.errors import ConfigError
from streams.operations.importing.fields import Column, Columns, Record, Records, Unusable
from streams.operations.importing.text import lines_of

# The C parser turns a lone surrogate into "?", which would make another job than the producer's.
_PARSER = ijson.get_backend("python")
_STEP = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def is_lines(path: Path, encoding: str, columns: Columns, *, by_name: bool) -> bool:
    """Whether the file has an event on each line. Where its first line does not tell, its name does."""
    with path.open(encoding=encoding) as file:
        first = file.read(1_000_000).lstrip("\ufeff \t\n").partition("\n")[0].strip()
    if first.startswith("[") or first == "{":
        return False
    try:
        value = parse_json(first, "")
    except Refused:
        return by_name
    return (isinstance(value, dict) and "id" in map(columns.field_of, value)) or by_name


def read_lines(path: Path, encoding: str, columns: Columns) -> Records:
    with path.open(encoding=encoding) as file:
        for number, line in enumerate(lines_of(file), 1):
            if line.strip():
                try:
                    yield _record(number, parse_json(line, "The line"), columns)
                except Refused as refused:
                    yield Record(number, Unusable(str(refused)), {}, [line.strip()])


def read_items(path: Path, encoding: str, columns: Columns) -> Records:
    depth, member = _layout(path, encoding)
    number, builder, inside = 0, ijson.ObjectBuilder(), member is None
    for level, event, value in _events(path, encoding):
        if member is not None and level == 1 and event == "map_key":
            inside = value == member
        if inside and level >= depth:
            builder.event(event, float(value) if isinstance(value, Decimal) else value)
            if level == depth and not event.startswith("start_"):
                number += 1
                yield _record(number, builder.value, columns)
                builder = ijson.ObjectBuilder()


def _layout(path: Path, encoding: str) -> tuple[int, str | None]:
    """How deep the events lie, and the member of the outer object that holds them."""
    arrays: dict[str, None] = {}
    key, previous = "", ""
    for level, event, value in _events(path, encoding):
        if level == 0 and event == "start_array":
            return 1, None
        if level == 1 and event == "map_key":
            key = value
        elif (level, previous, event) == (2, "start_array", "start_map"):
            arrays[key] = None
        previous = event
    if len(arrays) > 1:
        raise ConfigError(
            f"The JSON has several arrays ({', '.join(map(repr, arrays))}): keep the one with the failures."
        )
    return (2, next(iter(arrays))) if arrays else (0, None)


def _events(path: Path, encoding: str) -> Iterator[tuple[int, str, Any]]:
    """The parser's events, each with the number of containers around it."""
    level = 0
    with path.open("rb") as file:
        recoded = codecs.EncodedFile(
            file, "utf-8", "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        )
        try:
            for event, value in _PARSER.basic_parse(recoded, multiple_values=True):
                step = _STEP.get(event, 0)
                yield level + min(step, 0), event, value
                if (level := level + step) > MAX_DEPTH:
                    raise ConfigError(f"The JSON is nested more than {MAX_DEPTH} levels deep.")
        except UnicodeError:
            raise
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            at = re.search(r" at (\d+)$", str(error))  # the rest of the message may quote a user's text
            cause = f"see character {int(at[1]) + 1:,}" if at else "it is cut short, or a text in it is malformed"
            raise ConfigError(f"The file is not valid JSON: {cause}.") from None


def _record(number: int, value: Any, columns: Columns) -> Record:
    if not isinstance(value, dict):
        return Record(number, Unusable("It is JSON, but not an object."), {}, [value])
    return Record(number, _fields(value, columns), {Column(key): member for key, member in value.items()})


def _fields(value: dict[str, Any], columns: Columns) -> dict[str, Any] | Unusable:
    fields: dict[str, Any] = {}
    for key, member in value.items():
        if (name := columns.use(key)) in fields:
            return Unusable(f"Two of its names are both {name}: choose one with --map.")
        if name:
            fields[name] = member
    return fields
