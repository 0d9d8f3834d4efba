"""A hung job holds a row, never a partition; and at its deadline it is timed out, whatever arrives afterwards."""

from confluent_kafka import ConsumerGroupTopicPartitions

from tests.scenarios.helpers import job_calls
from tests.support.pipeline import failure


def test_jobs_behind_a_hung_one_finish_and_their_offsets_are_committed(pipeline, sandbox):
    pipeline.configure(topics={"partitions": 1}, providers={"default": {"concurrency": 2, "timeout": "2m"}})
    sandbox.fail(match="job hung", action="hang")
    pipeline.start()
    pipeline.send(failure("hung", priority=1), *(failure(n) for n in range(30)))

    pipeline.expect("success", 30)
    assert not pipeline.read("success", id="hung")
    [future] = pipeline.admin.list_consumer_group_offsets(
        [ConsumerGroupTopicPartitions(pipeline.topic("worker"))]
    ).values()
    committed = {offset.topic: offset.offset for offset in future.result().topic_partitions}
    assert committed[pipeline.topic("retry-200ms")] > pipeline.records("retry-200ms")[-1].offset()

    sandbox.clear()
    pipeline.expect("success", 31)
    assert len(job_calls(sandbox)) == 31


def test_a_deadline_frees_the_slot_and_a_late_or_trickling_answer_is_no_success(pipeline, sandbox):
    pipeline.configure(providers={"default": {"concurrency": 1, "timeout": "300ms"}})
    sandbox.fail(match="job late", delay=0.45)
    sandbox.fail(match="job trickles", action="trickle")
    pipeline.start()
    pipeline.send(failure("late"), failure("trickles"))

    letters = pipeline.expect("dlq", 2)
    pipeline.send(failure("healthy"))
    assert [done["id"] for done in pipeline.expect("success", 1)] == ["healthy"]
    assert {letter["reason"] for letter in letters} == {"quarantined"}
    for job in ("late", "trickles"):
        evidence = pipeline.expect("timeout-evidence", 3, id=job)
        assert [(each["attempt"], each["next"]) for each in evidence] == [(1, "retry"), (2, "retry"), (3, "dlq")]
        assert all(each["elapsed_s"] >= each["deadline_s"] == 0.3 for each in evidence)
        assert {(each["stage"], each["deliverable"], each["stop_confirmed"]) for each in evidence} == {
            ("translate", False, False)
        }
