"""Jobs are routed by their own key, whatever the topics' shapes, the producer's keys, times and transactions."""

import time

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic

from tests.scenarios.helpers import await_log, command, job_calls
from tests.support.pipeline import failure


@pytest.fixture(scope="module")
def pipeline(shared):
    theirs = [NewTopic(shared.topic("failures"), 6, 1), NewTopic(shared.topic("dlq"), 1, 1)]
    for future in shared.admin.create_topics(theirs).values():
        future.result()
    shared.start()
    await_log(shared, shared.start("worker"), "working")
    return shared


def test_a_poison_record_on_a_partition_that_no_other_topic_has(pipeline):
    [origin] = pipeline.send(b"poison", partition=5)

    assert pipeline.expect("dlq", 1, origin=origin)[0]["reason"] == "unreadable"


def test_copies_of_a_job_on_every_partition_meet_at_one_of_two_workers(pipeline):
    for partition in range(6):
        pipeline.send(*(failure(f"copy {n}") for n in range(20)), partition=partition, key=f"job-{partition}")

    pipeline.expect("audit", 100, kind="duplicate")
    pipeline.expect("success", 20)
    assert len(pipeline.sandbox.calls("job copy")) == 20
    on_tier = {(record.key(), record.partition()) for record in pipeline.records("retry-200ms")}
    assert {partition for _, partition in on_tier} == {0, 1}
    # The outcomes are placed by librdkafka's murmur2, which is Java's.
    assert {(record.key(), record.partition()) for record in pipeline.records("success")} <= on_tier


def test_what_is_produced_has_today_s_time_and_does_not_grow_with_each_round(pipeline):
    pipeline.sandbox.fail(match="job old", status=400, body="x" * 50_000)
    started_ms = int(time.time() * 1000)
    month_ago_ms = started_ms - 30 * 86_400_000
    pipeline.send(failure("old", failed_at=month_ago_ms), timestamp=started_ms - 6 * 86_400_000)
    for round_ in range(1, 21):
        [letter] = pipeline.expect("dlq", 1, id="old", round=round_)
        command(pipeline, "redrive", letter["job_key"])

    def ours(topic):
        return [record for record in pipeline.records(topic) if record.key() == letter["job_key"].encode()]

    assert all(record.timestamp()[1] >= started_ms for topic in ("retry-200ms", "dlq") for record in ours(topic))
    sizes = [len(record.value()) for record in ours("dlq")]
    assert len(set(sizes[10:20])) == 1
    assert max(sizes) < 5000


def test_an_aborted_event_is_never_processed_and_readers_reach_the_end(pipeline):
    producer = Producer(pipeline.client | {"transactional.id": pipeline.topic("theirs")})
    producer.list_topics(timeout=10)
    producer.init_transactions(10)
    for name, end in (("committed", producer.commit_transaction), ("aborted", producer.abort_transaction)):
        producer.begin_transaction()
        event = b'{"id": "%s", "language_to": "es", "source_text": "Was %s."}' % (name.encode(), name.encode())
        producer.produce(pipeline.topic("failures"), event, partition=0)
        producer.produce(pipeline.topic("timeout-evidence"), b'{"id": "%s"}' % name.encode(), partition=0)
        producer.flush(10)
        end(10)
    pipeline.send(failure("behind"), partition=0)

    pipeline.expect("success", 1, id="behind")
    pipeline.expect("success", 1, id="committed")
    assert not [call for call in job_calls(pipeline.sandbox) if "aborted" in call.text]
    assert pipeline.cli("tail", "timeout-evidence").stdout == '{"id": "committed"}\n'
