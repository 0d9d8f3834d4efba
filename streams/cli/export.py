"""`retranslate export`."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import click
from msgspec.structs import replace

from streams import progress
from streams.cli.shared.ledger import current_ledger
from streams.cli.shared.options import job_filters
from streams.cli.shared.output import json_option, plain, print_json, settings
from streams.errors import ConfigError, RetranslateError
from streams.ledger.filters import JobFilter
from streams.operations import sheets
from streams.operations.exporting.translations import ImportedRows, Successes
from streams.operations.importing import snapshots
from streams.wording import counted

_WRITERS: dict[str, Callable[[BinaryIO, Sequence[str], Iterable[Sequence[Any]]], sheets.Written]] = {
    "csv": sheets.write_csv,
    "xlsx": lambda file, columns, rows: sheets.write_xlsx(file, "Translations", columns, rows),
    "jsonl": sheets.write_jsonl,
}


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@job_filters(required=False)
@click.option("--translations-only", is_flag=True, help="With --import: the successes that it sent, not its rows.")
@click.option("--format", type=click.Choice(list(_WRITERS)), help="Default: by the file's suffix, else csv.")
@json_option
def export(file: Path, where: JobFilter, translations_only: bool, format: str | None, as_json: bool) -> None:
    """Write translations to FILE, or to standard output for `-`. Only xlsx keeps leading zeros in a spreadsheet.

    With `--import ID` or `--import last`, that import comes back in its own rows and columns, with translated_text,
    status and reason. Otherwise there is a row for each success.
    """
    to_output = str(file) == "-"
    write = _WRITERS.get(format or file.suffix.lower()[1:] or "csv")
    if write is None:
        raise ConfigError(f"Name the file .csv, .xlsx or .jsonl, or give --format: {file.suffix} is none of them.")
    if to_output and as_json:
        raise ConfigError("--json reports on a file: name one, or give --format jsonl for the rows as JSON.")
    snapshot = None
    if where.import_id == snapshots.LAST or (where.import_id and not translations_only):
        snapshot = snapshots.find(settings(), where.import_id)
        where = replace(where, import_id=snapshot.id)
    # Never from a stale ledger, which may not know of a rollback.
    with current_ledger() as ledger, _opened(file) as opened:
        table: ImportedRows | Successes = (
            ImportedRows(ledger, snapshot, replace(where, import_id=None))
            if snapshot and not translations_only
            else Successes(ledger, where)
        )
        written = write(opened, table.columns, table)
    notes = list(table.notes())
    if written.cut_cells:
        notes.append(f"{counted(written.cut_cells, 'text')} did not fit a cell, and end in “{sheets.CUT.strip()}”.")
    if as_json:
        print_json({"file": str(file), "import_id": where.import_id, **written._asdict(), "notes": notes})
        return
    of = f" of the import {where.import_id}" if where.import_id else ""
    done = f"Wrote {counted(written.rows, 'row')}{of}" + ("." if to_output else f" to {file}.")
    click.echo("\n".join(map(plain, [done, *notes])), err=to_output)


@contextmanager
def _opened(file: Path) -> Iterator[BinaryIO]:
    """A file is private, and appears whole or not at all."""
    try:
        if str(file) == "-":
            with progress.beside_output():
                yield sys.stdout.buffer
        elif file.exists() and not file.is_file():  # a pipe or a device
            with file.open("wb") as opened:
                yield opened
        else:
            with tempfile.TemporaryDirectory(dir=file.resolve().parent, prefix=".export-") as folder:
                written = Path(folder, "file")
                written.touch(0o600)
                with written.open("wb") as opened:
                    yield opened
                written.replace(file.resolve())
    except OSError as error:
        raise RetranslateError(f"Cannot write {file}: {error.strerror}.") from None
