"""`retranslate ledger`."""

import click

from streams import progress
from streams.cli.shared.ledger import current_ledger
from streams.cli.shared.options import confirm, yes_option
from streams.cli.shared.output import json_option, print_json, settings
from streams.clock import now_ms
from streams.ledger.ledger import Ledger
from streams.ledger.projecting import pruning
from streams.ledger.tallies import counts
from streams.wording import counted


@click.group()
def ledger() -> None:
    """Rebuild or prune the SQL ledger."""


@ledger.command()
@yes_option
@json_option
def rebuild(yes: bool, as_json: bool) -> None:
    """Empty the ledger and fill it again from Kafka. No job is changed, and spend is kept."""
    with Ledger(settings()) as opened:
        confirm(
            f"Rebuild the ledger at {opened.name}. Timelines that Kafka no longer has are lost; spend is not.",
            yes,
        )
        opened.rebuild()
        with opened.read() as connection:
            jobs = sum(counts(connection, "status").values())
    print_json({"jobs": jobs}) if as_json else click.echo(f"Rebuilt, with {counted(jobs, 'job')}.")


@ledger.command()
@json_option
def prune(as_json: bool) -> None:
    """Delete the jobs that finished more than ledger.keep ago. `run --role ledger` does this by itself."""
    with current_ledger() as opened, progress.task("Pruning", unit="jobs") as task:
        last = pruning.BATCH
        while last == pruning.BATCH:
            task.done += (last := pruning.prune(opened, now_ms()))
    print_json({"pruned": task.done}) if as_json else click.echo(f"Pruned {counted(task.done, 'job')}.")
