"""Writing rows as CSV, XLSX or JSON Lines. A spreadsheet takes every text as text, and never as a formula."""

import csv
import io
import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from streams import progress
from streams.core.text.measure import measure
from streams.errors import ConfigError

MAX_CELL_UNITS, MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 32_767, 1_048_576, 16_384  # Excel's; a unit is one of UTF-16
CUT = " [cut: export as jsonl for the whole text]"  # ends a text that no XLSX cell can hold

# Also after apostrophes, so that `unguarded` can tell the one that was added.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
# XLSX spells a character that XML cannot hold as _xHHHH_, and so the underscore of a text that looks like that too.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}(?![ -^`-~]))")
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # some readers end a line at these too
_HAS_LXML = find_spec("lxml") is not None


class Formatted(NamedTuple):
    """A number or a date from a workbook, which stays one in a workbook."""

    value: Any
    number_format: str
    text: str
    is_as_shown: bool = False  # else `text` is the bare value


class Written(NamedTuple):
    rows: int
    cut_cells: int = 0


def write_csv(file: BinaryIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Written:
    """A leading apostrophe makes a formula plain text, and the byte-order mark makes Excel read UTF-8."""
    text, count = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline=""), -1
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    try:
        for row in chain([columns], rows):
            writer.writerow(map(_guarded, row))
            count += 1
    finally:
        text.detach()  # flushes, and leaves the caller's file open
    return Written(count)


def unguarded(cell: str) -> str:
    """The text of a cell that `write_csv` wrote."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_xlsx(file: BinaryIO, title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Written:
    import openpyxl  # slow to load
    from openpyxl.cell import WriteOnlyCell

    book, count, cut = openpyxl.Workbook(write_only=True), -1, 0
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"

    def cell_of(value: Any) -> Any:
        nonlocal cut
        if isinstance(value, Formatted):
            cell = WriteOnlyCell(sheet, value.value)
            cell.number_format = value.number_format
        elif _is_exact_number(value):
            cell = WriteOnlyCell(sheet, value)
        else:
            stored = _escaped(text := _text(value))
            if measure(stored, "utf16") > MAX_CELL_UNITS:
                stored, cut = _cut(text), cut + 1
            cell = WriteOnlyCell(sheet, stored)
            cell.data_type, cell.number_format = "s", "@"
        return cell

    for count, row in enumerate(chain([columns], rows)):
        if count >= MAX_SHEET_ROWS or len(row) > MAX_SHEET_COLUMNS:
            raise ConfigError(
                f"A sheet holds at most {MAX_SHEET_ROWS:,} rows and {MAX_SHEET_COLUMNS:,} columns: export as csv."
            )
        sheet.append([cell_of(value) for value in row])
    with progress.task("Saving the workbook"):
        book.save(file)
    return Written(count, cut)


def write_jsonl(file: BinaryIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Written:
    """A column with no name, or with an earlier one's, is named by its place."""
    names: dict[str, None] = {}
    for place, name in enumerate(columns, 1):
        while not name or name in names:
            name = f"{name or 'column'}_{place}"
        names[name] = None
    count = 0
    for row in rows:
        values = [value.text if isinstance(value, Formatted) else value for value in row]
        line = json.dumps(dict(zip(names, values, strict=True)), ensure_ascii=False)
        file.write(line.translate(_LINE_ENDS).encode("utf-8", "backslashreplace") + b"\n")
        count += 1
    return Written(count)


def _text(value: Any) -> str:
    if isinstance(value, Formatted):
        return value.text
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _is_exact_number(value: Any) -> bool:
    """A spreadsheet keeps 15 digits."""
    return type(value) in (int, float) and abs(value) < 1e15


def _guarded(value: Any) -> str:
    text = _text(value)
    return f"'{text}" if _FORMULA.match(text) and not _is_exact_number(value) else text


def _escaped(text: str) -> str:
    text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    return text if _HAS_LXML else text.replace("\r", "_x000D_")  # only lxml writes it so that a reader keeps it


def _cut(text: str) -> str:
    """By its escaped length, past which openpyxl would cut it without a word."""
    room = MAX_CELL_UNITS - len(CUT)
    end = bisect_right(range(room + 1), room, key=lambda end: measure(_escaped(text[:end]), "utf16")) - 1
    return _escaped(text[:end]) + CUT
