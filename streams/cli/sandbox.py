"""`retranslate sandbox`."""

from pathlib import Path

import click

from streams.errors import ConfigError


@click.command()
@click.option(
    "--listen", default="127.0.0.1:8089", show_default=True, metavar="HOST:PORT", help="Port 0: any free one."
)
@click.option("--latency", metavar="DURATION", help="How long a translation takes, such as 200ms. Default: no time.")
@click.option("--api-key", envvar="SANDBOX_API_KEY", show_envvar=True, help="Require this bearer token.")
@click.option("--idempotent", is_flag=True, help="Bill each item key once, and refuse it with other text (422).")
@click.option("--faults", type=click.Path(dir_okay=False, path_type=Path), help="A TOML file of [[faults]] tables.")
def sandbox(listen: str, latency: str | None, api_key: str | None, idempotent: bool, faults: Path | None) -> None:
    """Run a stand-in translation API, with scriptable faults and a billing meter. It only pseudo-translates."""
    import re
    import signal

    from streams.config.values import Duration
    from streams.local.process import LOOPBACK, exit_on_signals
    from streams.local.sandbox.faults import read_faults
    from streams.local.sandbox.server import Sandbox

    address = re.fullmatch(r"\[?(.*?)\]?:([0-9]{1,5})", listen)
    if not address or int(address[2]) > 65535:
        raise ConfigError(f"--listen takes HOST:PORT, such as 127.0.0.1:8089, not {listen!r}.")
    try:
        latency_s = Duration(latency) if latency else 0
    except ValueError as error:
        raise ConfigError(f"--latency: {error}.") from None
    server = Sandbox(
        address[1] or LOOPBACK, int(address[2]), latency_s=latency_s, api_key=api_key, idempotent=idempotent
    )
    server.api.script.add(read_faults(faults) if faults else [])
    exit_on_signals(0)
    with server:
        click.echo(f"The sandbox is ready on {server.url} and only pseudo-translates. Ctrl-C stops it.")
        click.echo(f"Meter: {server.url}/sandbox/meter")
        try:
            while True:
                signal.pause()
        finally:
            meter = server.meter()
            click.echo(f"Requests: {meter.requests}. Characters billed: {meter.billed_characters}.")
