"""Opening the ledger for a command, and bringing it up to date first."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from streams.cli.shared.output import settings
from streams.ledger.ledger import Freshness, Ledger
from streams.wording import when

stale_option = click.option(
    "--stale-ok", is_flag=True, help="If Kafka cannot be reached, answer from the ledger as it is, and say so."
)


def catch_up(ledger: Ledger, stale_ok: bool = False) -> Freshness:
    freshness = ledger.catch_up(stale_ok=stale_ok)
    if freshness.stale:
        age = f"as of {when(freshness.as_of_ms)} UTC" if freshness.as_of_ms else "and has never been up to date"
        click.echo(f"The ledger is stale, {age}. {freshness.problem}", err=True)
    return freshness


@contextmanager
def current_ledger(stale_ok: bool = False) -> Iterator[Ledger]:
    with Ledger(settings()) as opened:
        catch_up(opened, stale_ok)
        yield opened
