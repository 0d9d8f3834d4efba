"""`retranslate pause`."""

from collections.abc import Callable

import click

from streams.cli.shared.output import plain, settings
from streams.cli.shared.sending import SendOptions, note_sent, report_and_exit, send_options, why_option
from streams.config.settings import Settings
from streams.kafka import clients
from streams.ledger.ledger import Ledger
from streams.operations.commands import plans, sending
from streams.operations.commands.plans import CommandPlan


def switch(planner: Callable[[Settings, str | None, str], CommandPlan], description: str) -> click.Command:
    @click.command(planner.__name__, help=f"{description} It does not ask first.")
    @click.argument("provider", required=False)
    @why_option
    @send_options
    def command(provider: str | None, note: str, how: SendOptions) -> None:
        config = settings()
        plan = planner(config, provider, note)
        click.echo(plain(plan.summary), err=True)
        # Before the ledger is opened: spending must be stoppable while its database is down.
        sent = sending.send_without_ledger(config, clients.admin(config), plan, how.operator, note_sent(plan))
        with Ledger(config) as ledger:
            receipt = sending.wait(ledger, sent, how.wait_s)
        report_and_exit(plan, receipt, how)

    return command


pause = switch(plans.pause, "Stop all calls to PROVIDER, on every worker, until `resume`. Calls in flight finish.")
