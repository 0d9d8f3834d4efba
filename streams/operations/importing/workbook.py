"""XLSX: the values that a person sees in the one sheet that has the columns."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from defusedxml.ElementTree import iterparse
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS

from streams.errors import ConfigError, RetranslateError
from streams.operations.importing import grid, number_formats, sheet_xml
from streams.operations.importing.fields import Columns, Records, Unusable
from streams.operations.sheets import Formatted

MAX_UNPACKED_MB = 1000
MAX_STRINGS_MB = 250  # a workbook's texts are in one part, which is held in memory
_NOT_CALCULATED = Unusable(
    "is a formula that was never calculated: open the file in a spreadsheet program, and save it", "(formula)"
)
_CALCULATE_ON_LOAD = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def read(path: Path, columns: Columns, sheet: str | None) -> Records:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not used here
    try:
        _check_size(path)
        with path.open("rb") as file, closing((reader := _opened(file)).wb) as book:
            sheets = {each.title: each for each in book.worksheets if sheet in (None, each.title)}
            if not sheets:
                raise ConfigError(f"There is no sheet {sheet!r}: the workbook has {_listed(book.sheetnames)}.")
            headers = {
                title: grid.find_header(islice(_lines(each, _value), grid.HEADER_WITHIN), columns)
                for title, each in sheets.items()
            }
            if len(fit := [title for title, header in headers.items() if header.names and not header.lacking]) > 1:
                raise ConfigError(f"The sheets {_listed(fit)} all have the columns: choose one with --sheet.")
            title = max(headers, key=lambda title: headers[title].score)
            with sheets[title]._get_source() as xml:
                merges, formulas = sheet_xml.facts_of(xml)
            # A program that cannot calculate saves no value, or saves 0 and asks the spreadsheet to calculate.
            asks = _CALCULATE_ON_LOAD.search(reader.archive.read(reader.parser.workbook_part_name))
            no_values = (None, 0) if asks else (None,)

            def value_of(cell: Any) -> Any:
                is_formula = cell.value in no_values and getattr(cell, "coordinate", None) in formulas
                return _NOT_CALCULATED if is_formula else _value(cell)

            yield from grid.records(sheet_xml.filled(_lines(sheets[title], value_of), merges), headers[title], columns)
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


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """As they are stored. openpyxl's own drops every `x005F_`, which makes a line end of a literal `_x000D_`."""
        package: Any = self.package
        if (part := package.find(SHARED_STRINGS)) is not None:
            with self.archive.open(part.PartName[1:]) as xml:
                for _, node in iterparse(xml):
                    if node.tag.endswith("}si"):
                        self.shared_strings.append((Text.from_tree(node) or Text()).content)
                        node.clear()


def _opened(file: BinaryIO) -> Any:
    reader = _Reader(file, read_only=True, data_only=True)
    reader.read()
    return reader


def _lines(sheet: Any, value_of: Callable[[Any], Any]) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # some programs state a size that cuts rows off
    for line, cells in enumerate(sheet.iter_rows(), 1):
        yield line, list(map(value_of, cells))


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return Unusable("holds a spreadsheet error", str(value))
    if value is None:
        return None
    if isinstance(value, str):
        value = unescape(value) if "_x" in value else value
        seen = number_formats.shown_text(value, cell.number_format) if value.strip() else value
        return value if seen == value else Formatted(value, cell.number_format, seen, is_as_shown=True)
    if type(value) not in (int, float):
        return Formatted(value, cell.number_format, str(value))
    if abs(value) >= 1e15:  # a spreadsheet keeps 15 digits, and writes zeros for the rest
        return Unusable("is a number too long for a spreadsheet to keep: store it as text", repr(value))
    if cell.number_format == "General":
        return value
    text = number_formats.shown(value, cell.number_format)
    return Formatted(value, cell.number_format, text or str(value), is_as_shown=text is not None)


def _listed(titles: list[str]) -> str:
    return ", ".join(map(repr, titles))
