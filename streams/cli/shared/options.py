"""Options that several commands share: confirmation, the operator's name, times and job filters."""

import functools
import getpass
import os
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import Any, get_args

import click
from msgspec.structs import astuple, replace

from streams.clock import now_ms
from streams.config.values import Duration
from streams.core.job import Reason
from streams.errors import ConfigError, RetranslateError
from streams.ledger.filters import JobFilter


def _login() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        return f"uid {os.getuid()}"


yes_option = click.option("--yes", "-y", is_flag=True, help="Go ahead without asking.")
limit_option = click.option("--limit", type=click.IntRange(1, 10**9), help="At most this many, the oldest first.")
operator_option = click.option(
    "--operator",
    envvar="RETRANSLATE_OPERATOR",
    default=_login,
    metavar="NAME",
    help="Who is acting, for the audit. Default: $RETRANSLATE_OPERATOR, else your login.",
)


def confirm(plan: str, yes: bool) -> None:
    """Show the plan, then return only if it may go ahead. Both use standard error, so that `--json` stays clean."""
    click.echo(plan, err=True)
    if yes:
        return
    click.echo("Go ahead? [y/N] ", err=True, nl=False)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        click.echo(err=True)
        raise ConfigError("Nothing was done: add --yes, or answer at the prompt.")
    if answer.strip().lower() not in ("y", "yes"):
        raise RetranslateError("Nothing was done.")


class _Time(click.ParamType):
    """Epoch milliseconds, from RFC 3339 (UTC unless it names an offset) or from a duration ago."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = str(value).strip()
        try:
            return round(max(0, now_ms() - 1000 * Duration(text)))
        except ValueError:
            pass
        try:
            moment = datetime.fromisoformat(text.upper())
        except ValueError:
            self.fail(f"{text!r} is neither a time such as 2026-03-01T22:00Z nor a time ago such as 2h.", param, ctx)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)


class _NotBlank(click.ParamType):
    """A shell variable that is not set must not widen a filter."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not value:
            self.fail("it is empty.", param, ctx)
        return str(value)


TIME, FILLED = _Time(), _NotBlank()
REASONS: tuple[str, ...] = get_args(Reason)

_FILTERS = [
    click.option("--id", "ids", multiple=True, metavar="ID", help="A business id or a job key; may be repeated."),
    click.option(
        "--reason",
        "reasons",
        multiple=True,
        metavar="REASON",
        help=f"Of its last dead letter: {', '.join(REASONS)}; may be repeated.",
    ),
    click.option("--error-code", "error_codes", multiple=True, metavar="CODE", help="May be repeated."),
    click.option("--tenant", metavar="NAME", help="Of this tenant."),
    click.option("--provider", metavar="NAME", help="Of this provider."),
    click.option("--language", "language_to", metavar="TAG", help="Into this language."),
    click.option("--label", type=FILLED, metavar="LABEL", help="With this label."),
    click.option("--import", "import_id", type=FILLED, metavar="ID", help="Sent by this import."),
    click.option("--search", type=FILLED, metavar="TEXT", help="With this in the id, the text or the error."),
    click.option("--since", "since_ms", type=TIME, help="From this time on: 2026-03-01T22:00Z, or 2h for 2 hours ago."),
    click.option("--until", "until_ms", type=TIME, help="Before this time."),
    click.option("--all", "everything", is_flag=True, help="Without a filter."),
]


def job_filters(*, required: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds the filter options, and passes them on as `where`. A command that changes jobs requires one, or `--all`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_filter(everything: bool, **options: Any) -> None:
            where = JobFilter(**{name: options.pop(name) for name in JobFilter.__struct_fields__ if name in options})
            if "note" in options:
                where, options["note"] = _note_from_reason(where, options["note"])
            if unknown := [reason for reason in where.reasons if reason not in REASONS]:
                instead = " Give your own reason as --note." if "note" in options else ""
                raise ConfigError(
                    f"--reason chooses dead letters, and {unknown[0]!r} is not one of {', '.join(REASONS)}.{instead}"
                )
            if required and not everything and not _narrows(where):
                raise ConfigError("Say which jobs: give --id, --reason, --tenant or another filter, or --all.")
            command(where=where, **options)

        decorated: Callable[..., None] = with_filter
        for option in reversed(_FILTERS):
            decorated = option(decorated)
        return decorated

    return decorate


def _narrows(where: JobFilter) -> bool:
    """An empty tenant, provider or code stands for none, but may as well be a shell variable that is not set."""
    return any(any(value) if isinstance(value, tuple) else value for value in astuple(where))


def _note_from_reason(where: JobFilter, note: str) -> tuple[JobFilter, str]:
    """With ids, a `--reason` that is no dead-letter reason, nor a misspelling of one, is the operator's note."""
    if note or not where.ids or len(where.reasons) != 1 or get_close_matches(where.reasons[0].lower(), REASONS, 1, 0.8):
        return where, note
    return replace(where, reasons=()), where.reasons[0]
