"""The entry point. A command's module is imported only when it is used, so that start-up stays short."""

import gc
import importlib
import pkgutil
import sys
from pathlib import Path

import click

from streams import progress
from streams.errors import RetranslateError
from streams.version import __version__

# Every other module here is a command, and holds a click command of its own name.
_SHARED = {"main", "shared"}
COMMANDS = [
    module.name.rstrip("_")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name not in _SHARED
]
_SERVICES, _WITH_OWN_PROGRESS = {"run", "console"}, {"demo", "drill"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = f"{cmd_name}_" if cmd_name == "import" else cmd_name
        command: click.Command = getattr(importlib.import_module(f"streams.cli.{name}"), name)
        # A list of commands gives each one's first sentence. Click would cut it off at the end of the line.
        for each in [command, *getattr(command, "commands", {}).values()]:
            each.short_help = each.get_short_help_str(limit=200)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The TOML configuration. Default: $RETRANSLATE_CONFIG, else ./retranslate.toml.",
)
@click.version_option(__version__, prog_name="retranslate")
@click.pass_context
def cli(ctx: click.Context, config: Path | None) -> None:
    """Recover failed translation jobs from Kafka: none lost, none translated twice, none stuck behind another."""
    ctx.obj = config
    if ctx.invoked_subcommand not in _WITH_OWN_PROGRESS:
        ctx.with_resource(progress.shown(in_log=ctx.invoked_subcommand in _SERVICES))


def main() -> None:
    gc.set_threshold(50_000)  # by default, looking for cycles takes a tenth of a long command's time
    try:
        cli(prog_name="retranslate")
    except RetranslateError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
