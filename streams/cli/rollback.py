"""`retranslate rollback`."""

import click

from streams.cli.shared.ledger import current_ledger
from streams.cli.shared.options import FILLED, TIME
from streams.cli.shared.sending import SendOptions, send_options, send_plan, why_option
from streams.ledger.filters import JobFilter
from streams.operations.commands.rollback import plan


@click.command()
@click.option("--provider", metavar="NAME", help="What this provider translated; needs --since.")
@click.option("--since", "since_ms", type=TIME, help="From this time on: 2026-03-01T22:00Z, or 2h for 2 hours ago.")
@click.option("--until", "until_ms", type=TIME, help="Before this time.")
@click.option("--import", "import_id", type=FILLED, metavar="ID", help="What this import sent.")
@click.option("--id", "ids", multiple=True, metavar="ID", help="A business id or a job key; may be repeated.")
@click.option("--tenant", metavar="NAME", help="Only this tenant's.")
@click.option("--language", "language_to", metavar="TAG", help="Only into this language.")
@why_option
@send_options
def rollback(note: str, how: SendOptions, **filters: object) -> None:
    """Withdraw the translations of a bad run. Each becomes a `withdrawn` dead letter, to be redriven under new keys."""
    where = JobFilter(**filters)  # type: ignore[arg-type]  # the options are named and typed as its fields
    with current_ledger() as ledger:
        send_plan(ledger, plan(ledger, where, note), how, where)
