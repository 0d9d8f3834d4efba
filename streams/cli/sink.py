"""`retranslate sink`, and the sink's part of `status` and `trace`."""

import functools
import sys
from collections.abc import Callable, Collection
from typing import Any

import click

from streams import progress
from streams.cli.shared.options import FILLED, confirm, yes_option
from streams.cli.shared.output import json_option, plain, print_json, print_table, settings
from streams.config.settings import Settings
from streams.core.delivery.entries import CAUSES, Entry
from streams.errors import ConfigError, RetranslateError
from streams.ledger.queries.json_views import time
from streams.operations.scope import scope
from streams.sink import reports
from streams.sink.reports import RowFilter
from streams.sink.sink import Sink
from streams.sink.watching import SinkState
from streams.wording import counted, when

_LISTED = 50
_SHOWN_CODES = 5


@click.group()
def sink() -> None:
    """Look at the rows that the sink could not write, and send them again or dismiss them."""


def _filters(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--id", "ids", multiple=True, type=FILLED, help="A business id or a job key; may be repeated.")
    @click.option("--tenant", type=FILLED, metavar="NAME", help="Of this tenant.")
    @click.option(
        "--cause", type=click.Choice(CAUSES), help="The database refused it, or the statement matched no row."
    )
    @click.option("--code", type=FILLED, metavar="CODE", help="With this code, as `sink list` shows it.")
    @click.option("--all", "everything", is_flag=True, help="Without a filter.")
    @json_option
    @functools.wraps(command)
    def with_filter(**options: Any) -> None:
        command(where=RowFilter(**{name: options.pop(name) for name in RowFilter.__struct_fields__}), **options)

    return with_filter


@sink.command("list")
@_filters
def list_(where: RowFilter, everything: bool, as_json: bool) -> None:
    """List the kept rows with their causes: 50, or all with --all or --json."""
    with Sink(settings()) as opened:
        rows = reports.kept_rows(opened, where, None if everything or as_json else _LISTED + 1)
    views = [_view(entry) for entry in rows]
    if as_json:
        print_json(views)
        return
    if views:
        shown = ("id", "tenant", "language_to", "statement", "state", "code", "message")
        columns = ("Id", "Tenant", "Into", "Statement", "Cause", "Code", "Message")
        print_table(columns, [[view[name] for name in shown] for view in views[: None if everything else _LISTED]])
    is_cut = len(rows) > _LISTED and not everything
    click.echo(f"There are more than {_LISTED}: add --all." if is_cut else f"{counted(len(rows), 'kept row')}.")


@sink.command()
@_filters
@yes_option
def retry(where: RowFilter, everything: bool, yes: bool, as_json: bool) -> None:
    """Run the statements again for kept rows. It costs no translation. Exits 1 if any is still kept."""
    with Sink(settings()) as opened:
        if keys := _chosen(opened, where, everything, "Run the statements again for {}.", yes):
            with progress.task("Running the statements again"):
                opened.retry(keys)
    done = {result: sum(n for (_, r), n in opened.results.items() if r == result) for result in ("written", *CAUSES)}
    if as_json:
        print_json(done)
    else:
        click.echo(", ".join(f"{count:,} {result}" for result, count in done.items()) + ".")
    if any(done[cause] for cause in CAUSES):
        sys.exit(1)


@sink.command()
@_filters
@yes_option
def dismiss(where: RowFilter, everything: bool, yes: bool, as_json: bool) -> None:
    """Give up kept rows, such as those whose listing is gone. A newer version is still delivered."""
    with Sink(settings()) as opened:
        opened.dismiss(keys := _chosen(opened, where, everything, "Give up {}. That is final.", yes))
    if as_json:
        print_json({"dismissed": len(keys)})
    else:
        click.echo(f"{len(keys):,} dismissed.")


def _chosen(opened: Sink, where: RowFilter, everything: bool, plan: str, yes: bool) -> list[str]:
    if where == RowFilter() and not everything:
        raise ConfigError("Say which rows: give --id, --tenant, --cause or --code, or --all.")
    if keys := reports.kept_keys(opened, where):
        rows = [entry.fields for entry in reports.kept_rows(opened, where)]
        covered = scope(where, (row.get("tenant") for row in rows), (row.get("language_to") for row in rows))
        what = plan.format(f"{counted(len(keys), 'kept row')} of {opened.database.name}")
        confirm(plain(f"{what} {covered}"), yes)
    return keys


def status_view(seen: SinkState) -> dict[str, Any]:
    if seen.problem:
        return {"problem": seen.problem}
    now = seen.standing
    return {
        "problem": None,
        "name": seen.name,
        "as_of": time(now.current_ms),
        "stale": seen.is_behind,
        **now.kept,
        "codes": now.codes,
        "lost_offsets": now.lost_offsets,
    }


def status_lines(view: dict[str, Any]) -> list[str]:
    if view["problem"]:
        return [view["problem"]]
    behind = f"has written nothing newer than {view['as_of']}" if view["as_of"] else "has not caught up yet"
    lines = [f"{view['name']} {behind}: is it running?" if view["stale"] else f"{view['name']} is current."]
    if view["codes"]:
        codes = ", ".join(f"{count:,} × {code}" for code, count in [*view["codes"].items()][:_SHOWN_CODES])
        kept = ", ".join(f"{view[cause]:,} {cause}" for cause in CAUSES if view[cause])
        lines.append(f"Kept: {kept} ({codes}). See `retranslate sink list`.")
    if view["lost_offsets"]:
        lines.append(f"Retention deleted {counted(view['lost_offsets'], 'offset')} before the sink read them.")
    return lines


def trace_views(loaded: Settings, job_keys: Collection[str]) -> dict[str, dict[str, Any]]:
    """By job key, for the jobs that the sink has an entry for."""
    if loaded.sink is None:
        return {}
    try:
        with Sink(loaded) as opened:
            return {key: _view(entry) for key, entry in reports.entries_of(opened, job_keys).items()}
    except RetranslateError as error:
        return {key: {"state": "unknown", "summary": str(error)} for key in job_keys}


def _view(entry: Entry) -> dict[str, Any]:
    problem = entry.problem
    state: str
    if problem:
        state = "dismissed" if problem.dismissed else problem.cause
        summary = f"{entry.action} was {problem.cause} at {when(problem.at_ms)} UTC ({problem.code}). {problem.message}"
        summary += " It has been dismissed." if problem.dismissed else " `retranslate sink retry` sends it again."
    elif entry.stamp.withdrawn:
        state, summary = "withdrawn", "withdrawn, and not in the table."
    elif entry.is_written:
        state, summary = "written", f"written at {when(entry.written_ms)} UTC{', then purged' * entry.purged}."
    else:
        state, summary = ("purged", "purged unwritten.") if entry.purged else ("superseded", "a newer version counts.")
    return {
        "job_key": entry.stamp.job_key,
        **{name: entry.fields.get(name) for name in ("id", "tenant", "version", "language_to")},
        "state": state,
        "statement": problem and entry.action,
        "code": problem and problem.code,
        "message": problem and problem.message,
        "at": time(problem.at_ms if problem else entry.written_ms),
        "summary": summary,
    }
