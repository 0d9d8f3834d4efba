"""CSV and TSV, with whichever separator makes a header."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from streams.errors import ConfigError
from streams.operations.importing import grid
from streams.operations.importing.fields import Columns, Records, Unusable
from streams.operations.importing.text import MAX_ROW_CHARS, lines_of
from streams.operations.sheets import unguarded

_SEPARATORS = ",;\t|"
_IN_OWN_EXPORTS = ({"job_key"}, {"translated_text", "status", "reason"})
_TEXT_FORMULA = re.compile(r'="((?:[^"]|"")*+)"')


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
    return grid.records(_lines(path, encoding, dialect, is_own_export=is_own_export), header, columns, is_text=True)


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
                yield line, list(map(read_cell, next(reader)))
            except StopIteration:
                return
            except csv.Error:
                advice = "Close it, or give --no-quotes if the file's quotes are ordinary characters."
                if reader.line_num > line:  # the open quote takes in later rows, and nothing tells where they begin
                    raise ConfigError(f"The row on line {line} has a quote that is not closed. {advice}") from None
                yield line, Unusable(f"A quote does not end with its cell. {advice}", last.rstrip("\r\n"))
