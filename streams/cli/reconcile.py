"""`retranslate reconcile`."""

import sys
from typing import Any

import click

from streams.cli.shared.options import TIME
from streams.cli.shared.output import json_option, plain, print_json, print_table, settings
from streams.kafka import clients
from streams.operations.reconcile import accounting
from streams.operations.reconcile.accounting import Report
from streams.wording import counted, priced

_WAITS = {"failures": "not classified yet", "tiers": "in a tier or on control", "table": "in the table"}


@click.command()
@click.option("--since", "since_ms", type=TIME, help="Only records and calls from this time on, such as 2h.")
@click.option("--limit", type=click.IntRange(0), default=1000, show_default=True, help="The most entries in a list.")
@json_option
def reconcile(since_ms: int | None, limit: int, as_json: bool) -> None:
    """Account for every record on `failures`, and list the calls that may have been billed. Exits 1 if one is lost."""
    config = settings()
    report = accounting.reconcile(config, clients.admin(config), since_ms, limit)
    if as_json:
        print_json(_document(report))
    else:
        _print(report)
    if not report.ok:
        sys.exit(1)


def _document(report: Report) -> dict[str, Any]:
    counts = report.counts
    return {
        "ok": report.ok,
        "records": report.records,
        "targets": counts.total(),
        "success": counts["success"],
        "dead_letters": counts["dead_letter"],
        "discarded": counts["discarded"],
        "duplicates": counts["duplicate"],
        "pending": counts["pending"],
        "pending_in": dict(report.pending_in),
        "unverifiable": counts["unverifiable"],
        "missing": counts["missing"],
        "missing_records": report.missing,
        "gaps": report.gaps,
        "deleted_offsets": report.deleted_offsets,
        "kept_since": report.kept_since,
        "possibly_billed": report.billed_calls,
        "possibly_billed_by_provider": report.billed_totals,
    }


def _print(report: Report) -> None:
    counts = report.counts
    lines = [
        (counts["success"], "translated"),
        (counts["dead_letter"], "dead letters"),
        (counts["discarded"], "discarded"),
        (counts["duplicate"], "duplicates"),
        *((count, f"pending, {_WAITS[where]}") for where, count in report.pending_in.items()),
        *((count, f"cannot be judged: retention has passed on {t}") for t, count in report.unverifiable_in.items()),
        (counts["missing"], "MISSING"),
    ]
    targets = f", with {counts.total():,} targets" if counts.total() != report.records else ""
    click.echo(f"{report.records:,} records on failures{targets}")
    for count, what in lines:
        if count:
            click.echo(f"{count:>11,} {what}")
    if report.deleted_offsets:
        click.echo(f"{report.deleted_offsets:,} earlier offsets of failures are deleted, and cannot be judged.")
    for topic, time in report.kept_since.items():
        click.echo(f"{topic} may lack what happened before {time}.")
    which = ["partition", "offset", "id", *(["language_to"] if targets else [])]
    _list("Missing", report.missing, counts["missing"], [*which, "cause"])
    calls = int(sum(totals["calls"] for totals in report.billed_totals.values()))
    columns = ["occurred_at", "provider", "id", "kind", "error_code", "characters", "cost"]
    _list("Possibly billed: the answer was lost", report.billed_calls, calls, columns)
    for name, totals in report.billed_totals.items():
        billed = priced(int(totals["characters"]), totals["cost"] or None)
        click.echo(f"{plain(name)} may have billed {counted(int(totals['calls']), 'call')} of {billed}.")
    click.echo()
    for gap in report.gaps:
        click.echo(f"LOST: {plain(gap)} Ask their producers to send them again.")
    if counts["missing"]:
        click.echo("Not every record is accounted for. `retranslate replay` brings back jobs that the table lacks.")
    elif report.ok:
        click.echo(f"Every record {'that can be judged ' if counts['unverifiable'] else ''}is accounted for.")


def _list(title: str, entries: list[dict[str, Any]], total: int, columns: list[str]) -> None:
    if entries:
        click.echo()
        print_table(columns, [[entry[name] for name in columns] for entry in entries], title)
    if total > len(entries):
        click.echo(f"{total - len(entries):,} more are not listed: raise --limit.")
