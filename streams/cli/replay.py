"""`retranslate replay`."""

from dataclasses import asdict

import click

from streams.cli.shared.options import TIME, confirm, yes_option
from streams.cli.shared.output import json_option, plain, print_json, settings
from streams.errors import ConfigError
from streams.kafka import clients
from streams.operations.replay import rewind
from streams.operations.scope import tally
from streams.wording import priced


@click.command()
@click.option("--to-earliest", is_flag=True, help="Read every record that `failures` still has.")
@click.option(
    "--since", "since_ms", type=TIME, help="Read from this time on: 2026-03-01T22:00Z, or 2h for 2 hours ago."
)
@click.option("--dry-run", is_flag=True, help="Show the plan and change nothing. Works while classifiers run.")
@yes_option
@json_option
def replay(to_earliest: bool, since_ms: int | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Make the classifier read `failures` again. Finished jobs are not paid for twice."""
    if to_earliest == (since_ms is not None):
        raise ConfigError("Say how far back: give either --to-earliest or --since TIME.")
    config = settings()
    admin = clients.admin(config)
    if not dry_run:
        rewind.require_no_classifier(config, admin)
    plan = rewind.plan(config, admin, since_ms)
    if not dry_run:
        confirm(_described(plan), yes)
        rewind.reset(config, admin, plan.offsets)
    if as_json:
        print_json(asdict(plan) | {"reset": not dry_run})
    else:
        click.echo(
            _described(plan) if dry_run else "The offsets are reset. The replay begins when a classifier starts."
        )


def _described(plan: rewind.ReplayPlan) -> str:
    unread = f", {plan.unread:,} of them for the first time" if plan.unread else ""
    targets = f" They have {plan.targets:,} targets:" if plan.targets != plan.records else ""
    counts = [
        (plan.new, "are jobs that the table does not know"),
        (plan.reopened, "give a dead job another round"),
        (plan.dead_letters, "become dead letters, with no call"),
        (plan.discarded, "are discarded, by a rule or as resolved"),
        (plan.duplicates, "are duplicates, which cost nothing"),
    ]
    cost = f": {priced(plan.characters, plan.cost or None, plan.documents)}" if plan.paid else ""
    return "\n".join(
        [
            f"The classifier will read {plan.records:,} records{unread}.{targets}",
            *(f"{count:>11,} {what}" for count, what in counts if count),
            f"{plan.paid:,} would cost money{cost}. {plan.about_repeats}".rstrip(),
            *([plain(f"Tenants: {tally(plan.tenants)}. Into: {tally(plan.languages)}.")] if plan.paid else []),
        ]
    )
