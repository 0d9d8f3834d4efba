"""What commands have in common: the settings, `--json`, and tables that keep users' text as text."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from streams import logs, progress
from streams.config.load import load
from streams.config.settings import Settings

# Outside ASCII, a joiner is part of the spelling of a word or an emoji.
_JOINER_OR_ANY = re.compile(r"(?P<joiner>(?<=[^\x00-\x7f])[\u200c\u200d]|[\u200c\u200d](?=[^\x00-\x7f]))|[^ -~]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")


def settings() -> Settings:
    path: Path | None = click.get_current_context().find_root().obj
    loaded = load(path)
    logs.configure(loaded.log.level)
    return loaded


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2, default=str))


def plain(value: object) -> str:
    """A value for a terminal, with control characters spelled out so that they cannot act on it."""
    text = "" if value is None else str(value)
    return text if text.isprintable() else _JOINER_OR_ANY.sub(_spelled_out, text)


def _spelled_out(found: re.Match[str]) -> str:
    return found[0] if found["joiner"] or found[0].isprintable() else ascii(found[0])[1:-1]


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, title=title, title_justify="left", title_style="bold", pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a pipe has no width to wrap at
    with progress.task("Laying out the table"), console.capture() as laid_out:
        for row in rows:
            table.add_row(*(Text(plain(cell)) for cell in row))
        console.print(table)
    click.echo(laid_out.get(), nl=False, color=True)
