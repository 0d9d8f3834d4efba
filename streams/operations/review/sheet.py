"""Reading the sheet of `dlq export` back, as a spreadsheet has saved it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from streams.errors import ConfigError
from streams.operations.importing import sources
from streams.operations.importing.fields import Columns, Record

_READ = ("job_key", "round", "since", "language_to", "source_text", "answer", "decision", "translation", "note")
_BY_LETTERS = {name.replace("_", ""): name for name in _READ} | {"translatedtext": "translation"}


class Sheet(NamedTuple):
    unit: str  # what its rows are counted in: "line" or "row"
    code_page: str | None  # if it was saved in one, and so may have lost letters
    is_guess: bool  # nobody has named the code page
    rows: Iterator[Record]


@dataclass
class _ReviewColumns(Columns):
    missing: list[str] | None = None  # in the line that is nearest to a header

    def field_of(self, name: str) -> str | None:
        return _BY_LETTERS.get(re.sub(r"[\W_]", "", name.casefold()))

    def lacking(self, fields: Iterable[str | None]) -> list[str]:
        have, needs = set(fields), [("job_key",), ("decision", "translation")]
        found = [choices[0] for choices in needs if have.isdisjoint(choices)]
        self.missing = found if self.missing is None else min(self.missing, found, key=len)
        return found


def read(path: Path, options: sources.Options) -> Sheet:
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson", ".xls", ".xlsb", ".ods", ".numbers"):
        raise ConfigError(f"Decisions cannot be read from a {path.suffix} file: save the sheet as XLSX or CSV.")
    columns = _ReviewColumns()
    try:
        source = sources.read_copy(path, str(path), "", options, columns)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    if source.kind not in ("csv", "xlsx"):
        raise ConfigError(f"{path} is JSON, and no sheet: give the XLSX or CSV of `dlq export`.")

    def rows() -> Iterator[Record]:
        try:
            yield from source.records
        except ConfigError:
            if not columns.missing:
                raise
            raise ConfigError(
                f"{path} has no column {' and no column '.join(columns.missing)}. Start from the sheet that "
                "`dlq export` writes, and keep its header, job_key, and decision or translation."
            ) from None

    is_unicode = (source.encoding or "utf").lower().startswith("utf")
    return Sheet(source.unit, None if is_unicode else source.encoding, not options.encoding, rows())
