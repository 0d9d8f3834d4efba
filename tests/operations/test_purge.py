"""A purge erases one tenant's text everywhere that the product keeps it, and a replay is still free."""

import json

from streams.clock import now_ms
from streams.config.load import load
from streams.core.table import JOB
from streams.kafka.changelog import Changelog
from streams.ledger.ledger import Ledger
from streams.ledger.projecting.pruning import prune
from streams.ledger.queries import jobs
from streams.operations.importing import snapshots
from streams.wire.internal import decode_job
from tests.operations import commands
from tests.support.pipeline import failure


def test_a_tenants_text_goes_from_table_ledger_artifacts_and_snapshots_but_its_keys_stay(pipeline, sandbox, tmp_path):
    inbox, output = tmp_path / "inbox", tmp_path / "output"
    inbox.mkdir()
    (inbox / "letter.txt").write_text("A confidential letter.")
    document = {"uri": (inbox / "letter.txt").as_uri()}
    events = [
        failure("done", tenant="gone", source_text="Confidential and done."),
        failure("dead", tenant="gone", source_text="Confidential and dead."),
        failure("file", tenant="gone", source_text=None, document=document, version="1"),
        failure("dead", tenant="stays", source_text="Public and dead."),
    ]
    (tmp_path / "night.jsonl").write_text("\n".join(map(json.dumps, events)))
    pipeline.configure(documents={"roots": [str(inbox)], "output": str(output)})
    sandbox.fail(match="dead", status=400)
    pipeline.start()
    commands.run(pipeline, "import", tmp_path / "night.jsonl", "--yes")
    pipeline.expect("success", 2)
    pipeline.expect("dlq", 2)
    settings = load(pipeline.config_path, {})
    with Ledger(settings) as ledger:
        ledger.catch_up()
        assert prune(ledger, now_ms() + 2 * ledger.options.keep.ms) == 2  # now only the table has the successes

        report = commands.document(pipeline, "purge", "--tenant", "gone", "--yes")

        assert (report["table"]["applied"], report["artifacts"], report["snapshot_rows"]) == (3, 1, 3)
        until = {copy["topic"]: copy["until"] for copy in report["copies"]}
        assert until[pipeline.topic("dlq")] is None
        assert until[pipeline.topic("dedupe-changelog")] < until[pipeline.topic("success")]
        table = {job.name: decode_job(job.value) for job in Changelog(settings, ledger.admin).changes(JOB)}
        assert [job.text for job in table.values() if job.text or job.original] == ["Public and dead."]
        assert report["still_in"] == []
        with snapshots.draft(settings) as running:
            again = ["purge", "--tenant", "gone", "--yes"]
            assert f"  {running.folder}\n" in commands.run(pipeline, *again, status=1).stdout
            assert commands.document(pipeline, *again, status=1)["still_in"] == [str(running.folder)]
        ledger.rebuild()
        assert {e.tenant: e.source_text for e in jobs.find(ledger, "dead")} == {
            "gone": None,
            "stays": "Public and dead.",
        }
    kept = [*settings.state_dir().glob("ledger.db*"), *settings.state_dir().glob("imports/*/*"), *output.glob("*/*")]
    stored = b"".join(path.read_bytes() for path in kept)
    assert (b"Confidential" in stored, b"Public" in stored, list(output.glob("*/*"))) == (False, True, [])

    calls = len(sandbox.calls())
    pipeline.send(*events[:3])
    pipeline.expect("audit", 3, kind="duplicate")
    assert len(sandbox.calls()) == calls
