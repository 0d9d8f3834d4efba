"""CSV and TSV, with whichever separator makes a header."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from streams.errors import ConfigError
from streams.operations.importing import grid
from streams.operations.importing.fields import Columns, Records, Unusable
from streams.operations.importing.text import MAX_ROW_CHARS, lines_of

_SEPARATORS = ",;\t|"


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
    return grid.records(_lines(path, encoding, dialect), header_with(dialect), columns)


def _lines(path: Path, encoding: str, dialect: dict[str, Any]) -> Iterator[grid.Line]:
    with path.open(encoding=encoding, newline="") as file:
        last = ""
        reader = csv.reader(((last := each) for each in lines_of(file)), strict=True, **dialect)
        while True:
            line = reader.line_num + 1
            try:
                yield line, next(reader)
            except StopIteration:
                return
            except csv.Error:
                advice = "Close it, or give --no-quotes if the file's quotes are ordinary characters."
                if reader.line_num > line:  # the open quote takes in later rows, and nothing tells where they begin
                    raise ConfigError(f"The row on line {line} has a quote that is not closed. {advice}") from None
                yield line, Unusable(f"A quote does not end with its cell. {advice}", last.rstrip("\r\n"))
