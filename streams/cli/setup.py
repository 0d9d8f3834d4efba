"""`retranslate setup`."""

from dataclasses import asdict

import click

from streams.cli.shared.output import json_option, print_json, print_table, settings
from streams.kafka import clients
from streams.kafka.setup import create_missing


@click.command()
@json_option
def setup(as_json: bool) -> None:
    """Create the topics that are missing, and check the others."""
    config = settings()
    topics = create_missing(config, clients.admin(config))
    if as_json:
        print_json({"topics": [asdict(topic) for topic in topics]})
        return
    print_table(
        ["topic", "", "partitions", "replicas", "retention"],
        [(t.name, "created" if t.created else "exists", t.partitions, t.replicas, t.retention) for t in topics],
    )
    for topic in topics:
        if listed := ", ".join(f"{name}={value}" for name, value in topic.not_applied.items()):
            click.echo(f"{topic.name} does not have {listed}: `setup` changes no topic, and `doctor` says how to.")
