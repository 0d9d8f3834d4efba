import click

from streams.cli.ledger import Acting, acting, carry_out, note_option
from streams.cli.output import settings
from streams.ledger.ledger import Ledger
from streams.operations import plans


@click.command()
@click.argument("provider", required=False)
@note_option
@acting
def resume(provider: str | None, note: str, how: Acting) -> None:
    """End a pause of PROVIDER. A hold for a bad key, a spent quota or an outage ends by itself."""
    with Ledger(settings()) as ledger:
        carry_out(ledger, plans.resume(ledger.settings, provider, note), how)
