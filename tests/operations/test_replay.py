"""A replay says what it will cost, and then costs that."""

import json

from streams.clock import now_ms
from streams.config.load import load
from streams.operations.replay import rewind
from tests.operations import commands
from tests.support.pipeline import failure


def test_a_replay_pays_only_for_what_its_plan_names(pipeline, sandbox):
    pipeline.configure(
        retry={"max_attempts": 1},
        providers={"default": {"price_per_million_chars": 1_000_000}},
        rules=[{"match": {"error_code": "E1"}, "class": "review"}],
    )
    sandbox.fail(match="job unlucky", status=500, times=1)
    pipeline.start("worker")
    classifier = pipeline.start("classifier")
    pipeline.send(failure("done"), failure("unlucky"), failure("held", error_code="E1"), b"garbage", partition=0)
    pipeline.expect("dlq", 3)
    pipeline.expect("success", 1)

    refused = commands.run(pipeline, "replay", "--to-earliest", "--yes", status=1)
    assert "stop every `retranslate run` that has the classifier role" in refused.stderr
    classifier.terminate()

    [unread] = pipeline.send(failure("late", language_to=["de", "fr"]), partition=0)
    from_the_future = rewind.plan(load(pipeline.config_path, {}), pipeline.admin, now_ms() + 60_000)
    assert (from_the_future.records, from_the_future.offsets[0]) == (1, unread["offset"])

    plan = commands.document(pipeline, "replay", "--to-earliest", "--yes")
    assert [plan[name] for name in ("records", "unread", "new", "reopened", "duplicates")] == [5, 1, 2, 1, 3]
    assert (plan["tenants"], plan["languages"]) == ({"": 3}, {"es": 1, "de": 1, "fr": 1})
    before = sandbox.meter().billed_characters
    pipeline.start("classifier")
    pipeline.expect("success", 4)
    pipeline.expect("audit", 3, kind="duplicate")
    assert sandbox.meter().billed_characters - before == plan["characters"] == plan["cost"] == 54
    assert len(pipeline.read("dlq")) == 3
    assert sorted(job["language_to"] for job in commands.document(pipeline, "trace", "late")) == ["de", "fr"]
    [story] = commands.document(pipeline, "trace", "unlucky")
    assert [line["kind"] for line in story["timeline"]][-4:] == ["dlq", "reopened", "attempt", "success"]


def test_a_corrected_job_is_priced_as_it_will_be_sent(pipeline, sandbox, tmp_path):
    pipeline.configure(retry={"max_attempts": 1})
    sandbox.fail(match="text", status=500, times=2)
    roles = pipeline.start()
    pipeline.send(event := failure("a1", source_text="Teh text."))
    pipeline.expect("dlq", 1)
    commands.run(pipeline, "dlq", "redrive", "--all", "--text", "The longer text.", "--language-to", "fr", "--yes")
    pipeline.expect("dlq", 2)
    roles.terminate()

    (rows := tmp_path / "rows.jsonl").write_text(json.dumps(event))
    imported = commands.document(pipeline, "import", rows, "--reopen-dead", "--dry-run")
    replayed = rewind.plan(load(pipeline.config_path, {}), pipeline.admin, None)
    assert (replayed.characters, replayed.languages) == (len("The longer text."), {"fr": 1})
    assert imported["characters"] == replayed.characters
