"""`retranslate run`."""

import signal
from functools import partial

import click

from streams.cli.shared.output import settings
from streams.config.load import load
from streams.errors import ConfigError

MAX_WORKERS = 256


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
@click.option(
    "--workers",
    type=click.IntRange(1, MAX_WORKERS),
    default=1,
    show_default=True,
    metavar="N",
    help="Worker processes, at most one for each core. They share one metrics port, and one that dies is restarted. "
    "Each has the whole `concurrency`, while rates and budgets are for all together.",
)
def run(roles: tuple[str, ...], engine: str, workers: int) -> None:
    """Run the pipeline. SIGTERM drains the calls in flight and exits 0. SIGHUP reloads the configuration."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the service takes it: the file has yet to be read anyway
    loaded = settings()
    configured = {"ledger": loaded.ledger or loaded.notify, "sink": loaded.sink}
    names = list(dict.fromkeys(roles)) or ["classifier", "worker", *(name for name in configured if configured[name])]
    if engine == "faust" and "classifier" not in names:
        raise ConfigError("--engine faust runs the classifier only: add --role classifier, or leave it out.")
    read_settings = partial(load, click.get_current_context().find_root().obj)
    if workers == 1:
        from streams.service.one_process import serve

        serve(loaded, names, engine, read_settings)
    else:
        from streams.service.parent import Parent

        Parent(loaded, names, engine, read_settings, workers).run()
