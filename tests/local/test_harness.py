"""Every scenario trusts the harness to show what is committed, all of it, and nothing else."""

import json
import sys

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

from tests.support.pipeline import Pipeline, failure, merge


def test_overrides_merge_at_any_depth_and_none_removes():
    base = {"providers": {"default": {"kind": "http", "url": "u"}}, "retry": {"tiers": ["1s"]}}
    overrides = {"providers": {"default": {"url": None, "timeout": "1s"}}, "retry": {"tiers": ["2s"]}}
    assert merge(base, overrides) == {
        "providers": {"default": {"kind": "http", "timeout": "1s"}},
        "retry": {"tiers": ["2s"]},
    }


def test_the_reader_shows_committed_records_only_and_finds_the_end_behind_markers(pipeline):
    producer = Producer({**pipeline.client, "transactional.id": pipeline.prefix + "test"})
    assert pipeline.read("success") == []
    producer.init_transactions(30)

    def write(id):
        producer.begin_transaction()
        producer.produce(pipeline.topic("success"), json.dumps({"id": id}), partition=0)
        producer.flush(10)

    write("committed")
    producer.commit_transaction(10)
    write("aborted")
    producer.abort_transaction(10)
    write("open")
    assert pipeline.expect("success") == [{"id": "committed"}]
    producer.commit_transaction(10)
    assert pipeline.expect("success", 2) == [{"id": "committed"}, {"id": "open"}]


def test_raw_records_arrive_as_sent_and_topics_are_deleted_afterwards(kafka, sandbox, tmp_path):
    with Pipeline(kafka.bootstrap, sandbox.url, tmp_path) as pipeline:
        origins = pipeline.send(b"\xff", None, failure("a"), partition=1, key=b"k")
        assert [(each["partition"], each["offset"]) for each in origins] == [(1, 0), (1, 1), (1, 2)]
        values = [record.value() for record in pipeline.records("failures")]
        assert values == [b"\xff", None, json.dumps(failure("a")).encode()]
    admin = AdminClient(pipeline.client)
    pipeline.wait_for(lambda: not any(name.startswith(pipeline.prefix) for name in admin.list_topics(timeout=5).topics))


def test_a_process_that_crashes_fails_the_wait_and_its_log_is_kept(pipeline):
    pipeline.spawn("run", command=[sys.executable, "-c", "raise SystemExit('the cause')"])
    with pytest.raises(AssertionError, match="exited 1 by itself"):
        pipeline.wait_for(lambda: False)
    assert "the cause" in pipeline.logs()[0][1]
