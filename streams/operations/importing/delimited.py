"""CSV and TSV, with whichever separator makes a header."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from streams.errors import ConfigError
from streams.operations.importing import grid
from streams.operations.importing.cut_texts import TextRow
from streams.operations.importing.fields import Columns, Record, Records, Unusable
from streams.operations.importing.text import MAX_ROW_CHARS, lines_of
from streams.operations.sheets import unguarded

_SEPARATORS = ",;\t|"
_IN_OWN_EXPORTS = ({"job_key"}, {"translated_text", "status", "reason"})
_TEXT_FORMULA = re.compile(r'="((?:[^"]|"")*+)"')
_LONG_NUMBER = re.compile(r"[1-9][0-9]{14}([0-9]+)")  # a spreadsheet keeps 15 digits, and writes zeros for the rest
_TELLING_ZEROS = 3  # real ids have that many once in a thousand files
_PADDED = "has lost its digits after the 15th to a spreadsheet: export the column as text, or import the rows as JSON"


def read(path: Path, encoding: str, columns: Columns, *, quotes: bool) -> Records:
    csv.field_size_limit(MAX_ROW_CHARS)

    def header_with(dialect: dict[str, Any]) -> grid.Header:
        top: list[grid.Line] = []
        with suppress(ConfigError):  # a wrong separator makes nonsense of the quotes; the right one raises again below
            top += islice(_lines(path, encoding, dialect), grid.HEADER_WITHIN)
        return grid.find_header(top, columns)

    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    dialect = max(({"delimiter": each, "quoting": quoting} for each in _SEPARATORS), key=lambda d: header_with(d).score)
    # Only the header can tell a space after each separator from a text that begins with one.
    dialect["skipinitialspace"] = all(name.startswith(" ") for name in header_with(dialect).names[1:] if name)
    header = header_with(dialect)
    is_own_export = any(names <= set(header.names) for names in _IN_OWN_EXPORTS)
    return _without_padded_ids(
        lambda: grid.records(_lines(path, encoding, dialect, is_own_export=is_own_export), header, columns)
    )


def _without_padded_ids(records: Callable[[], Records]) -> Records:
    """One long id may end in zeros by chance, so it is rejected only if all the file's long ids do."""

    @cache
    def all_are_padded() -> bool:
        zeros = 0
        for digits in map(_digits_past_15, records()):
            if digits.strip("0"):
                return False
            zeros += len(digits)
        return zeros >= _TELLING_ZEROS

    for record in records():
        if isinstance(record.values, dict) and _digits_past_15(record) and all_are_padded():
            record.values["id"] = Unusable(_PADDED, record.values["id"])
        yield record


def _digits_past_15(record: Record) -> str:
    id_ = record.values.get("id") if isinstance(record.values, dict) else None
    found = _LONG_NUMBER.fullmatch(id_) if isinstance(id_, str) else None
    return found[1] if found else ""


def _as_shown(cell: str) -> str:
    """Programs write ="007" so that a spreadsheet keeps the zeros."""
    found = _TEXT_FORMULA.fullmatch(cell) if cell.startswith("=") else None
    return found[1].replace('""', '"') if found else cell


def _lines(path: Path, encoding: str, dialect: dict[str, Any], *, is_own_export: bool = False) -> Iterator[grid.Line]:
    read_cell = unguarded if is_own_export else _as_shown
    with path.open(encoding=encoding, newline="") as file:
        last = ""
        reader = csv.reader(((last := each) for each in lines_of(file)), strict=True, **dialect)
        while True:
            line = reader.line_num + 1
            try:
                yield line, TextRow(map(read_cell, next(reader)), last.rstrip("\r\n"))
            except StopIteration:
                return
            except csv.Error:
                advice = "Close it, or give --no-quotes if the file's quotes are ordinary characters."
                if reader.line_num > line:  # the open quote takes in later rows, and nothing tells where they begin
                    raise ConfigError(f"The row on line {line} has a quote that is not closed. {advice}") from None
                yield line, Unusable(f"A quote does not end with its cell. {advice}", last.rstrip("\r\n"))
