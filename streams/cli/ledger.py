"""The `ledger` command, and what the commands that use the ledger share."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click
import msgspec

from streams import progress
from streams.cli.options import confirm, operator_option, yes_option
from streams.cli.output import json_option, plain, print_json, settings
from streams.clock import now_ms
from streams.errors import ConfigError, Interrupted, RetranslateError
from streams.ledger import pruning
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Freshness, Ledger
from streams.ledger.tallies import counts
from streams.operations import sending
from streams.operations.plans import CommandPlan
from streams.operations.sending import Receipt
from streams.wording import counted, when

_SHOWN_REFUSALS = 20
_GONE = "retranslate.gone"  # in the context's `meta`

stale_option = click.option(
    "--stale-ok", is_flag=True, help="If Kafka cannot be reached, answer from the ledger as it is, and say so."
)
_NOTE: dict[str, Any] = {"default": "", "metavar": "WHY", "help": "Your reason, for the audit."}
note_option = click.option("--note", **_NOTE)
why_option = click.option("--note", "--reason", "note", **_NOTE)  # where `--reason` is no filter


@dataclass(frozen=True)
class SendOptions:
    operator: str
    yes: bool
    wait_s: float
    as_json: bool


def send_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of a command that goes to the workers, and passes them on as `how`."""

    @yes_option
    @operator_option
    @click.option(
        "--wait",
        "wait_s",
        type=click.FloatRange(0, 86_400),
        default=10,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for a worker's next answer.",
    )
    @json_option
    @functools.wraps(command)
    def with_send_options(operator: str, yes: bool, wait_s: float, as_json: bool, **options: Any) -> None:
        with _saying_what_has_gone():
            command(how=SendOptions(operator, yes, wait_s, as_json), **options)

    return with_send_options


def require_note(note: str, where: JobFilter) -> None:
    if not note.strip():
        filtering = " --reason only chooses dead letters by what they died of." if where.reasons else ""
        raise ConfigError(f'Say why, for the audit: add --note "...".{filtering}')


def catch_up(ledger: Ledger, stale_ok: bool = False) -> Freshness:
    freshness = ledger.catch_up(stale_ok=stale_ok)
    if freshness.stale:
        age = f"as of {when(freshness.as_of_ms)} UTC" if freshness.as_of_ms else "and has never been up to date"
        click.echo(f"The ledger is stale, {age}. {freshness.problem}", err=True)
    return freshness


@contextmanager
def current_ledger(stale_ok: bool = False) -> Iterator[Ledger]:
    with Ledger(settings()) as opened:
        catch_up(opened, stale_ok)
        yield opened


def send_plan(ledger: Ledger, plan: CommandPlan, how: SendOptions, where: JobFilter) -> None:
    """Confirm, send, wait and report. `where` is the filter that chose the plan's jobs."""
    if not (plan.targets or plan.also_forgotten) and where.ids and plan.command.action != "label":
        among = "" if where == JobFilter(ids=where.ids) else " and matches the other filters"
        state = plan.command.state or "unfinished" + " with another provider" * (plan.command.action == "move")
        raise RetranslateError(f"No job of that id is {state} now{among}: see `retranslate trace`.")
    report_and_exit(plan, carry_out(ledger, plan, how), how, "job" if plan.targets else "partition")


def carry_out(ledger: Ledger, plan: CommandPlan, how: SendOptions) -> Receipt:
    """Confirm, send and wait."""
    if not (plan.targets or plan.also_forgotten):
        click.echo(plain(plan.summary), err=True)
        return Receipt("", plan.action, 0, 0, [], 0)
    confirm(plain(plan.summary), how.yes)
    return sending.wait(ledger, sending.send(ledger, plan, how.operator, note_sent(plan)), how.wait_s)


def note_sent(plan: CommandPlan, advice: str = "") -> Callable[[], None]:
    """For `sending.send`. From its call on, an error or Ctrl-C says that the command has gone."""
    jobs = f" of {counted(len(plan.targets), 'job')}" if plan.targets else ""
    gone = f"The {sending.name_of(plan.action)}{jobs} was sent, and cannot be called back. {sending.what_follows(plan)}"

    def on_sent() -> None:
        click.get_current_context().meta[_GONE] = f"{gone} {advice}".rstrip()
        click.echo("Sent. Waiting for the workers' answers.", err=True)

    return on_sent


@contextmanager
def _saying_what_has_gone() -> Iterator[None]:
    noted = click.get_current_context().meta
    with sending.before_sending():
        try:
            yield
        except KeyboardInterrupt:
            click.echo(err=True)
            raise Interrupted(f"Interrupted. {noted.get(_GONE, sending.NOTHING_SENT)}") from None
        except RetranslateError as error:
            if _GONE not in noted or isinstance(error, Interrupted):
                raise
            raise sending.AfterSending(f"{noted[_GONE]} But this command cannot follow it. {error}") from None


def report_and_exit(plan: CommandPlan, receipt: Receipt, how: SendOptions, noun: str, **more: object) -> None:
    if how.as_json:
        price = {"characters": plan.characters, "cost": plan.cost, "repeated_characters": plan.repeated_characters}
        print_json(msgspec.to_builtins(receipt) | price | more)
    else:
        report(receipt, noun)
    if receipt.refused or receipt.unanswered:
        sys.exit(1)


def report(receipt: Receipt, noun: str) -> None:
    if not receipt.sent:
        click.echo("Nothing to do.")
    elif receipt.unanswered < receipt.sent:
        refused = f"; refused for {len(receipt.refused):,}:" if receipt.refused else "."
        click.echo(f"Applied to {counted(receipt.applied, noun)}{refused}")
    for refusal in receipt.refused[:_SHOWN_REFUSALS]:
        click.echo(plain(f"  {refusal.id or refusal.job_key or noun}: {refusal.why}"))
    if len(receipt.refused) > _SHOWN_REFUSALS:
        click.echo(f"  and {len(receipt.refused) - _SHOWN_REFUSALS:,} more, each on the audit")
    if receipt.unanswered:
        click.echo(
            f"Sent, but not done. No worker has taken it up yet for {counted(receipt.unanswered, noun)}. "
            "It waits in Kafka and is carried out when one does: there is no need to send it again."
        )


@click.group()
def ledger() -> None:
    """Rebuild or prune the SQL ledger."""


@ledger.command()
@yes_option
@json_option
def rebuild(yes: bool, as_json: bool) -> None:
    """Empty the ledger and fill it again from Kafka. No job is changed, and spend is kept."""
    with Ledger(settings()) as opened:
        confirm(
            f"Rebuild the ledger at {opened.name}. Timelines that Kafka no longer has are lost; spend is not.",
            yes,
        )
        opened.rebuild()
        with opened.read() as connection:
            jobs = sum(counts(connection, "status").values())
    print_json({"jobs": jobs}) if as_json else click.echo(f"Rebuilt, with {counted(jobs, 'job')}.")


@ledger.command()
@json_option
def prune(as_json: bool) -> None:
    """Delete the jobs that finished more than ledger.keep ago. `run --role ledger` does this by itself."""
    with current_ledger() as opened, progress.task("Pruning", unit="jobs") as task:
        last = pruning.BATCH
        while last == pruning.BATCH:
            task.done += (last := pruning.prune(opened, now_ms()))
    print_json({"pruned": task.done}) if as_json else click.echo(f"Pruned {counted(task.done, 'job')}.")
