"""The dedupe table moves whole or not at all, and a replay afterwards is free."""

import gzip

import pytest
from confluent_kafka.admin import NewPartitions

from streams.config.load import load
from streams.core.calls import PROBE_TEXT
from streams.core.row import ProviderState, Row
from streams.errors import ConfigError, RetranslateError
from streams.local.sandbox.pseudo import restore
from streams.operations.reconcile.accounting import reconcile
from streams.operations.table import export_file, provider_states, transfer
from tests.operations import commands
from tests.support.pipeline import Pipeline, failure


def test_a_replay_is_free_after_a_move_to_more_partitions(pipeline, kafka, sandbox, tmp_path):
    file, folder = tmp_path / "table.gz", tmp_path / "new"
    folder.mkdir()
    pipeline.configure(providers={"default": {"max_chars": 20, "daily_characters": 1_000_000}})
    sandbox.fail(match="Second half", status=401)  # holds the provider, with the first half paid for
    run = pipeline.start()
    pipeline.send(*(failure(n) for n in range(20)))
    pipeline.expect("success", 20)
    pipeline.send(failure("long", source_text="The first half. Second half here."))
    pipeline.expect("audit", kind="held")
    with pytest.raises(RetranslateError, match="classifier is running"):
        transfer.export(load(pipeline.config_path, {}), pipeline.admin, file, leave_unread=False)
    run.terminate()
    sandbox.clear()

    assert "Wrote 21 jobs" in commands.run(pipeline, "table", "export", file).stdout
    assert file.stat().st_mode & 0o777 == 0o600
    assert {key[:2] for key, _ in export_file.entries_of(file)} == {"r/", "j/", "s/", "t/", "p/"}

    with Pipeline(kafka.bootstrap, sandbox.url, folder) as wider:
        wider.configure(
            topics={"partitions": 5, "failures": pipeline.topic("failures")}, providers=pipeline.config["providers"]
        )
        wider.setup()
        commands.run(wider, "table", "import", file, "--yes")
        settings = load(wider.config_path, {})
        with pytest.raises(RetranslateError, match="holds a table already"):
            transfer.TableImport(settings, wider.admin, file)
        before = len(sandbox.calls())
        wider.start()
        wider.expect("audit", 21, kind="duplicate")
        [done] = wider.expect("success")
        assert restore(done["translated_text"]) == "The first half. Second half here."
        # The hold has moved with the table, and a probe may end it before the job's call does.
        assert [call.text for call in sandbox.calls()[before:] if call.text != PROBE_TEXT] == ["Second half here."]
        assert reconcile(settings, wider.admin, None, 10).counts == {"duplicate": 20, "success": 1}


def test_an_export_does_not_leave_jobs_behind_unasked(pipeline, tmp_path):
    classifier = pipeline.start("classifier")
    pipeline.send(failure("a"))
    pipeline.expect("audit", kind="scheduled")
    classifier.terminate()
    # Too many partitions stop the pipeline, and are the usual reason for an export.
    [grown] = pipeline.admin.create_partitions([NewPartitions(pipeline.topic("control"), 3)]).values()
    grown.result()
    settings, file = load(pipeline.config_path, {}), tmp_path / "table.gz"
    with pytest.raises(RetranslateError, match=r"1 on \S+retry-200ms"):
        transfer.export(settings, pipeline.admin, file, leave_unread=False)
    assert not file.exists()
    assert transfer.export(settings, pipeline.admin, file, leave_unread=True)["unread"] == 1


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    path = tmp_path / "table.gz"
    export_file.write(path, export_file.Header(export_file.KIND, 1, "1", "now", "a.", 2), [("r/a", b"\0\xff")] * 100)
    whole = path.read_bytes()
    assert list(export_file.entries_of(path)) == [("r/a", b"\0\xff")] * 100
    newer = gzip.compress(b'{"kind": "retranslate-table", "format": 2}')
    for content, cause in [(whole[:-4], "cut short"), (b"id,text", "not from"), (b"", "not from"), (newer, "newer")]:
        path.write_bytes(content)
        with pytest.raises(ConfigError, match=cause):
            (export_file.header_of(path), list(export_file.entries_of(path)))


def test_a_pause_a_hold_the_spending_and_each_age_survive_a_move():
    idle = ProviderState(day=8, characters=900, stopped_ms=50)
    paused = ProviderState(paused=True, day=9, characters=7, stopped_ms=100, stopped_since_ms=700)
    merged = provider_states.merged([idle, paused, ProviderState(day=9, characters=4, held="auth")], 1000)
    shares = provider_states.split_among(merged, 3)
    assert [(state.paused, state.characters) for state in shares] == [(True, 4), (True, 4), (True, 3)]
    assert {state.held for state in shares} == {"auth"}
    times = {"due_ms": 0, "started_ms": 400, "ended_ms": 0}
    row = Row(
        state="queued", round=1, lane=("p", "", "", "es", "text"), priority=0, tier=0, call="", origins={}, **times
    )
    assert merged.age_clock_ms(5000) - provider_states.on_merged_clock(row, paused, 1000).started_ms == 200
