"""Options that several commands share: confirmation, the operator's name, times and job filters."""

import functools
import getpass
import os
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, get_args

import click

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
            return now_ms() - Duration(text).ms
        except ValueError:
            pass
        try:
            moment = datetime.fromisoformat(text.upper())
        except ValueError:
            self.fail(f"{text!r} is neither a time such as 2026-03-01T22:00Z nor a time ago such as 2h.", param, ctx)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)


TIME = _Time()

_FILTERS = [
    click.option("--id", "ids", multiple=True, metavar="ID", help="A business id or a job key; may be repeated."),
    click.option("--reason", "reasons", multiple=True, type=click.Choice(get_args(Reason)), help="May be repeated."),
    click.option("--error-code", "error_codes", multiple=True, metavar="CODE", help="May be repeated."),
    click.option("--tenant", metavar="NAME", help="Of this tenant."),
    click.option("--provider", metavar="NAME", help="Of this provider."),
    click.option("--language", "language_to", metavar="TAG", help="Into this language."),
    click.option("--label", metavar="LABEL", help="With this label."),
    click.option("--import", "import_id", metavar="ID", help="Sent by this import."),
    click.option("--search", metavar="TEXT", help="With this in the id, the text or the error message."),
    click.option("--since", "since_ms", type=TIME, help="From this time on: 2026-03-01T22:00Z, or 2h for 2 hours ago."),
    click.option("--until", "until_ms", type=TIME, help="Before this time."),
    click.option("--all", "everything", is_flag=True, help="Without a filter."),
]


def job_filters(*, required: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds the filter options, and passes them on as `where`. A command that changes jobs requires one, or `--all`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_filter(everything: bool, **options: Any) -> None:
            where = JobFilter(**{name: options.pop(name) for name in JobFilter.__struct_fields__})
            if required and not everything and where == JobFilter():
                raise ConfigError("Say which jobs: give --id, --reason, --tenant or another filter, or --all.")
            command(where=where, **options)

        decorated: Callable[..., None] = with_filter
        for option in reversed(_FILTERS):
            decorated = option(decorated)
        return decorated

    return decorate
