"""`retranslate purge`."""

import sys

import click
import msgspec
from msgspec.structs import replace

from streams.cli.shared.ledger import current_ledger
from streams.cli.shared.options import confirm
from streams.cli.shared.output import plain, print_json, print_table
from streams.cli.shared.sending import SendOptions, note_sent, report, send_options
from streams.errors import RetranslateError
from streams.ledger.filters import JobFilter
from streams.ledger.queries import json_views
from streams.operations.commands import purge as purging
from streams.operations.commands import sending
from streams.operations.scope import filter_words
from streams.wording import counted, when


@click.command()
@click.option("--tenant", metavar="NAME", help="Every job of this tenant; with --id, only those.")
@click.option("--id", "ids", multiple=True, metavar="ID", help="A business id or a job key; may be repeated.")
@send_options
def purge(tenant: str | None, ids: tuple[str, ...], how: SendOptions) -> None:
    """Erase a tenant's or a job's text, keeping the keys that stop a second charge.

    Exits 1 if no job matches, if one was not reached, or if it names a file that may still hold the text.
    """
    no_match = f"No job matches {plain(filter_words(JobFilter(ids=ids, tenant=tenant)))}."
    with current_ledger() as ledger:
        planned = purging.plan(ledger, tenant, ids)
        if not how.yes and not purging.may_match(ledger.settings, planned):
            raise RetranslateError(f"{no_match} Nothing was erased.")
        confirm(plain(planned.plan.summary), how.yes)
        on_sent = note_sent(planned.plan, "The text may still be in other places: run the purge again.")
        sent = sending.send(ledger, planned.plan, how.operator, on_sent)
        done = purging.finish(ledger, planned, sending.wait(ledger, sent, how.wait_s), how.wait_s)
    is_found = planned.keys or done.snapshot_rows or done.sink_rows
    if how.as_json:
        document = msgspec.to_builtins(done)
        for copy in document["copies"]:
            copy["until"] = json_views.time(copy.pop("until_ms"))
        print_json(document)
    elif is_found or done.still_in:
        _print(done)
    if not is_found:
        raise RetranslateError(no_match)
    if done.table.unanswered or done.on_the_way or done.still_in:
        sys.exit(1)


def _print(done: purging.Purged) -> None:
    click.echo("Dedupe table: ", nl=False)
    report(replace(done.table, refused=[]))  # a purge is refused only where there is nothing to erase
    click.echo(
        f"Erased: {counted(done.ledger_entries, 'job')} in the ledger, {counted(done.artifacts, 'translated document')}"
        f" and {counted(done.snapshot_rows, 'row')} of import snapshots."
    )
    if done.sink_rows:
        click.echo(f"Also {counted(done.sink_rows, 'job')} in the sink's own tables. Your tables are not touched.")
    if done.on_the_way:
        click.echo(f"No worker has them yet: {counted(done.on_the_way, 'job')}. Purge again when they are due.")
    if done.still_in:
        click.echo("\nThese may still hold the text. Purge again when nothing else is using them, or delete them:")
        for path in done.still_in:
            click.echo(f"  {plain(path)}")
    click.echo("\nKafka may still hold a copy:")
    rows = [(copy.topic, copy.holds, when(copy.until_ms) or "someone deletes it") for copy in done.copies]
    print_table(["Topic", "Of", "Until (UTC)"], rows)
