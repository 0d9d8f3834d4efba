"""`retranslate broker`."""

import sys
from pathlib import Path

import click

from streams.errors import ConfigError, RetranslateError


@click.command()
@click.option("--port", type=click.IntRange(1, 65526), default=9092, show_default=True, help="Of the first node.")
@click.option("--nodes", type=click.IntRange(1, 9), default=1, show_default=True, help="Each takes the next port.")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the topics in this folder from run to run. Default: a temporary one, deleted on exit.",
)
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="A Kafka server property. Repeatable.")
@click.option("--java-option", "java_options", multiple=True, metavar="OPTION", help="Such as -Xmx2g. Repeatable.")
def broker(port: int, nodes: int, data: Path | None, settings: tuple[str, ...], java_options: tuple[str, ...]) -> None:
    """Run Apache Kafka on loopback, without Docker, until Ctrl-C. Needs Java 17 or later."""
    import shutil
    import tempfile
    import time

    from streams.local.broker import Broker
    from streams.local.jars import KAFKA_VERSION
    from streams.local.process import exit_on_signals

    if malformed := [setting for setting in settings if "=" not in setting]:
        raise ConfigError(f"--set takes NAME=VALUE, not {malformed[0]!r}.")
    properties = dict(setting.split("=", 1) for setting in settings)
    exit_on_signals(0)
    folder = data or Path(tempfile.mkdtemp(prefix="retranslate-broker-"))
    kafka = Broker(folder, port=port, nodes=nodes, properties=properties, java_options=java_options)
    try:
        with kafka:
            click.echo(f"Apache Kafka {KAFKA_VERSION} is ready on {kafka.bootstrap}. Ctrl-C stops it.")
            click.echo(f"Data and logs: {kafka.folder}{'' if data else ' (deleted on exit; see --data)'}")
            try:
                while any(node.running for node in kafka.nodes):
                    time.sleep(0.25)
            finally:
                if data:
                    kafka.stop()
        raise RetranslateError(f"Kafka stopped by itself: see {kafka.nodes[0].log}.")
    finally:
        # After a failure the folder stays, since the message points to the log in it.
        if not data and not (isinstance(sys.exception(), RetranslateError) and kafka.nodes[0].log.exists()):
            shutil.rmtree(folder)
