import click

from streams.cli.ledger import Acting, acting, carry_out, note_option
from streams.cli.output import settings
from streams.ledger.ledger import Ledger
from streams.operations import plans


@click.command()
@click.argument("provider", required=False)
@note_option
@acting
def pause(provider: str | None, note: str, how: Acting) -> None:
    """Stop all calls to PROVIDER, on every worker, until `resume`. Calls in flight finish."""
    with Ledger(settings()) as ledger:
        carry_out(ledger, plans.pause(ledger.settings, provider, note), how)
