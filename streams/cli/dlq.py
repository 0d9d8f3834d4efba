"""`retranslate dlq`."""

import io
import os
import sys
import textwrap
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import click
import msgspec
from msgspec.structs import replace

from streams import progress
from streams.cli.shared.ledger import current_ledger, stale_option
from streams.cli.shared.listing import Layout, list_command
from streams.cli.shared.options import job_filters, limit_option
from streams.cli.shared.output import json_option, plain, print_json
from streams.cli.shared.sending import (
    SendOptions,
    carry_out,
    note_option,
    report_and_exit,
    require_note,
    send_options,
    send_plan,
)
from streams.cli.trace import print_heading, print_timeline
from streams.errors import ConfigError, RetranslateError
from streams.ledger.filters import JobFilter
from streams.ledger.queries import dead_letters, json_views
from streams.ledger.queries.timeline import timeline_of
from streams.ledger.records import Entry
from streams.operations.commands import plans
from streams.operations.exporting.dead_letters import WRITERS
from streams.wording import counted, when

_SHOWN, _TEXT_CHARS = 100, 40
_MAX_TEXT_BYTES = 10_000_000

_file_option = click.option("--text-file", type=click.File("rb"), help="The same from a UTF-8 file.")


@click.group()
def dlq() -> None:
    """Look at the jobs that are dead now, and decide about them."""


def _listed(entry: Entry) -> list[str | None]:
    text = (entry.source_text or entry.document_uri or "")[:_TEXT_CHARS]
    cause = [entry.id or entry.job_key, when(entry.changed_ms), entry.reason, entry.error_code]
    return [*cause, entry.tenant, entry.language_to, ",".join(entry.labels), text]


_COLUMNS = "Id", "Dead since (UTC)", "Reason", "Error", "Tenant", "Into", "Labels", "Text"
dlq.add_command(list_command(dead_letters.LISTING, Layout("dead letter", _COLUMNS, _listed, json_views.brief)))


@dlq.command()
@click.argument("id", required=False)
@job_filters(required=False)
@stale_option
@json_option
def show(id: str | None, where: JobFilter, stale_ok: bool, as_json: bool) -> None:
    """Show dead letters in full: text, suspect answer, original event and timeline. At most the newest 100."""
    where = replace(where, ids=(*where.ids, id)) if id else where
    with current_ledger(stale_ok) as ledger:
        timelines = [
            timeline_of(ledger, entry) for entry in islice(dead_letters.each(ledger, where, full=True), _SHOWN)
        ]
    if not timelines:
        raise RetranslateError("No dead letter matches: `retranslate trace ID` shows a job in any state.")
    if as_json:
        print_json([json_views.with_timeline(each) for each in timelines])
        return
    for each in timelines:
        entry = each.entry
        print_heading(each)
        parts = {
            "Reason": entry.reason,
            "Labels": ", ".join(entry.labels),
            "Reported": entry.reported_text != entry.source_text and entry.reported_text,
            "Text": entry.source_text,
            "Document": entry.document_uri,
            "Answer": each.letter and each.letter.answer,
            "Event": each.original,
        }
        click.echo("".join(f"\n  {name + ':':<10}{plain(value)}" for name, value in parts.items() if value))
        print_timeline(each)


@dlq.command()
@job_filters(required=False)
@stale_option
@json_option
def summary(where: JobFilter, stale_ok: bool, as_json: bool) -> None:
    """Group dead letters by cause, each with the [[rules]] entry that would catch it."""
    from streams.operations import rules

    with current_ledger(stale_ok) as ledger:
        causes = rules.summary(ledger, where)
    if as_json:
        print_json(msgspec.to_builtins(causes))
        return
    for cause in causes:
        click.secho(plain(f"{cause.jobs:,} {cause.reason}, {cause.error_code or 'no error code'}"), bold=True)
        comment = textwrap.wrap(cause.note, 100, initial_indent="# ", subsequent_indent="# ")
        lines = [cause.advice, *(["", *comment, *cause.rule.split("\n")] if cause.rule else [cause.note])]
        click.echo("".join(f"  {line}".rstrip() + "\n" for line in lines))
    click.echo(f"{counted(sum(cause.jobs for cause in causes), 'dead letter')}.")


@dlq.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@job_filters(required=False)
@click.option("--format", type=click.Choice(list(WRITERS)), help="Default: by the file's suffix, else csv.")
@stale_option
@json_option
def export(file: Path, where: JobFilter, format: str | None, stale_ok: bool, as_json: bool) -> None:
    """Write dead letters to FILE, or to standard output. Decisions typed into the sheet go back with `apply`."""
    to_output = str(file) == "-"
    write = WRITERS.get(format or file.suffix.lower()[1:] or "csv")
    if write is None:
        raise ConfigError(f"Name the file .csv, .xlsx or .jsonl, or give --format: {file.suffix} is none of them.")
    with current_ledger(stale_ok) as ledger:
        entries = dead_letters.each(ledger, where, full=True)
        if to_output:
            if as_json:
                print_json([json_views.full(entry) for entry in entries])
            else:
                with progress.beside_output():
                    write(entries, sys.stdout.buffer)
            return
        try:
            with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
                count = write(entries, opened)
        except OSError as error:
            raise RetranslateError(f"Cannot write {file}: {error.strerror}.") from None
    done = f"Wrote {counted(count, 'dead letter')} to {file}."
    print_json({"file": str(file), "dead_letters": count}) if as_json else click.echo(done)


@dlq.command()
@click.argument("labels", nargs=-1)
@click.option("--remove", multiple=True, metavar="LABEL", help="Take this one off; may be repeated.")
@job_filters(required=True)
@send_options
def label(labels: tuple[str, ...], remove: tuple[str, ...], where: JobFilter, how: SendOptions) -> None:
    """Put LABELS on dead letters."""
    with current_ledger() as ledger:
        if where.ids and not dead_letters.count(ledger, where):
            raise RetranslateError("No job of that id is dead now: see `retranslate trace`.")
        send_plan(ledger, plans.label(ledger, where, labels, remove), how, where)


@dlq.command()
@job_filters(required=True)
@limit_option
@click.option("--rate", type=float, metavar="N", help="Start N jobs a second. The workers keep the pace.")
@click.option("--text", help="A corrected source text, for one job.")
@_file_option
@click.option("--language-from", "source", metavar="TAG", help="A corrected source language, or auto.")
@click.option("--language-to", "target", metavar="TAG", help="A corrected target language.")
@click.option("--to-provider", metavar="NAME", help="Send them to this provider instead.")
@click.option("--fresh-key", is_flag=True, help="Use new idempotency keys, so that no stored answer is returned.")
@note_option
@send_options
def redrive(
    where: JobFilter,
    limit: int | None,
    rate: float | None,
    text: str | None,
    text_file: BinaryIO | None,
    source: str | None,
    target: str | None,
    to_provider: str | None,
    fresh_key: bool,
    note: str,
    how: SendOptions,
) -> None:
    """Try dead letters again, in a new round. This costs money."""
    text = _text(text, text_file)
    fix = plans.Correction(
        text=text, language_from=source, language_to=target, provider=to_provider, fresh_key=fresh_key
    )
    with current_ledger() as ledger:
        send_plan(ledger, plans.redrive(ledger, where, fix, limit=limit, rate=rate, note=note), how, where)


@dlq.command()
@job_filters(required=True)
@click.option("--text", help="The translation.")
@_file_option
@click.option("--skip-checks", is_flag=True, help="Send it even if its placeholders or tags differ from the source's.")
@note_option
@send_options
def resolve(
    where: JobFilter, text: str | None, text_file: BinaryIO | None, skip_checks: bool, note: str, how: SendOptions
) -> None:
    """Emit a person's translation as the success of one dead letter."""
    if (translation := _text(text, text_file)) is None:
        raise ConfigError("Give the translation with --text or --text-file.")
    with current_ledger() as ledger:
        try:
            plan = plans.resolve(ledger, where, translation, note, skip_checks=skip_checks)
        except plans.DamagedTranslation as damage:
            raise ConfigError(f"{plain(damage)} Correct it, or add --skip-checks if it is right as it is.") from None
        send_plan(ledger, plan, how, where)


@dlq.command()
@job_filters(required=True)
@note_option
@send_options
def accept(where: JobFilter, note: str, how: SendOptions) -> None:
    """Emit suspect answers as successes, where they are whole and have kept all that was protected."""
    from streams.operations.review import plans as review  # the checks would slow every command's start

    with current_ledger() as ledger:
        send_plan(ledger, review.accept(ledger, where, note), how, where)


@dlq.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--sheet", metavar="NAME", help="Of a workbook in which several have the columns.")
@click.option("--encoding", metavar="NAME", help="Of a CSV file, such as cp1252. Default: detected.")
@click.option("--skip-checks", is_flag=True, help="Also send typed translations whose placeholders or tags differ.")
@note_option
@send_options
def apply(file: Path, sheet: str | None, encoding: str | None, skip_checks: bool, note: str, how: SendOptions) -> None:
    """Carry out the decisions typed into an exported sheet: accept, resolve, redrive or discard.

    A row that cannot be carried out is named and left out, and the exit status is then 1.
    """
    from streams.operations.importing.sources import Options
    from streams.operations.review import plans as review
    from streams.operations.review.sheet import read

    with progress.task("Opening the sheet"):
        saved = read(file, Options(sheet=sheet, encoding=encoding))
    with current_ledger() as ledger:
        planned = review.apply(ledger, saved, note, skip_checks=skip_checks)
        for row in planned.left_out:
            named = f" ({row.id})" if row.id else ""
            click.echo(plain(f"{saved.unit.capitalize()} {row.line}{named} is left out. {row.why}"), err=True)
        receipt = carry_out(ledger, planned.plan, how)
    rows = {name: msgspec.to_builtins(getattr(planned, name)) for name in ("decisions", "left_out", "done_before")}
    report_and_exit(planned.plan, receipt, how, **rows)
    if planned.left_out:
        sys.exit(1)


@dlq.command()
@job_filters(required=True)
@limit_option
@note_option
@send_options
def discard(where: JobFilter, limit: int | None, note: str, how: SendOptions) -> None:
    """Close dead letters for good, with no translation. Needs your reason, as --note."""
    require_note(note, where)
    with current_ledger() as ledger:
        send_plan(ledger, plans.discard(ledger, where, note, limit=limit), how, where)


def _text(text: str | None, file: BinaryIO | None) -> str | None:
    """A file's line ends, and the blank space at its end, are the editor's and not the text's."""
    if file is None:
        return text
    if text is not None:
        raise ConfigError("Give --text or --text-file, not both.")
    if len(content := file.read(_MAX_TEXT_BYTES + 1)) > _MAX_TEXT_BYTES:
        raise ConfigError(f"{file.name} is larger than 10 MB, so it is not one job's text.")
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read().rstrip()
    except UnicodeDecodeError:
        raise ConfigError(f"{file.name} is not UTF-8: save it as UTF-8.") from None
