"""What `dlq list` and `jobs list` share."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import click
import msgspec

from streams import progress
from streams.cli.shared.ledger import current_ledger, stale_option
from streams.cli.shared.options import job_filters
from streams.cli.shared.output import json_option, print_table
from streams.ledger.filters import JobFilter
from streams.ledger.queries.listing import Listing
from streams.ledger.records import Entry
from streams.wording import counted

_LISTED = 50


@dataclass(frozen=True)
class Layout:
    noun: str
    columns: Sequence[str]
    row: Callable[[Entry], Sequence[object]]
    document: Callable[[Entry], dict[str, Any]]


def list_command(listing: Listing, layout: Layout) -> click.Command:
    @click.command("list", help=f"List {layout.noun}s, newest first.")
    @job_filters(required=False)
    @click.option("--limit", type=click.IntRange(1, 10**9), help=f"Default: {_LISTED}, or all with --json or --all.")
    @stale_option
    @json_option
    def list_(where: JobFilter, limit: int | None, stale_ok: bool, as_json: bool) -> None:
        if limit is None and not as_json and not click.get_current_context().params["everything"]:
            limit = _LISTED
        with current_ledger(stale_ok) as ledger:
            entries = islice(listing.each(ledger, where), limit)
            if as_json:
                click.echo("[", nl=False)
                with progress.beside_output():
                    for number, document in enumerate(map(layout.document, entries)):
                        sys.stdout.buffer.write((b",\n" if number else b"") + msgspec.json.encode(document))
                click.echo("]")
                return
            rows = [layout.row(entry) for entry in entries]
            total = listing.count(ledger, where) if len(rows) == limit else len(rows)
        if rows:
            print_table(layout.columns, rows)
        click.echo(
            counted(total, layout.noun) + (f"; these are the newest {len(rows):,}." if total > len(rows) else ".")
        )

    return list_
