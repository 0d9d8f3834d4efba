"""`retranslate tail`."""

import json
from contextlib import suppress
from itertools import islice

import click

from streams import progress
from streams.cli.shared.output import settings
from streams.core.events import OUTCOMES
from streams.errors import ConfigError
from streams.kafka import clients, reading
from streams.wire import outcomes


@click.command()
@click.argument("topic")
@click.option("--follow", "-f", is_flag=True, help="Keep waiting for new outcomes.")
@click.option("--limit", type=click.IntRange(0), help="Stop after this many.")
def tail(topic: str, follow: bool, limit: int | None) -> None:
    """Print the committed outcomes of TOPIC as JSON lines: success, dlq, timeout-evidence or audit."""
    config = settings()
    outcome = next((name for name in OUTCOMES if topic in (name, config.topics.name(name))), None)
    if outcome is None:
        raise ConfigError(f"{topic} is not an outcome topic: choose one of {', '.join(OUTCOMES)}.")
    records = reading.read_topic(config, clients.admin(config), config.topics.name(outcome), follow=follow)
    with suppress(KeyboardInterrupt), progress.beside_output():
        for record in islice(records, limit):
            try:
                event = outcomes.decode(outcome, record.value() or b"")
            except (ValueError, TypeError):
                click.echo(
                    f"Skipped offset {record.offset()} of partition {record.partition()}: not an outcome.", err=True
                )
            else:
                click.echo(json.dumps(event, ensure_ascii=False).encode("utf-8", "backslashreplace"))
