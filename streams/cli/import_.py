from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from msgspec.structs import replace
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from streams.cli.options import confirm, operator_option, yes_option
from streams.cli.output import json_option, plain, print_json, settings
from streams.config.providers import ProviderSettings
from streams.config.settings import Settings
from streams.errors import ConfigError, RetranslateError
from streams.operations.importing import report, snapshots, target
from streams.operations.importing.fields import Columns
from streams.operations.importing.plan import ImportPlanner
from streams.operations.importing.sources import Options, open_source
from streams.wording import counted


@click.command("import")
@click.argument("source")
@click.option("--dry-run", is_flag=True, help="Show the plan; send nothing and keep nothing.")
@click.option("--offline", is_flag=True, help="A dry run that does not ask Kafka for the finished jobs.")
@click.option("--map", "maps", multiple=True, metavar="COLUMN=FIELD", help="Read a column as a field; may be repeated.")
@click.option("--set", "sets", multiple=True, metavar="FIELD=VALUE", help="Fill in a missing value; may be repeated.")
@click.option("--query", metavar="SQL", help="A SELECT to run on SOURCE, a SQLite file or a PostgreSQL URL.")
@click.option("--sheet", metavar="NAME", help="Of a workbook. Default: the one that has the columns.")
@click.option("--encoding", metavar="NAME", help="Of a text file, such as cp1252. Default: detected.")
@click.option("--no-quotes", is_flag=True, help="Quotes in the CSV or TSV are ordinary characters.")
@click.option("--reopen-dead", is_flag=True, help="Also send jobs that are dead letters now, and pay for a new round.")
@operator_option
@yes_option
@json_option
def import_(
    source: str,
    dry_run: bool,
    offline: bool,
    maps: tuple[str, ...],
    sets: tuple[str, ...],
    query: str | None,
    sheet: str | None,
    encoding: str | None,
    no_quotes: bool,
    reopen_dead: bool,
    operator: str,
    yes: bool,
    as_json: bool,
) -> None:
    """Send the failures in SOURCE: a CSV, TSV, XLSX, JSON or JSON Lines file, a folder of documents, or a database."""
    config, columns, dry_run = settings(), Columns.parse(maps, sets), dry_run or offline
    if dry_run and not config.providers:  # a file can be checked before anything is configured
        config = replace(config, providers={"default": ProviderSettings(kind="http", url="http://127.0.0.1")})
    with snapshots.draft(config) as snapshot:
        opened = open_source(source, Options(query, sheet, encoding, not no_quotes), columns, snapshot)
        pipeline, unchecked = _pipeline(config, dry_run=dry_run, offline=offline)
        with _progress("Reading", None) as advance:
            plan = ImportPlanner(config, pipeline, columns, reopen_dead=reopen_dead).run(opened, snapshot, advance)
        if plan.rows and columns.unmatched:
            raise ConfigError(
                f"--map names {next(iter(columns.unmatched.values()))!r}, which the source does not have."
            )
        facts = report.document(plan, opened, columns, unchecked)
        text = "\n".join(map(plain, report.lines(facts, plan, opened)))
        sends = plan.jobs > 0 and not dry_run
        if sends:
            confirm(text, yes)
            snapshot.keep(operator, {"options": {"query": query, "sheet": sheet, "map": maps}, "plan": facts})
            with _progress("Sending", plan.jobs) as advance:
                target.send(config, pipeline, snapshot, advance)
            sent = counted(plan.jobs, "job")
            text = f"Sent {sent} as the import {snapshot.id}. Its snapshot is {plain(snapshot.folder)}."
    if as_json:
        kept = {"import_id": snapshot.id, "snapshot": str(snapshot.folder)}
        print_json(facts | {"sent": plan.jobs if sends else 0} | (kept if sends else dict.fromkeys(kept)))
    else:
        click.echo(text.encode("utf-8"))
    if plan.rejected and not plan.jobs and not plan.left_out:
        raise RetranslateError(
            "Every row was rejected. If a column has another name, give --map; if it is missing, --set."
        )


def _pipeline(config: Settings, *, dry_run: bool, offline: bool) -> tuple[target.ImportTarget, str | None]:
    """The target, and why Kafka was not asked if it was not."""
    if offline:
        return target.without_kafka(), "Kafka was not asked."
    try:
        return target.connect(config, to_send=not dry_run), None
    except RetranslateError as error:
        if not dry_run:
            raise
        return target.without_kafka(), str(error)


@contextmanager
def _progress(what: str, total: int | None) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda: None
        return
    with Progress(what, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=console, transient=True) as bar:
        task = bar.add_task(what, total=total)
        yield lambda: bar.advance(task)
