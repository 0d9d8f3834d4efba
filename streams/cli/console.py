"""`retranslate console`."""

import click
from msgspec.structs import replace

from streams import logs
from streams.cli.shared.output import settings
from streams.console import require_extra


@click.command()
@click.option("--listen", metavar="HOST:PORT", help="Default: [console] listen, else 127.0.0.1:8080.")
def console(listen: str | None) -> None:
    """Serve the web console: watch recovery, and work the dead letters.

    It prints two links, each with its token. The second can look, but not change anything.
    """
    require_extra()
    from streams.console.server import serve

    loaded = settings()
    if listen is not None:
        try:
            loaded = replace(loaded, console=replace(loaded.console, listen=listen))
            loaded.console.address()
        except ValueError as error:
            raise click.UsageError(f"--{error}.") from None
    logs.guard()
    serve(loaded, click.echo)
