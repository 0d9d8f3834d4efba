"""Copying any source into the snapshot, and reading that copy: what is planned is what is sent."""

import codecs
import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streams.errors import ConfigError
from streams.operations.importing import delimited, folder, grid, json_, text
from streams.operations.importing.fields import Columns, Records
from streams.operations.importing.snapshots import Snapshot, checksum

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


@dataclass(frozen=True)
class Options:
    query: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    quotes: bool = True


@dataclass(frozen=True)
class Source:
    name: str  # safe to show
    kind: str  # csv, xlsx, json, jsonl, folder or sql
    encoding: str | None
    sha256: str
    records: Records

    @property
    def unit(self) -> str:
        return {"json": "item", "folder": "file", "sql": "row", "xlsx": "row"}.get(self.kind, "line")


def open_source(source: str, options: Options, columns: Columns, snapshot: Snapshot) -> Source:
    if options.query is not None:
        from streams.operations.importing import sql  # SQLAlchemy is slow to load

        url = sql.url_of(source)
        return _listing(sql.shown(url), "sql", sql.rows(url, options.query), columns, snapshot, sql.plain)
    if "://" in source:
        raise ConfigError("The source is a URL: give --query 'SELECT ...' for a database, or download the file.")
    path = Path(source)
    try:
        if path.is_dir():
            if columns.lacking(["id", "document"]):
                raise ConfigError("A folder does not name a language: add one, such as --set language_to=es.")
            return _listing(str(path.resolve()), "folder", folder.rows(path), columns, snapshot)
        return _file(path, options, columns, snapshot)
    except OSError as error:
        raise ConfigError(f"Cannot use {error.filename or path}: {error.strerror}.") from None


def _listing(
    name: str,
    kind: str,
    rows: Iterable[dict[str, Any]],
    columns: Columns,
    snapshot: Snapshot,
    plain: Callable[[object], object] | None = None,
) -> Source:
    copy = snapshot.source(".jsonl")
    with copy.open("w") as file:
        for number, row in enumerate(rows):
            if number == 0:
                grid.find_header([(1, list(row))], columns).require()
            file.write(json.dumps(row, default=plain) + "\n")
    return Source(name, kind, None, checksum(copy), json_.read_lines(copy, "ascii", columns))


def _file(path: Path, options: Options, columns: Columns, snapshot: Snapshot) -> Source:
    suffix = path.suffix.lower()
    if suffix in _OTHER_WORKBOOKS:
        raise ConfigError(f"A {suffix} file cannot be read: save it as XLSX or CSV.")
    copy = snapshot.source(suffix)
    with path.open("rb") as original, copy.open("wb") as file:  # by stream, so that a pipe works too
        shutil.copyfileobj(original, file)
    return read_copy(copy, str(path.absolute()), checksum(copy), options, columns)


def read_copy(copy: Path, name: str, sha256: str, options: Options, columns: Columns) -> Source:
    """A snapshot's copy of a source. That of a folder or a query is JSON Lines."""
    suffix = copy.suffix
    with copy.open("rb") as file:
        magic = file.read(16)
    if not magic:
        raise ConfigError(f"{name} is empty.")
    if magic.startswith(b"SQLite format 3"):
        raise ConfigError(f"{name} is a SQLite database: give --query 'SELECT ...'.")
    if suffix in (".xlsx", ".xlsm") or magic.startswith(b"PK\3\4"):
        from streams.operations.importing import workbook  # openpyxl is slow to load

        return Source(name, "xlsx", None, sha256, workbook.read(copy, columns, options.sheet))

    encoding = options.encoding or text.encoding_of(copy)
    start = _checked_start(copy, encoding)
    by_name = suffix in (".jsonl", ".ndjson")
    if suffix in (".csv", ".tsv") or not (by_name or suffix == ".json" or start in ("[", "{")):
        return Source(name, "csv", encoding, sha256, delimited.read(copy, encoding, columns, quotes=options.quotes))
    if json_.is_lines(copy, encoding, columns, by_name=by_name):
        return Source(name, "jsonl", encoding, sha256, json_.read_lines(copy, encoding, columns))
    return Source(name, "json", encoding, sha256, json_.read_items(copy, encoding, columns))


def _checked_start(path: Path, encoding: str) -> str:
    """The first character that is not blank, once the whole file has been found to be in this encoding."""
    try:
        with path.open(encoding=encoding) as file:
            start = file.read(1 << 16).lstrip("\ufeff \t\n")[:1]
            while file.read(1 << 20):
                pass
    except LookupError:
        raise ConfigError(f"{encoding!r} is not an encoding such as utf-8, utf-16 or cp1252.") from None
    except UnicodeError:
        name = codecs.lookup(encoding).name
        raise ConfigError(
            f"The file is not all {name}: save it as UTF-8, or name its encoding with --encoding."
        ) from None
    return start
