"""`retranslate spend`."""

import sys

import click

from streams.cli.shared.ledger import current_ledger, stale_option
from streams.cli.shared.options import TIME
from streams.cli.shared.output import json_option, plain, print_json, print_table
from streams.errors import ConfigError
from streams.ledger.spend import DIMENSIONS, Amounts, Report, dimensions, report
from streams.operations.sheets import write_csv
from streams.wording import money

_HEADINGS = ("Characters", "Cost", "Possibly billed", "Their cost", "Reused", "Saved")


@click.command()
@click.option(
    "--by",
    multiple=True,
    default=["tenant"],
    metavar="NAMES",
    help=f"Any of {', '.join(DIMENSIONS)}, with commas. Days are UTC. Default: tenant.",
)
@click.option("--since", "since_ms", type=TIME, help="From this time on: 2026-03-01, 2026-03-01T22:00Z, or 7d ago.")
@click.option("--until", "until_ms", type=TIME, help="Before this time: for March, 2026-04-01.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV and nothing else.")
@stale_option
@json_option
def spend(
    by: tuple[str, ...], since_ms: int | None, until_ms: int | None, as_csv: bool, stale_ok: bool, as_json: bool
) -> None:
    """Show what was billed, with what was possibly billed and what the memory saved beside it."""
    if as_csv and as_json:
        raise ConfigError("Give --csv or --json, not both.")
    chosen = dimensions(by)
    with current_ledger(stale_ok) as ledger:
        found = report(ledger, chosen, since_ms, until_ms)
    if as_json:
        print_json(found.documents())
    elif as_csv:
        write_csv(sys.stdout.buffer, found.columns, found.rows())
    else:
        _print(found)
    for note in found.notes:
        click.echo(plain(note), err=True)


def _print(found: Report) -> None:
    if not found.lines:
        click.echo("Nothing was billed or reused in this period.")
        return
    rows = [[*(name or "(none)" for name in line.names), *_cells(line.amounts)] for line in found.lines]
    total = ["Total", *[""] * (len(found.by) - 1), *_cells(found.total)]
    print_table([*map(str.capitalize, found.by), *_HEADINGS], [*rows, total])


def _cells(amounts: Amounts) -> list[str]:
    return [
        cell
        for characters, cost in amounts.pairs()
        for cell in (f"{characters:,}", "no price" if cost is None else money(cost))
    ]
