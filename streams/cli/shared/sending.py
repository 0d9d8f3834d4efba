"""Commands that go to the workers: their options, and confirming, sending and reporting them."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click
import msgspec

from streams.cli.shared.options import confirm, operator_option, yes_option
from streams.cli.shared.output import json_option, plain, print_json
from streams.errors import NOTHING_SENT, ConfigError, Interrupted, RetranslateError
from streams.ledger.descriptions import command_name
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.operations.commands import sending
from streams.operations.commands.plans import CommandPlan
from streams.operations.commands.sending import Receipt
from streams.wording import counted

_SHOWN_REFUSALS = 20
_STATES: dict[str | None, str] = {"dead": "dead", "succeeded": "translated"}
_GONE = "retranslate.gone"  # in the context's `meta`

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


def send_plan(ledger: Ledger, plan: CommandPlan, how: SendOptions, where: JobFilter) -> None:
    """Confirm, send, wait and report. `where` is the filter that chose the plan's jobs."""
    if not (plan.targets or plan.also_forgotten) and where.ids and plan.command.action != "label":
        among = "" if where == JobFilter(ids=where.ids) else " and matches the other filters"
        state = _STATES.get(plan.command.state, "unfinished" + " with another provider" * (plan.action == "move"))
        raise RetranslateError(f"No job of that id is {state} now{among}: see `retranslate trace`.")
    report_and_exit(plan, carry_out(ledger, plan, how), how)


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
    gone = f"The {command_name(plan.action)}{jobs} was sent, and cannot be called back. {sending.what_follows(plan)}"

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
            raise Interrupted(f"Interrupted. {noted.get(_GONE, NOTHING_SENT)}") from None
        except RetranslateError as error:
            if _GONE not in noted or isinstance(error, Interrupted):
                raise
            raise sending.AfterSending(f"{noted[_GONE]} But this command cannot follow it. {error}") from None


def report_and_exit(plan: CommandPlan, receipt: Receipt, how: SendOptions, **more: object) -> None:
    if how.as_json:
        price = {"characters": plan.characters, "cost": plan.cost, "repeated_characters": plan.repeated_characters}
        print_json(msgspec.to_builtins(receipt) | price | more)
    elif plan.targets or not receipt.sent:
        report(receipt)
    else:
        _report_without_jobs(receipt)
    if receipt.refused or receipt.unanswered:
        sys.exit(1)


def report(receipt: Receipt) -> None:
    if not receipt.sent:
        click.echo("Nothing to do.")
    elif receipt.unanswered < receipt.sent:
        refused = f"; refused for {len(receipt.refused):,}:" if receipt.refused else "."
        click.echo(f"Applied to {counted(receipt.applied, 'job')}{refused}")
    for refusal in receipt.refused[:_SHOWN_REFUSALS]:
        click.echo(plain(f"  {refusal.id or refusal.job_key}: {refusal.why}"))
    if len(receipt.refused) > _SHOWN_REFUSALS:
        click.echo(f"  and {len(receipt.refused) - _SHOWN_REFUSALS:,} more, each on the audit")
    if receipt.unanswered:
        _report_waiting(f" for {counted(receipt.unanswered, 'job')}")


def _report_without_jobs(receipt: Receipt) -> None:
    """Such a command goes to every partition, and each answers."""
    for why in dict.fromkeys(refusal.why for refusal in receipt.refused):
        click.echo(plain(f"Refused. {why}"))
    if receipt.unanswered:
        _report_waiting("" if receipt.unanswered == receipt.sent else " for a part of the jobs")
    elif not receipt.refused:
        click.echo("Done, on every worker.")


def _report_waiting(for_which: str) -> None:
    click.echo(
        f"Sent, but not done. No worker has taken it up yet{for_which}. "
        "It waits in Kafka and is carried out when one does: there is no need to send it again."
    )
