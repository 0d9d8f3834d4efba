"""XLSX: the values that a person sees in the one sheet that has the columns."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from streams.errors import ConfigError, RetranslateError
from streams.operations.importing import grid
from streams.operations.importing.fields import Columns, Records, Unusable
from streams.operations.sheets import Formatted

MAX_UNPACKED_MB = 1000
MAX_STRINGS_MB = 250  # a workbook's texts are in one part, which is held in memory


def read(path: Path, columns: Columns, sheet: str | None) -> Records:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not used here
    try:
        _check_size(path)
        with path.open("rb") as file, closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            sheets = {each.title: each for each in book.worksheets if sheet in (None, each.title)}
            if not sheets:
                raise ConfigError(f"There is no sheet {sheet!r}: the workbook has {_listed(book.sheetnames)}.")
            headers = {
                title: grid.find_header(islice(_lines(each), grid.HEADER_WITHIN), columns)
                for title, each in sheets.items()
            }
            if len(fit := [title for title, header in headers.items() if header.names and not header.lacking]) > 1:
                raise ConfigError(f"The sheets {_listed(fit)} all have the columns: choose one with --sheet.")
            title = max(headers, key=lambda title: headers[title].score)
            yield from grid.records(_lines(sheets[title]), headers[title], columns)
    except RetranslateError:
        raise
    except Exception as error:  # openpyxl raises whatever the damage happens to cause
        raise ConfigError(
            f"The file is not a readable XLSX workbook ({type(error).__name__}): save it as XLSX, with no password."
        ) from None


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
    held = sum(part.file_size for part in parts if "worksheets/" not in part.filename and "media/" not in part.filename)
    if sum(part.file_size for part in parts) > MAX_UNPACKED_MB * 10**6 or held > MAX_STRINGS_MB * 10**6:
        raise ConfigError(
            f"The workbook unpacks to more than {MAX_UNPACKED_MB} MB, or {MAX_STRINGS_MB} MB of text: save it as CSV."
        )


def _lines(sheet: Any) -> Iterator[grid.Line]:
    sheet.reset_dimensions()  # some programs state a size that cuts rows off
    for line, cells in enumerate(sheet.iter_rows(), 1):
        yield line, [_value(cell) for cell in cells]


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return Unusable("holds a spreadsheet error", str(value))
    if isinstance(value, str):
        return unescape(value) if "_x" in value else value
    if type(value) in (int, float):
        if abs(value) >= 1e15:  # a spreadsheet keeps 15 digits, and writes zeros for the rest
            return Unusable("is a number too long for a spreadsheet to keep: store it as text", repr(value))
        if value == int(value) and re.fullmatch("00+", cell.number_format):  # 7, shown as 007
            return Formatted(value, cell.number_format, str(int(value)).zfill(len(cell.number_format)))
        if cell.number_format == "General":
            return value
    return None if value is None else Formatted(value, cell.number_format, str(value))


def _listed(titles: list[str]) -> str:
    return ", ".join(map(repr, titles))
