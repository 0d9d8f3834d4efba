"""Retention decides when a finished job may be forgotten, and what it takes unread is reported."""

from tests.scenarios.helpers import delete_records
from tests.support.pipeline import failure


def test_a_job_is_forgotten_only_once_no_replay_can_name_it_and_a_held_one_expires(pipeline, sandbox):
    pipeline.configure(retry={"dedupe_window": "500ms", "max_age": "2s"})
    sandbox.fail(match="job throttled", status=429)
    pipeline.start()
    pipeline.send(failure("done"), failure("throttled"))
    key = pipeline.expect("success", 1)[0]["job_key"].encode()

    def tombstones():
        return sorted(record.key() for record in pipeline.records("dedupe-changelog") if record.value() is None)

    [letter] = pipeline.expect("dlq", 1)  # by now the window has passed several times
    assert (letter["reason"], letter["failure_class"], letter["attempts"]) == ("expired", "rate_limited", 0)
    assert not tombstones()

    delete_records(pipeline, "failures")
    pipeline.wait_for(tombstones)
    assert [name[:66] for name in tombstones()] == [b"j/" + key, b"r/" + key, b"t/" + key]  # the dead letter stays
    assert not pipeline.read("audit", kind="gap")


def test_records_that_retention_took_unread_are_reported_with_the_size_of_the_gap(pipeline):
    pipeline.configure(topics={"partitions": 1})
    classifier = pipeline.start("classifier")
    pipeline.send(failure("classified"))
    pipeline.expect("audit", 1, kind="scheduled")
    assert classifier.terminate() == 0
    pipeline.send(*(failure(n) for n in range(5)))
    delete_records(pipeline, "failures")
    delete_records(pipeline, "retry-200ms")

    pipeline.start()
    pipeline.send(failure("after"))

    gaps = {gap["origin"]["topic"]: gap["detail"] for gap in pipeline.expect("audit", 2, kind="gap")}
    assert gaps.keys() == {pipeline.topic("failures"), pipeline.topic("retry-200ms")}
    assert "deleted 5 offsets" in gaps[pipeline.topic("failures")]
    pipeline.expect("success", 1, id="after")
