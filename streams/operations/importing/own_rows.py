"""An import's rows in their own columns, read again from its snapshot."""

import json
from collections.abc import Iterator
from itertools import groupby, product, zip_longest
from typing import Any, NamedTuple

from streams.errors import ConfigError
from streams.operations.importing.fields import Column, Columns, Record, Records, Unusable, event_of
from streams.operations.importing.snapshots import Snapshot, SnapshotRow, check
from streams.operations.importing.sources import Options, read_copy

_OF_EVENTS = [Column(name) for name in ("id", "tenant", "language_to", "source_text")]


class Layout(NamedTuple):
    columns: dict[Column, str | None]  # each with the field that it was read as
    blank: set[Column]  # those with nothing in any row
    has_several_targets: bool


class OwnRows:
    """Without a copy of the source that gives the same rows, there are only the columns that the events have."""

    def __init__(self, snapshot: Snapshot) -> None:
        check(snapshot)
        self._snapshot, self.manifest = snapshot, snapshot.manifest()
        self._defaults = Columns.parse((), self.manifest["options"].get("set", ())).defaults
        for reading in (*self._readings(), None):
            self._reading = reading
            if layout := self._layout():
                self.layout = layout
                break

    @property
    def has_source(self) -> bool:
        return self._reading is not None

    def __iter__(self) -> Iterator[tuple[Record, list[SnapshotRow]]]:
        """Each row, with what became of each of its targets."""
        return zip(self._records(), self._entries(), strict=True)

    def asked(self, record: Record, row: SnapshotRow) -> dict[str, Any]:
        """The event that a row stands for, also if it was left out. Not for a rejected row."""
        if row.event or isinstance(record.values, Unusable):
            return _sent_event([row])
        event = event_of(record.values, self._defaults)
        return event | {"language_to": row.target} if row.target else event

    def _readings(self) -> Iterator[tuple[Options, Columns]]:
        """Version 1 did not record `--set` and `--no-quotes`, so each possibility is tried."""
        if self._snapshot.copy is None:
            return
        given, encoding = self.manifest["options"], self.manifest["plan"]["source"]["encoding"]
        known = self.manifest["format"] > 1
        choices = [(given["set"], given["quotes"])] if known else product(([], ["language_to=und"]), (True, False))
        for sets, quotes in choices:
            options = Options(sheet=given["sheet"], encoding=encoding or "ascii", quotes=quotes)
            yield options, Columns.parse(given["map"], sets)

    def _entries(self) -> Iterator[list[SnapshotRow]]:
        return (list(entries) for _, entries in groupby(self._snapshot.entries(), lambda entry: entry.line))

    def _records(self) -> Records:
        if self._reading is None or (copy := self._snapshot.copy) is None:
            return map(_from_events, self._entries())
        return read_copy(copy, str(copy), "", *self._reading).records

    def _layout(self) -> Layout | None:
        """None unless this reading gives the rows that were imported."""
        filled: dict[Column, bool] = {}
        several = False
        try:
            for record, entries in zip_longest(self._records(), self._entries()):
                if record is None or entries is None or not _is_same(record, entries):
                    return None
                several |= len(entries) > 1
                for column, cell in record.cells.items():
                    filled[column] = filled.get(column, False) or cell not in (None, "")
        except ConfigError:
            return None
        mapping = self._reading[1] if self._reading else Columns()
        blank = {column for column, is_filled in filled.items() if not is_filled}
        return Layout({column: mapping.field_of(column.name) for column in filled}, blank, several)


def _sent_event(entries: list[SnapshotRow]) -> dict[str, Any]:
    return next((json.loads(entry.event) for entry in entries if entry.event), {})


def _is_same(record: Record, entries: list[SnapshotRow]) -> bool:
    """A translation must never stand beside another row's text."""
    if record.line != entries[0].line:
        return False
    if isinstance(record.values, Unusable):
        return entries[0].outcome == "rejected" or not record.values.raw
    text = record.values.get("source_text")
    return not (isinstance(text, str) and text.strip()) or _sent_event(entries).get("source_text", text) == text


def _from_events(entries: list[SnapshotRow]) -> Record:
    event = {"id": entries[0].id, "tenant": entries[0].tenant} | _sent_event(entries)
    return Record(entries[0].line, {}, {column: event.get(column.name) for column in _OF_EVENTS})
