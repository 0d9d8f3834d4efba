"""`retranslate import`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from time import monotonic

import click
from msgspec.structs import replace

from streams import progress
from streams.cli.shared.options import confirm, operator_option, yes_option
from streams.cli.shared.output import json_option, plain, print_json, settings
from streams.config.providers import ProviderSettings
from streams.config.settings import Settings
from streams.errors import NOTHING_SENT, ConfigError, Interrupted, RetranslateError, with_nothing_sent
from streams.operations.importing import mappings, report, snapshots, target
from streams.operations.importing.fields import Columns
from streams.operations.importing.plan import ImportPlanner
from streams.operations.importing.sources import Options, open_source
from streams.wording import counted

_QUIET_S, _STALLED = 30.0, "No job has ended lately, and `retranslate status` says why"


@click.command("import")
@click.argument("source")
@click.option("--dry-run", is_flag=True, help="Show the plan; send nothing and keep nothing.")
@click.option("--offline", is_flag=True, help="A dry run that does not ask Kafka for the finished jobs.")
@click.option("--map", "maps", multiple=True, metavar="COLUMN=FIELD", help="Read a column as a field; may be repeated.")
@click.option("--set", "sets", multiple=True, metavar="FIELD=VALUE", help="Fill in a missing value; may be repeated.")
@click.option("--mapping", metavar="NAME", help="Use the --map and --set options that were saved under this name.")
@click.option("--save-mapping", metavar="NAME", help="Save the --map and --set options, also in a dry run.")
@click.option("--query", metavar="SQL", help="A SELECT to run on SOURCE, a SQLite file or a PostgreSQL URL.")
@click.option("--sheet", metavar="NAME", help="Of a workbook. Default: the one that has the columns.")
@click.option(
    "--encoding", metavar="NAME", help="Of a text file, such as cp1252. Default: Unicode, or a guess that you confirm."
)
@click.option("--no-quotes", is_flag=True, help="Quotes in the CSV or TSV are ordinary characters.")
@click.option("--reopen-dead", is_flag=True, help="Also send jobs that are dead letters now, and pay for a new round.")
@click.option("--wait", is_flag=True, help="Show the progress until every row has ended.")
@operator_option
@yes_option
@json_option
def import_(
    source: str,
    dry_run: bool,
    offline: bool,
    maps: tuple[str, ...],
    sets: tuple[str, ...],
    mapping: str | None,
    save_mapping: str | None,
    query: str | None,
    sheet: str | None,
    encoding: str | None,
    no_quotes: bool,
    reopen_dead: bool,
    wait: bool,
    operator: str,
    yes: bool,
    as_json: bool,
) -> None:
    """Send the failures in SOURCE: a CSV, TSV, XLSX, JSON or JSON Lines file, a folder of documents, or a database."""
    config, dry_run = settings(), dry_run or offline
    if dry_run and wait:
        raise ConfigError("A dry run sends nothing, so there is nothing to --wait for.")
    if dry_run and not config.providers:  # a file can be checked before anything is configured
        config = replace(config, providers={"default": ProviderSettings(kind="http", url="http://127.0.0.1")})
    saved = mappings.load(config, mapping) if mapping is not None else mappings.SavedMapping()
    used = saved.with_options(maps, sets)
    save_to = mappings.path_of(config, save_mapping) if save_mapping is not None else None
    columns, options = Columns.parse(used.map, used.set), Options(query, sheet, encoding, not no_quotes)
    with snapshots.draft(config) as snapshot, _saying_what_has_gone(snapshot, dry_run=dry_run):
        with progress.task("Opening the source"):
            opened = open_source(source, options, columns, snapshot)
        if opened.samples and yes and not dry_run:
            line, sample = opened.samples[0]
            raise ConfigError(
                f"The file is not UTF-8, and {opened.encoding} is only a guess: in it, line {line} reads "
                f"«{plain(sample)}». Nothing was sent. Give --encoding {opened.encoding} or the right name, "
                "or leave out --yes to see more and answer at the prompt."
            )
        pipeline, unchecked = _pipeline(config, dry_run=dry_run, offline=offline)
        plan = ImportPlanner(config, pipeline, columns, reopen_dead=reopen_dead).run(opened, snapshot)
        if plan.rows and columns.unmatched:
            raise ConfigError(
                f"--map names {next(iter(columns.unmatched.values()))!r}, which the source does not have."
            )
        facts = report.document(plan, opened, columns, unchecked)
        text = "\n".join(map(plain, report.lines(facts, plan, opened)))
        is_usable = bool(plan.jobs or plan.left_out)
        keeps = is_usable and not dry_run  # also with nothing to send, so that the rows can be exported
        if keeps and plan.jobs:
            confirm(text, yes)
        if save_to and is_usable:
            mappings.save(save_to, used)
            click.echo(f"Saved the mapping {save_mapping} as {plain(save_to)}.", err=True)
        if keeps:
            snapshot.keep(operator, {"options": asdict(options) | {"map": used.map, "set": used.set}, "plan": facts})
            target.send(config, pipeline, snapshot, plan.jobs)
            sent = f"Sent {counted(plan.jobs, 'job')} as" if plan.jobs else f"{text}\nThe rows are kept as"
            text = f"{sent} the import {snapshot.id}. Its snapshot is {plain(snapshot.folder)}."
    if not as_json:
        click.echo(text.encode("utf-8"))
    ended = _wait(config, snapshot) if wait and keeps else None
    if as_json:
        kept = {"import_id": snapshot.id, "snapshot": str(snapshot.folder)}
        print_json(facts | {"sent": plan.jobs * keeps, "ended": ended} | (kept if keeps else dict.fromkeys(kept)))
    elif ended is not None:
        click.echo(
            f"Every row has ended: {report.endings(ended, plan)}.\n"
            f"To get them back: retranslate export translated.xlsx --import {snapshot.id}"
        )
    if ended and ended.get("dlq") and not (ended.get("success") or plan.left_out["succeeded"]):
        raise RetranslateError(f"No row was translated: `retranslate dlq list --import {snapshot.id}` says why.")
    if plan.rejected and not is_usable:
        raise RetranslateError(
            "Every row was rejected. If a column has another name, give --map; if it is missing, --set."
        )


@contextmanager
def _saying_what_has_gone(snapshot: snapshots.Snapshot, *, dry_run: bool) -> Iterator[None]:
    """For an error or a Ctrl-C before or after the sending, which tells of its own."""
    try:
        yield
    except RetranslateError as error:
        if not dry_run and not snapshot.is_kept:
            error.args = (with_nothing_sent(str(error)),)
        raise
    except KeyboardInterrupt:
        click.echo(err=True)
        is_sent = snapshot.is_kept and not snapshot.manifest()["sending"]
        what = f"Every job of the import {snapshot.id} was sent." if is_sent else NOTHING_SENT
        raise Interrupted(f"Interrupted. {what}") from None


def _wait(config: Settings, snapshot: snapshots.Snapshot) -> dict[str, int]:
    from streams.cli.shared.ledger import catch_up  # SQLAlchemy is slow to load
    from streams.ledger.ledger import Ledger
    from streams.operations.importing import waiting

    goes_on = f"The import {snapshot.id} is sent, and its jobs go on."
    try:
        with Ledger(config) as ledger, closing(waiting.progress(ledger, snapshot)) as steps:
            catch_up(ledger)
            click.echo("Waiting for the jobs to end. Ctrl-C stops only the waiting.", err=True)
            with progress.task("Waiting", unit="jobs ended") as task:
                changed_s = monotonic()
                for ended, left in steps:
                    if ended.total() != task.done:
                        task.done, changed_s = ended.total(), monotonic()
                    task.total = task.done + left
                    task.what = _STALLED if monotonic() - changed_s > _QUIET_S else "Waiting"
    except KeyboardInterrupt:
        click.echo(err=True)
        raise Interrupted(f"Stopped waiting. {goes_on}") from None
    except RetranslateError as error:
        raise RetranslateError(f"{goes_on} They cannot be followed: {error}") from None
    return dict(ended)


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
