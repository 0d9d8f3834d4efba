"""Dead letters as a file for a spreadsheet or a script. No cell of it is ever a formula."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from streams.errors import ConfigError
from streams.ledger import json_views
from streams.ledger.records import Entry
from streams.ledger.timeline import letter_of

COLUMNS = (
    *("id", "tenant", "version", "reason", "error_code", "error_message", "advice", "labels", "since", "provider"),
    *("language_from", "language_to", "format", "source_text", "answer", "document_uri", "metadata", "job_key"),
)
MAX_CELL_CHARS, MAX_SHEET_ROWS = 32_767, 1_048_575  # Excel's

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CUT = " [cut: export as jsonl for the whole text]"


def _rows(entries: Iterable[Entry]) -> Iterator[list[str]]:
    for entry in entries:
        letter = letter_of(entry)
        cells = json_views.full(entry) | {"labels": ", ".join(entry.labels), "metadata": entry.metadata}
        cells |= {"advice": letter and letter.advice, "answer": letter and letter.answer}
        yield [cells[column] or "" for column in COLUMNS]


def _csv(entries: Iterable[Entry], file: BinaryIO) -> int:
    """A leading apostrophe makes a formula plain text, and the byte-order mark makes Excel read UTF-8."""
    text, count = io.TextIOWrapper(file, "utf-8-sig", newline=""), 0
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for row in _rows(entries):
        writer.writerow([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row])
        count += 1
    text.detach()  # flushes, and leaves the caller's file open
    return count


def _xlsx(entries: Iterable[Entry], file: BinaryIO) -> int:
    try:
        from openpyxl import Workbook
        from openpyxl.cell import WriteOnlyCell
    except ImportError:
        raise ConfigError("Writing XLSX needs openpyxl: pip install 'retranslate[all]', or export as csv.") from None
    book, count = Workbook(write_only=True), 0
    sheet = book.create_sheet("Dead letters")
    sheet.freeze_panes = "A2"
    sheet.append(COLUMNS)
    for count, row in enumerate(_rows(entries), 1):
        if count > MAX_SHEET_ROWS:
            raise ConfigError(f"A sheet holds at most {MAX_SHEET_ROWS:,} dead letters: filter them, or export as csv.")
        cells = [WriteOnlyCell(sheet, _for_xml(value)) for value in row]
        for cell in cells:
            cell.data_type, cell.number_format = "s", "@"
        sheet.append(cells)
    book.save(file)
    return count


def _for_xml(text: str) -> str:
    text = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text)
    return text if len(text) <= MAX_CELL_CHARS else text[: MAX_CELL_CHARS - len(_CUT)] + _CUT


def _jsonl(entries: Iterable[Entry], file: BinaryIO) -> int:
    count = 0
    for entry in entries:
        document = json_views.full(entry) | {"dead_letter": entry.letter and json.loads(entry.letter)}
        file.write(json.dumps(document).encode() + b"\n")
        count += 1
    return count


# Each takes what `dead_letters.each(full=True)` gives, and returns how many it wrote.
WRITERS: dict[str, Callable[[Iterable[Entry], BinaryIO], int]] = {"csv": _csv, "xlsx": _xlsx, "jsonl": _jsonl}
