"""`retranslate demo`."""

import click

from streams.errors import RetranslateError


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON, and the story on standard error.")
def demo(as_json: bool) -> None:
    """Send 200 failed translations through a local Kafka, a crash and a replay, and check the accounts.

    It needs Java 17 or later, reads no configuration and calls no real translation API.
    """
    import json
    import shutil
    import tempfile
    from pathlib import Path

    from rich.console import Console

    from streams.local.demo import accounts, report
    from streams.local.demo.story import Story
    from streams.local.process import exit_on_signals

    exit_on_signals(1)
    console = Console(stderr=as_json, highlight=False)
    folder = Path(tempfile.mkdtemp(prefix="retranslate-demo-"))
    story = Story(folder, console)
    try:
        story.tell()
    except SystemExit:
        shutil.rmtree(folder)
        raise
    except RetranslateError:
        if not any(folder.iterdir()):  # otherwise the message points to the logs in it
            folder.rmdir()
        raise
    problems = accounts.discrepancies(story.sent, story.first, story.replay)
    if as_json:
        click.echo(json.dumps({**report.summarise(story.sent, story.first, story.replay), "discrepancies": problems}))
    else:
        report.show(console, story.sent, story.first, story.replay)
    if problems:
        console.print(*problems[:20], sep="\n", markup=False, soft_wrap=True)
        raise RetranslateError(f"The accounts do not add up ({len(problems)} discrepancies): see the logs in {folder}.")
    shutil.rmtree(folder)
    console.print("[green]It adds up:[/] every record ended once, and the replay paid for no job.")
