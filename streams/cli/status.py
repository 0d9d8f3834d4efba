"""`retranslate status`."""

from contextlib import closing

import click

from streams.cli import sink
from streams.cli.shared.ledger import catch_up, stale_option
from streams.cli.shared.output import json_option, plain, print_json, print_table, settings
from streams.kafka.groups import GroupWatcher
from streams.ledger import sent_commands
from streams.ledger.ledger import Ledger
from streams.ledger.queries import json_views
from streams.ledger.queries.health import health
from streams.ledger.queries.overview import Overview, ProviderStatus, overview
from streams.sink import watching
from streams.wording import counted, duration, priced, when, worth


@click.command()
@stale_option
@json_option
def status(stale_ok: bool, as_json: bool) -> None:
    """Say whether recovery is healthy, and show the jobs, tiers, providers, spend and top errors."""
    with Ledger(settings()) as ledger:
        freshness = catch_up(ledger, stale_ok)
        seen = watching.look(ledger.settings)
        if not freshness.stale:
            ledger.note_sink(seen)
            with closing(GroupWatcher(ledger.settings, ledger.admin)) as watcher:
                ledger.watch_groups(watcher)
        now, verdict, waiting = overview(ledger), health(ledger), sent_commands.waiting(ledger)
    in_sink = sink.status_view(seen) if seen else None
    if as_json:
        print_json(json_views.status(now, freshness, verdict) | {"sink": in_sink})
    else:
        click.secho(verdict.title, bold=True, fg="green" if verdict.is_healthy else "red")
        click.echo(f"  {plain(verdict.detail)}\n")
        sent = [f"{each.title}, sent by {each.operator} at {when(each.sent_ms)} UTC" for each in waiting]
        _section("Commands that wait for a worker", sent)
        print_overview(now)
        _section("Sink", sink.status_lines(in_sink) if in_sink else [])


def print_overview(now: Overview) -> None:
    _section("Jobs", [_listed(now.jobs)])
    _section("Dead letters", [_listed(now.dead_letters)] if now.dead_letters else [])
    tiers = [
        (
            t.name,
            f"{t.jobs:,}",
            f"{t.overdue:,}",
            duration(t.overdue_s * 1000) if t.overdue else "",
            f"{t.paused:,}" if t.paused else "",
        )
        for t in now.tiers
    ]
    has_paused = any(tier.paused for tier in now.tiers)
    print_table(["Tier", "Unfinished", "Overdue", "By up to", "Due, but paused" * has_paused], tiers)
    if oldest := now.oldest_overdue:
        click.echo(plain(f"Overdue longest: {oldest.id or oldest.job_key}"))
    click.echo()
    _section("Providers", [_provider(provider) for provider in now.providers])
    spend = []
    for name, each in now.spend.items():
        spend.append(f"{name}: {priced(each.characters, each.cost)}")
        if unsure := each.possibly_billed_characters:
            spend[-1] += f"; possibly billed besides: {priced(unsure, each.possibly_billed_cost)}"
    _section("Spend", spend)
    saved = [
        f"{name}: {worth(each.reused_characters, each.saved_cost)}"
        for name, each in now.spend.items()
        if each.reused_characters
    ]
    _section("Saved by the memory", saved)
    for whose, errors in (("of our calls", now.top_errors), ("that producers reported", now.reported_errors)):
        _section(f"Top errors {whose}, in the last 24 hours", [f"{count:,} × {code}" for code, count in errors.items()])
    if gaps := now.events.get("gap"):
        _section("Lost", [f"Retention deleted unread records {counted(gaps, 'time')}: run `retranslate reconcile`."])


def _section(title: str, lines: list[str]) -> None:
    if lines:
        click.secho(title, bold=True)
        click.echo("".join(f"  {plain(line)}\n" for line in lines))


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _provider(provider: ProviderStatus) -> str:
    parts = [
        f"{provider.name}: {provider.state}",
        provider.operator and f" by {provider.operator}",
        provider.error_code and f" on {provider.error_code}",
        provider.since_ms and f" since {when(provider.since_ms)} UTC",
        provider.why and f". {provider.why}",
    ]
    return "".join(str(part) for part in parts if part)
