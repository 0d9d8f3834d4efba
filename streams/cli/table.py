"""`retranslate table`."""

from pathlib import Path

import click

from streams.cli.shared.options import confirm, yes_option
from streams.cli.shared.output import json_option, plain, print_json, settings
from streams.kafka import clients
from streams.operations.table import transfer


@click.group()
def table() -> None:
    """Move the dedupe table to more partitions or another cluster."""


@table.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--leave-unread", is_flag=True, help="Export although the tiers or control hold unread jobs or commands.")
@json_option
def export(file: Path, leave_unread: bool, as_json: bool) -> None:
    """Write the table to a new FILE, which holds users' text. Classifiers and workers must be stopped."""
    config = settings()
    done = transfer.export(config, clients.admin(config), file, leave_unread=leave_unread)
    if as_json:
        print_json(done)
        return
    click.echo(f"Wrote {done['jobs']:,} jobs to {plain(file)}. It holds users' text: delete it after the move.")
    if done["unread"] or done["unclassified"]:
        click.echo(
            f"Not in it: {done['unclassified']:,} unclassified records on failures and {done['unread']:,} unread on "
            "the tiers and control. The new pipeline must read their failure events."
        )


@table.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check the file and the target, and write nothing.")
@yes_option
@json_option
def import_(file: Path, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Write FILE into the empty table of a pipeline that is set up and has no worker running."""
    config = settings()
    move = transfer.TableImport(config, clients.admin(config), file)
    source, jobs = move.header, move.states.total()
    states = ", ".join(f"{count:,} {state}" for state, count in sorted(move.states.items()))
    plan = (
        f"{jobs:,} jobs{states and f' ({states})'}, exported at {plain(source.exported_at)} from the prefix "
        f"{source.prefix!r} with {source.partitions} partitions, go to {config.topics.prefix!r} with "
        f"{move.target.partitions}."
    )
    if not dry_run:
        confirm(plan, yes)
        move.write()
    if as_json:
        result = {"jobs": jobs, "states": dict(move.states), "partitions": move.target.partitions}
        print_json(result | {"imported": not dry_run})
    else:
        click.echo(
            plan if dry_run else "Imported. `retranslate replay --to-earliest --dry-run` shows what a start costs."
        )
