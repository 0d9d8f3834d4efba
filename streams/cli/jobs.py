"""`retranslate jobs`."""

import click

from streams.cli.shared.ledger import current_ledger
from streams.cli.shared.listing import Layout, list_command
from streams.cli.shared.options import FILLED, job_filters, limit_option
from streams.cli.shared.sending import SendOptions, note_option, require_note, send_options, send_plan
from streams.ledger.filters import JobFilter
from streams.ledger.queries import json_views, unfinished
from streams.ledger.queries.overview import QUEUE
from streams.ledger.records import Entry
from streams.operations.commands import job_plans
from streams.wording import when


@click.group()
def jobs() -> None:
    """Look at the jobs that have not ended, and move, hurry or cancel them."""


def _listed(entry: Entry) -> list[str | None]:
    place = [entry.provider, entry.tier or QUEUE, when(entry.due_ms)]
    return [entry.id or entry.job_key, entry.status, *place, entry.error_code, entry.tenant, entry.language_to]


_COLUMNS = "Id", "Status", "Provider", "Tier", "Due (UTC)", "Error", "Tenant", "Into"
jobs.add_command(list_command(unfinished.LISTING, Layout("unfinished job", _COLUMNS, _listed, json_views.unfinished)))


@jobs.command()
@click.option("--to-provider", required=True, type=FILLED, metavar="NAME", help="Their provider from now on.")
@job_filters(required=True)
@limit_option
@click.option("--upload-again", is_flag=True, help="Also move documents that their provider has, and pay again.")
@note_option
@send_options
def move(
    where: JobFilter, to_provider: str, limit: int | None, upload_again: bool, note: str, how: SendOptions
) -> None:
    """Give jobs to another provider, where they are due at once. This costs money."""
    with current_ledger() as ledger:
        plan = job_plans.move(ledger, where, to_provider, upload_again=upload_again, limit=limit, note=note)
        send_plan(ledger, plan, how, where)


@jobs.command()
@job_filters(required=True)
@limit_option
@note_option
@send_options
def hurry(where: JobFilter, limit: int | None, note: str, how: SendOptions) -> None:
    """Make jobs due now, whatever their tier or the provider's Retry-After."""
    with current_ledger() as ledger:
        send_plan(ledger, job_plans.hurry(ledger, where, limit=limit, note=note), how, where)


@jobs.command()
@job_filters(required=True)
@limit_option
@note_option
@send_options
def cancel(where: JobFilter, limit: int | None, note: str, how: SendOptions) -> None:
    """End jobs for good, with no translation. Needs your reason, as --note."""
    require_note(note, where)
    with current_ledger() as ledger:
        send_plan(ledger, job_plans.cancel(ledger, where, note, limit=limit), how, where)
