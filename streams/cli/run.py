"""`retranslate run`."""

import signal
from functools import partial

import click

from streams.cli.output import settings
from streams.config.load import load
from streams.errors import ConfigError


@click.command()
@click.option(
    "--role",
    "roles",
    multiple=True,
    type=click.Choice(["classifier", "worker", "ledger", "sink"]),
    help="May be repeated. Default: classifier and worker, ledger with [ledger] or [notify], and sink with [sink].",
)
@click.option(
    "--engine",
    type=click.Choice(["native", "faust"]),
    default="native",
    show_default=True,
    help="What runs the classifier.",
)
def run(roles: tuple[str, ...], engine: str) -> None:
    """Run the pipeline. SIGTERM drains the calls in flight and exits 0. SIGHUP reloads the configuration."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the service takes it: the file has yet to be read anyway
    from streams.service import serve

    loaded = settings()
    configured = {"ledger": loaded.ledger or loaded.notify, "sink": loaded.sink}
    names = list(dict.fromkeys(roles)) or ["classifier", "worker", *(name for name in configured if configured[name])]
    if engine == "faust" and "classifier" not in names:
        raise ConfigError("--engine faust runs the classifier only: add --role classifier, or leave it out.")
    serve(loaded, names, engine, partial(load, click.get_current_context().find_root().obj))
