"""`reconcile` believes only what the topics prove."""

from concurrent.futures import wait

import pytest
from confluent_kafka import OFFSET_END, TopicPartition

from streams.config.load import load
from streams.core.row import Row
from streams.operations.reconcile.accounting import reconcile
from streams.operations.reconcile.judge import Evidence, judge
from streams.operations.replay import rewind
from tests.operations import commands
from tests.support.pipeline import failure


def report_of(pipeline):
    return reconcile(load(pipeline.config_path, {}), pipeline.admin, None, 10)


def empty(pipeline, topic):
    deleted = pipeline.admin.delete_records([TopicPartition(pipeline.topic(topic), n, OFFSET_END) for n in range(2)])
    assert not [future.exception() for future in wait(deleted.values()).done if future.exception()]


def test_reconcile_fails_when_an_outcome_is_missing(pipeline, sandbox):
    pipeline.configure(rules=[{"match": {"error_code": "E1"}, "discard": "Test traffic."}])
    sandbox.fail(match="job paid", action="bill_then_drop", times=1)
    sandbox.fail(match="job slow", status=429, retry_after=3600, times=1)
    pipeline.start()
    paid, *_ = pipeline.send(failure("paid"), failure("paid"), failure("x", error_code="E1"), b"{", partition=1)
    pipeline.expect("success", 1)
    pipeline.send(failure("slow"))
    for topic, where in [("dlq", {}), ("audit", {"kind": "discarded"}), ("audit", {"kind": "attempt", "id": "slow"})]:
        pipeline.expect(topic, **where)

    report = commands.document(pipeline, "reconcile")
    counts = [report[name] for name in ("records", "success", "duplicates", "discarded", "dead_letters", "pending_in")]
    assert counts == [5, 1, 1, 1, 1, {"table": 1}]
    assert [(call["id"], call["characters"]) for call in report["possibly_billed"]] == [("paid", 17)]

    empty(pipeline, "success")
    failed = commands.run(pipeline, "reconcile", status=1).stdout
    assert "1 MISSING" in failed
    assert f"1 {paid['offset']} paid The table has the job as succeeded, but success does not." in " ".join(
        failed.split()
    )


def test_a_job_is_pending_only_while_a_topic_holds_it(pipeline):
    pipeline.send(failure("a", language_to=["de", "fr"]))
    assert (report_of(pipeline).records, report_of(pipeline).pending_in) == (1, {"failures": 2})

    classifier = pipeline.start("classifier")
    pipeline.expect("audit", kind="scheduled")
    assert report_of(pipeline).pending_in == {"tiers": 2}

    empty(pipeline, "retry-200ms")
    report = report_of(pipeline)
    assert (report.ok, [each["language_to"] for each in report.missing]) == (False, ["de", "fr"])

    classifier.terminate()
    rewind.reset(load(pipeline.config_path, {}), pipeline.admin, {0: 0, 1: 0})
    assert report_of(pipeline).ok


def row(state, round=1, ended_ms=500):
    lane = "default", "", "", "es", "text"
    times = {"due_ms": 0, "started_ms": 0, "ended_ms": ended_ms}
    return Row(state=state, round=round, lane=lane, priority=0, tier=0, call="", origins={"0": 0}, **times)


@pytest.mark.parametrize(
    ("seen", "kept_since", "status"),
    [
        ({"row": row("succeeded"), "outcomes": [(1, "duplicate")]}, {}, "missing"),
        ({"row": row("succeeded"), "outcomes": [(1, "duplicate")], "moved": True}, {}, "duplicate"),
        ({"row": row("succeeded", 2), "outcomes": [(1, "dead_letter")]}, {}, "missing"),
        ({"row": row("succeeded", 2), "outcomes": [(1, "dead_letter"), (2, "success")]}, {}, "success"),
        ({"row": row("dead"), "outcomes": [(1, "dead_letter"), (1, "success")]}, {}, "dead_letter"),
        ({"row": row("queued", 2), "outcomes": [(1, "dead_letter")]}, {}, "pending"),
        ({"row": row("calling"), "outcomes": [(1, "success")]}, {}, "success"),
        ({"row": row("succeeded")}, {"success": 501}, "unverifiable"),
        ({"row": row("succeeded")}, {"success": 500, "audit": 900}, "missing"),
        ({"row": row("succeeded"), "began_round": False}, {"audit": 101}, "unverifiable"),
        ({"row": row("waiting"), "began_round": False}, {}, "missing"),
        ({"began_round": False}, {"audit": 900, "success": 900}, "missing"),
    ],
    ids=[
        "a replay's duplicate does not hide a lost success",
        "a moved job ended in the old topics",
        "an earlier round does not stand for the last",
        "a redriven job counts by its last round",
        "a withdrawn success is a dead letter",
        "a redriven job is pending again",
        "a job may finish after the table was read",
        "retention excuses an old success",
        "retention does not excuse a young success",
        "retention excuses an old duplicate",
        "another record's open row proves nothing",
        "retention does not excuse a job that the table lacks",
    ],
)
def test_a_record_is_judged_by_its_evidence(seen, kept_since, status):
    assert judge(Evidence(**{"time_ms": 100, "classified": True, "began_round": True, **seen}), kept_since)[0] == status
