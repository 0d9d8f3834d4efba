"""Translations as a table: an import in its own rows and columns, or the successes that match a filter."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from streams import progress
from streams.clock import now_ms
from streams.core import keys
from streams.ledger.bulk import chunks
from streams.ledger.database import Database
from streams.ledger.descriptions import advice
from streams.ledger.filters import UNFINISHED, JobFilter
from streams.ledger.queries import json_views, results
from streams.ledger.records import Entry, ms_of
from streams.ledger.tables import Stored
from streams.operations.importing.fields import Column, Record, Unusable
from streams.operations.importing.grid import shown
from streams.operations.importing.own_rows import OwnRows
from streams.operations.importing.snapshots import Snapshot, SnapshotRow

SUCCESS_COLUMNS = (
    *("id", "tenant", "version", "language_from", "language_to", "locale", "format", "source_text", "translated_text"),
    *("document_uri", "artifact_uri", "provider", "since", "metadata", "import_id", "job_key"),
)
_LEFT_OUT = {
    "succeeded": "it was translated already",
    "unfinished": "it was in the pipeline already",
    "dead_reopenable": "it was a dead letter",
    "dead": "it was a dead letter",
    "discarded": "it had been discarded",
    "repeated": "it repeats an earlier row",
}
_NAMES_A_JOB = ("id", "tenant", "version", "language_from", "language_to")


class Result(NamedTuple):
    translated_text: str | None
    status: str
    reason: str


class Successes:
    columns = SUCCESS_COLUMNS

    def __init__(self, ledger: Database, where: JobFilter) -> None:
        self._ledger, self._where, self._not_kept = ledger, where, 0

    def __iter__(self) -> Iterator[list[Any]]:
        for entry in results.SUCCESSES.each(self._ledger, self._where, full=True):
            if results.translation(entry) is None:
                self._not_kept += 1
            else:
                fields = json_views.full(entry)
                yield [fields[name] for name in self.columns]

    def notes(self) -> Iterator[str]:
        if self._not_kept:
            yield f"Successes left out, since their text was purged or is no longer kept: {self._not_kept:,}."


class ImportedRows:
    """A row with several targets comes back once for each. A filter keeps the rows whose jobs match it."""

    def __init__(self, ledger: Database, snapshot: Snapshot, where: JobFilter) -> None:
        self._ledger, self._where, self._rows = ledger, where, OwnRows(snapshot)
        layout, manifest = self._rows.layout, self._rows.manifest
        self._fields = dict(layout.columns)
        self._renamed: dict[str, str] = {}
        self._target = next((column for column, name in layout.columns.items() if name == "language_to"), None)
        if layout.has_several_targets and self._target is None:
            self._target = self._added("language_to")
        self._result_columns = [self._added(name) for name in Result._fields]
        self.columns = [column.name for column in self._fields]
        self._is_recent = now_ms() - ms_of(datetime.fromisoformat(manifest["time"])) < ledger.options.keep.ms

    def _added(self, wanted: str) -> Column:
        """An empty column of that name is filled in. One with values is the user's own, and stays."""
        name, own = wanted, {column.name.strip().casefold(): column for column in self._fields}
        while name in own and own[name] not in self._rows.layout.blank:
            name = self._renamed[wanted] = f"retranslate_{name}"
        column = own.get(name, Column(name, len(self._fields)))
        self._fields.setdefault(column, None)
        return column

    def __iter__(self) -> Iterator[list[Any]]:
        is_filtered = self._where != JobFilter()
        with self._ledger.read() as connection:
            own_rows = progress.track(self._rows, "Exporting", "rows")
            targets = ((record, row, len(rows) > 1) for record, rows in own_rows for row in rows)
            for chunk in chunks(targets, 200):
                job_keys = (row.job_key for _, row, _ in chunk if row.job_key)
                found = results.entries(self._ledger, connection, job_keys, self._where)
                for record, row, is_one_of_several in chunk:
                    if (entry := found.get(row.job_key or "")) or not is_filtered:
                        yield self._cells(record, row, entry, is_one_of_several=is_one_of_several)

    def _cells(self, record: Record, row: SnapshotRow, entry: Entry | None, *, is_one_of_several: bool) -> list[Any]:
        event = json.loads(row.event or "{}")
        cells = dict(record.cells)
        if entry and entry.purged:  # on another machine, where this snapshot could not be reached
            cells = {column: cell for column, cell in cells.items() if self._fields[column] in _NAMES_A_JOB}
        if self._target and (is_one_of_several or self._target not in self._rows.layout.columns):
            cells[self._target] = row.target or event.get("language_to") or (entry and entry.language_to)
        result = self._result(row, entry)
        notes = [
            f"Left out: {_LEFT_OUT[row.outcome]}." if row.outcome in _LEFT_OUT else "",
            result.reason,
            *(_corrections(self._rows.asked(record, row), entry) if entry and result.translated_text else ()),
            f"In no column: {', '.join(f'«{shown(cell)}»' for cell in record.rest)}" if record.rest else "",
        ]
        cells.update(zip(self._result_columns, result._replace(reason=" ".join(filter(None, notes))), strict=True))
        return [cell.raw if isinstance(cell := cells.get(column), Unusable) else cell for column in self._fields]

    def _result(self, row: SnapshotRow, entry: Entry | None) -> Result:
        if row.outcome == "rejected":
            return Result(None, "rejected", row.cause or "")
        if entry is None and not (self._is_recent and row.outcome in ("sent", "unfinished", "repeated")):
            return Result(None, "unknown", "The ledger no longer has this job.")
        if entry is None and self._rows.manifest.get("sending"):
            return Result(None, "pending", "The import did not finish, so this row may not be sent: run it again.")
        if entry is None or (entry.status == "dlq" and entry.round < row.round):
            return Result(None, "pending", "No worker has it yet.")
        return _result_of(entry)

    def notes(self) -> Iterator[str]:
        if not self._rows.has_source:
            yield "The snapshot's copy of the source was purged or cannot be read, so its other columns are missing."
        for wanted, name in self._renamed.items():
            yield f"The source has a column {wanted} of its own, so the added one is named {name}."


def _result_of(entry: Entry) -> Result:
    if entry.purged:
        return Result(None, "purged", "Its text was erased.")
    if entry.status == "dlq":
        return Result(None, "dlq", f"{entry.reason}: {entry.error_message or advice(entry.reason)}")
    if entry.status == "discarded":
        return Result(None, "discarded", entry.note or "")
    if entry.status in UNFINISHED:
        return Result(None, entry.status, f"Its last error was {entry.error_code}." if entry.error_code else "")
    if (text := results.translation(entry)) is None:
        return Result(None, "unknown", "It was translated, but the ledger does not have the translation.")
    return Result(text, "success", "")


def _corrections(event: dict[str, Any], entry: Entry) -> Iterator[str]:
    """Where a redrive has made the translation another than the row asked for."""
    if isinstance(target := event.get("language_to"), str) and keys.language(target) != entry.language_to:
        yield f"A redrive changed its target to {entry.language_to}."
    if entry.source_text and "source_text" in event and Stored().stored(event["source_text"]) != entry.source_text:
        yield f"A redrive corrected its text to «{entry.source_text}»."
