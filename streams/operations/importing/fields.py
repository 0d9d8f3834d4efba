"""From the names and values that people's files have to the fields of a failure event."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from streams.core.intake import targets
from streams.core.intake.json_text import parse_json
from streams.core.intake.mapping import FIELDS, truth
from streams.core.intake.validate import Refused
from streams.core.text.leftovers import NULLS
from streams.errors import ConfigError
from streams.operations.sheets import Formatted

HINTS = ("retry_count", "retry_after", "priority", "failed_at")
_ALIASES = {
    **dict.fromkeys(("sourcelanguage", "sourcelang"), "language_from"),
    **dict.fromkeys(("targetlanguage", "targetlang"), "language_to"),
}
_AS_TYPED = ("id", "source_text")  # a change to either would make another job than the producer's
_AS_SHOWN = (*_AS_TYPED, "tenant", "version")
_NO_LANGUAGE = ("NA", "None", "null")  # as R, Python and JavaScript write no value. Nauruan is `na`.
_WHOLE = re.compile(r"[+-]?\d{1,15}(?:\.0{1,2})?|[+-]?\d(?:\.\d{1,15})?[eE]\+?\d{1,2}")  # not 1.000, which is ambiguous
_ROUNDED_ID = re.compile(r"\s*\d(?:[.,]\d+[eE]\+?|[eE]\+)\d{1,3}\s*")  # not 1e15, which may be hexadecimal
_FIRST_EPOCH = 10**8  # 1973. A smaller number is a spreadsheet's count of days.


class Column(NamedTuple):
    name: str
    position: int = 0  # tells columns of one name apart


class Unusable(NamedTuple):
    """In place of a row or a cell that cannot be read."""

    cause: str
    raw: str = ""  # what the source has there


class Record(NamedTuple):
    line: int  # in a JSON array, the item's number
    values: dict[str, Any] | Unusable  # by field
    cells: dict[Column, Any]  # all of them, as the source has them
    rest: Sequence[Any] = ()  # what lies in no column


Records: TypeAlias = Iterator[Record]


@lru_cache(4096)
def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


_KNOWN = {_squashed(name): name for name in FIELDS} | _ALIASES


def field_named(name: str) -> str | None:
    """`Source Text`, `sourceText` and `source-text` are all `source_text`."""
    head, dot, key = name.strip().partition(".")
    return f"metadata.{key}" if key and _squashed(head + dot) == "metadata" else _KNOWN.get(_squashed(name))


@dataclass
class Columns:
    """`--map` and `--set`, and which of a source's names they leave unused."""

    renamed: dict[str, str | None] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, None] = field(default_factory=dict)
    unmatched: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, maps: Iterable[str], sets: Iterable[str]) -> "Columns":
        columns = cls()
        for text in maps:
            name, equals, target = text.rpartition("=")
            if not equals:
                raise ConfigError(f"--map takes COLUMN=FIELD, such as 'Body=source_text', not {text!r}.")
            if target and not field_named(target) and field_named(name):  # written the other way round
                name, target = target, name
            columns.renamed[_squashed(name)] = _field(target, "--map") if target else None
            columns.unmatched[_squashed(name)] = name
        for text in sets:
            name, equals, value = text.partition("=")
            if not equals:
                raise ConfigError(f"--set takes FIELD=VALUE, such as language_to=es, not {text!r}.")
            columns.defaults[_field(name, "--set")] = value
        return columns

    def field_of(self, name: str) -> str | None:
        if _squashed(name) in self.renamed:
            return self.renamed[_squashed(name)]
        found = field_named(name)
        return None if found in self.renamed.values() else found  # a mapped column wins over the usual one

    def use(self, name: str) -> str | None:
        """`field_of`, for a name that the source really has."""
        self.unmatched.pop(_squashed(name), None)
        found = self.field_of(name)
        if found is None and name.strip() and len(self.ignored) < 100:
            self.ignored[name.strip()[:80]] = None
        return found

    def lacking(self, fields: Iterable[str | None]) -> list[str]:
        have = {*fields, *self.defaults}
        needs = [("id",), ("language_to",), ("source_text", "document.uri", "document")]
        return [choices[0] for choices in needs if have.isdisjoint(choices)]


def _field(name: str, option: str) -> str:
    if found := field_named(name):
        return found
    nearest = get_close_matches(name.lower(), FIELDS, 1)
    hint = f"did you mean {nearest[0]}?" if nearest else f"the fields are {', '.join(FIELDS)} and metadata.NAME."
    raise ConfigError(f"{option} names {name!r}, which is not a field: {hint}")


def event_of(values: Mapping[str, Any], defaults: Mapping[str, str]) -> dict[str, Any]:
    """Raises Refused for a value that cannot be what its owner meant. A doubtful hint is left for `classify`."""
    fields = {name: clean for name, value in values.items() if (clean := _clean(name, value)) is not None}
    for name, value in defaults.items():
        if name not in fields and (clean := _clean(name, value)) is not None:
            fields[name] = clean
    for name in [name for name in fields if "." in name]:
        holder, _, key = name.partition(".")
        if not isinstance(inner := fields.setdefault(holder, {}), dict):
            raise Refused("invalid", f"{holder} must be a JSON object.")
        inner.setdefault(key, fields.pop(name))
    return fields


def _clean(name: str, value: Any) -> Any:
    if isinstance(value, Formatted):
        value = _formatted(name, value)
    if isinstance(value, str):
        if name in ("id", "tenant", "version") and _ROUNDED_ID.fullmatch(value):
            raise Refused("invalid", f"{name} has been rounded by a spreadsheet: export the column as text.")
        if name in _AS_TYPED:
            return value if value.strip() else None
        value = value.strip()
        if not value or value in NULLS or (name.startswith("language_") and value in _NO_LANGUAGE):
            return None
    if value is None:
        return None
    if name in HINTS:
        return _hint(name, value)
    if isinstance(value, Unusable):
        raise Refused("invalid", f"{name} {value.cause}.")
    if name in ("metadata", "document") and isinstance(value, str):
        return parse_json(value, name)
    if name == "language_to" and isinstance(value, str):
        return targets.listed(value)
    if name == "resolved":
        return truth(value)
    if name == "options" and isinstance(value, str) and value.startswith("{"):
        return parse_json(value, name)
    if name.startswith("metadata."):
        return (
            value.isoformat() if isinstance(value, date | time) else str(value) if type(value) is timedelta else value
        )
    return _text(name, value)


def _formatted(name: str, cell: Formatted) -> Any:
    """What names a job is read as the person saw it, so that 7 shown as INV-0007 is not taken for CRN-0007."""
    if name in _AS_SHOWN and not cell.is_as_shown and type(cell.value) in (int, float):
        raise Refused(
            "invalid", f"{name} is a number in the format {cell.number_format[:40]}: enter it again, as text."
        )
    is_text = name in _AS_SHOWN or (name.startswith("metadata.") and cell.text.isdecimal())
    return cell.text if is_text and cell.is_as_shown else cell.value


def _text(name: str, value: Any) -> Any:
    if isinstance(value, date | time | timedelta):
        raise Refused("invalid", f"{name} has become a date or time: format the column as text and enter it again.")
    if type(value) is float and name == "id" and abs(value) >= 1e15:
        raise Refused("invalid", "id is a number too long to be exact: store it as text.")
    if type(value) in (int, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, str) and name == "error_code" and _WHOLE.fullmatch(value):
        return value.partition(".")[0] if "e" not in value.lower() else value
    return value.lower() if isinstance(value, str) and name == "format" else value


def _hint(name: str, value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Unusable | time | timedelta):
        return "unreadable"
    if isinstance(value, str) and _WHOLE.fullmatch(value):
        value = float(value)
    if name == "failed_at" and re.fullmatch(r"\d+(?:\.\d*)?", str(value)) and float(str(value)) < _FIRST_EPOCH:
        return "unreadable"
    return int(value) if isinstance(value, float) and value.is_integer() else value
