"""Dead letters as a file for a spreadsheet or a script. No cell of it is ever a formula."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from streams.ledger.queries import json_views
from streams.ledger.queries.timeline import letter_of
from streams.ledger.records import Entry
from streams.operations import sheets

COLUMNS = (
    *("id", "tenant", "version", "reason", "error_code", "error_message", "advice", "labels", "since", "provider"),
    *("language_from", "language_to", "format", "source_text", "answer", "decision", "translation", "note"),
    *("choices", "document_uri", "metadata", "job_key", "round"),
)


def _rows(entries: Iterable[Entry]) -> Iterator[list[str]]:
    for entry in entries:
        letter = letter_of(entry)
        cells = json_views.full(entry) | {"labels": ", ".join(entry.labels), "metadata": entry.metadata}
        cells |= {"advice": letter and letter.advice, "answer": letter and letter.answer}
        cells |= {"decision": "", "translation": "", "note": "", "round": str(entry.round)}
        cells["choices"] = ", ".join(_choices(entry, bool(letter and letter.answer_is_whole)))
        yield [cells[column] or "" for column in COLUMNS]


def _choices(entry: Entry, has_whole_answer: bool) -> list[str]:
    """What a reviewer may write under `decision`."""
    return ["accept"] * has_whole_answer + ["resolve", "redrive"] * bool(entry.language_to) + ["discard"]


def _csv(entries: Iterable[Entry], file: BinaryIO) -> int:
    return sheets.write_csv(file, COLUMNS, _rows(entries)).rows


def _xlsx(entries: Iterable[Entry], file: BinaryIO) -> int:
    return sheets.write_xlsx(file, "Dead letters", COLUMNS, _rows(entries)).rows


def _jsonl(entries: Iterable[Entry], file: BinaryIO) -> int:
    count = 0
    for entry in entries:
        document = json_views.full(entry) | {"dead_letter": entry.letter and json.loads(entry.letter)}
        file.write(json.dumps(document).encode() + b"\n")
        count += 1
    return count


# Each takes what `dead_letters.each(full=True)` gives, and returns how many it wrote.
WRITERS: dict[str, Callable[[Iterable[Entry], BinaryIO], int]] = {"csv": _csv, "xlsx": _xlsx, "jsonl": _jsonl}
