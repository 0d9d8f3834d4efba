"""Each command that can take long says what it is doing, and its JSON stays clean."""

import json

from streams import progress
from tests.operations import commands
from tests.support.pipeline import failure


def test_the_slow_steps_of_each_command_are_shown_on_standard_error(pipeline, tmp_path, monkeypatch):
    run = pipeline.start()
    pipeline.send(failure("a"), b"No event.")
    pipeline.expect("success")
    pipeline.expect("dlq")
    run.terminate()
    sheet, source = tmp_path / "dead.csv", tmp_path / "new.csv"
    source.write_text("id,source_text,language_to\nc,Hello,es\n")

    def shown_at_once(what, *arguments, Task=progress.Task, **options):
        progress._display.say(what)
        return Task(what, *arguments, **options)

    monkeypatch.setattr(progress, "Task", shown_at_once)
    table, failures = (f"Reading {pipeline.topic(name)}" for name in ("dedupe-changelog", "failures"))
    for command, status, steps in [
        ("status", 0, ["Upgrading the ledger", "Bringing the ledger up to date", table]),
        ("ledger prune", 0, ["Pruning"]),
        ("reconcile", 0, [table, failures, f"Reading {pipeline.topic('audit')}"]),
        (f"table export {tmp_path}/table.gz", 0, [table, "Writing the file"]),
        (f"export {tmp_path}/done.xlsx", 0, ["Reading the ledger", "Saving the workbook"]),
        (f"dlq export {sheet}", 0, ["Reading the ledger"]),
        (f"dlq apply {sheet} --yes", 0, ["Reading the sheet"]),
        (f"import {source} --yes", 0, ["Reading the source", "Sending"]),
        ("purge --id a --yes --wait 0", 1, [table, "Sending", "Waiting for the workers", "Erasing from the ledger"]),
    ]:
        done = commands.run(pipeline, *command.split(), "--json", status=status)
        assert json.loads(done.stdout)
        assert set(steps) <= set(done.stderr.splitlines()), command
