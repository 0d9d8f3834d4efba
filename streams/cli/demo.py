"""`retranslate demo`."""

from typing import TYPE_CHECKING

import click

from streams.console import require_extra
from streams.errors import RetranslateError

if TYPE_CHECKING:
    from rich.console import Console

    from streams.local.demo.run import Demo


@click.command()
@click.option("--console", "with_console", is_flag=True, help="Then keep running, with the web console, until Ctrl-C.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON, and the story on standard error.")
def demo(with_console: bool, as_json: bool) -> None:
    """Send failed translations through a local Kafka, a crash, a replay and a failover, and check the accounts.

    It needs Java 17 or later, reads no configuration and calls no real translation API.
    """
    import json
    import shutil
    import tempfile
    from contextlib import closing
    from pathlib import Path

    from rich.console import Console

    from streams.local.demo import accounts, report
    from streams.local.demo.run import Demo
    from streams.local.process import exit_on_signals

    if with_console:
        require_extra()
    exit_on_signals(1)
    console = Console(stderr=as_json, highlight=False)
    folder = Path(tempfile.mkdtemp(prefix="retranslate-demo-"))
    try:
        with closing(Demo(folder, console)) as running:
            running.run()
            passes = running.sent, running.first, running.replay
            problems = (
                accounts.discrepancies(*passes) + running.failover.discrepancies() + running.table.discrepancies()
            )
            if as_json:
                figures = {**report.summarise(*passes), "table_rows": len(running.table.rows)}
                click.echo(json.dumps({**figures, "failover": running.failover.figures(), "discrepancies": problems}))
            else:
                report.show(console, *passes, running.failover)
                report.show_translations(console, running.table)
            if problems:
                console.print(*problems[:20], sep="\n", markup=False, soft_wrap=True)
                found = f"{len(problems)} discrepancies"
                raise RetranslateError(f"The accounts do not add up ({found}): see the logs in {folder}.")
            verdict = "every record ended once, the replay paid for no job, both vendors' meters match the audit"
            console.print(f"[green]It adds up:[/] {verdict}, and the table has every translation.")
            if with_console:
                _stay(running, console)
    except SystemExit:
        shutil.rmtree(folder)
        raise
    except RetranslateError:
        if not any(folder.iterdir()):  # otherwise the message points to the logs in it
            folder.rmdir()
        raise
    shutil.rmtree(folder)


def _stay(running: "Demo", console: "Console") -> None:
    import os
    import sys

    from streams.local.process import exit_on_signals

    link = running.open_console()
    exit_on_signals(0)
    console.print(f"\nThe console is at [bold]{link}[/]", soft_wrap=True)
    console.print("Correct a dead letter there and redrive it. A new failure arrives each second. Ctrl-C ends it all.")
    # Without a desktop, a text browser would take over the terminal.
    if console.is_terminal and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
        click.launch(link)
    running.keep_busy()
