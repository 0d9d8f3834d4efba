"""`retranslate trace`."""

import click

from streams.cli import sink
from streams.cli.shared.ledger import current_ledger, stale_option
from streams.cli.shared.output import json_option, plain, print_json
from streams.errors import RetranslateError
from streams.ledger.queries import jobs, json_views
from streams.ledger.queries.timeline import JobTimeline, timeline_of
from streams.wording import when


@click.command()
@click.argument("id")
@click.option("--tenant", metavar="NAME", help="Only this tenant's job of that id.")
@stale_option
@json_option
def trace(id: str, tenant: str | None, stale_ok: bool, as_json: bool) -> None:
    """Show the timeline of the job with this business id or job key. An id may name several, one for each language."""
    with current_ledger(stale_ok) as ledger:
        timelines = [timeline_of(ledger, entry) for entry in jobs.find(ledger, id, tenant)]
        if not timelines:
            raise RetranslateError(
                f"The ledger has no job {plain(id)}: it has not been classified yet, "
                f"or it finished more than {ledger.options.keep.text} ago."
            )
    in_sink = sink.trace_views(ledger.settings, {each.entry.job_key for each in timelines})
    if as_json:
        print_json([json_views.with_timeline(each) | {"sink": in_sink.get(each.entry.job_key)} for each in timelines])
        return
    for each in timelines:
        print_heading(each)
        if view := in_sink.get(each.entry.job_key):
            click.echo(plain(f"  Sink: {view['summary']}"))
        print_timeline(each)


def print_heading(timeline: JobTimeline) -> None:
    entry = timeline.entry
    languages = entry.language_to and f"{entry.language_from or 'auto'} to {entry.language_to}"
    status = f"dlq: {entry.reason}" if entry.status == "dlq" else entry.status  # as filters and the JSON spell them
    about = [entry.id or "(no id)", entry.tenant and f"tenant {entry.tenant}", languages, status]
    click.secho(plain(", ".join(filter(None, about))), bold=True)
    click.echo(f"  key {plain(entry.job_key)}\n  {plain(timeline.standing)}")
    if entry.error_message and entry.status == "dlq":
        click.echo(f"  {plain(entry.error_message)}")


def print_timeline(timeline: JobTimeline) -> None:
    click.echo("\n  Time (UTC)           Round" if timeline.events else "\n  Kafka no longer has its events.")
    for line in timeline.events:
        event = line.event
        click.echo(plain(f"  {when(line.at_ms)}  {event.round or '':<5}  {line.words}"))
        if event.kind == "attempt":
            how = {"model": event.model, "parameters": event.parameters, "retranslate": event.product_version}
            click.secho(" " * 30 + plain(", ".join(f"{k} {v}" for k, v in how.items() if v)), dim=True)
    click.echo()
