"""The ways in which an idiomatic Faust agent loses records, one after another on the same topics."""

import json
import sys
from pathlib import Path

import psutil
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from streams.config.load import load
from streams.kafka.topology import group_offsets, topic_configs
from streams.wire.internal import decode_input
from tests.registry.servers import JOB, LocalRegistry, framed, job
from tests.support.pipeline import COMMAND, Pipeline, failure


class Run:
    """A test leaves its classifier running where it can, since each start takes seconds."""

    def __init__(self, pipeline, registry):
        self.pipeline, self.registry, self.process = pipeline, registry, None

    def start(self, command=COMMAND):
        if self.process and self.process.running:
            assert self.process.terminate() == 0
        self.process = self.pipeline.start("classifier", arguments=["--engine=faust"], command=command)
        return self.process

    def running(self):
        if not (self.process and self.process.running):
            self.start()
        self.pipeline.wait_for(lambda: "classifier assigned" in self.process.output())
        return self.process

    def forwarded(self):
        records = self.pipeline.records("retry-200ms") + self.pipeline.records("control")
        return {decode_input(record.value())[0].job.id for record in records}

    def expect(self, ids):
        self.pipeline.wait_for(lambda: set(ids) <= self.forwarded())

    def committed(self):
        place = self.pipeline.topic("failures"), 0
        return group_offsets(load(self.pipeline.config_path, {}), "classifier", [place])[place]

    def send(self, *events):
        return [origin["offset"] for origin in self.pipeline.send(*events, partition=0)]


@pytest.fixture(scope="module")
def shared(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faust")
    with LocalRegistry() as registry, Pipeline(kafka.bootstrap, "http://127.0.0.1:1", folder) as pipeline:
        pipeline.configure(registry={"url": registry.url})
        yield Run(pipeline, registry)


@pytest.fixture
def pipeline(shared):
    """So that a failing test shows the logs."""
    return shared.pipeline


def test_a_record_on_which_the_agent_raises_is_read_again(shared, pipeline):
    _, offset, _ = shared.send(failure("before"), failure("raises"), failure("after"))
    crashing = shared.start([sys.executable, str(Path(__file__).with_name("raising.py"))])
    assert crashing.wait() == 1
    assert "ZeroDivisionError" in crashing.output()
    assert "Text of job" not in crashing.output()
    assert shared.committed() <= offset
    shared.start()
    shared.expect(["before", "raises", "after"])


def test_the_agent_listens_on_no_port(shared, pipeline):
    connections = psutil.Process(shared.running().pid).net_connections()
    assert {each.status for each in connections} - {psutil.CONN_CLOSE_WAIT} == {psutil.CONN_ESTABLISHED}


def test_aborted_records_are_not_forwarded_and_the_commit_reaches_the_end(shared, pipeline):
    shared.running()
    producer = Producer({**pipeline.client, "transactional.id": pipeline.topic("producer")})
    producer.list_topics(pipeline.topic("failures"), timeout=30)
    producer.init_transactions(30)
    for n in range(6):
        producer.begin_transaction()
        producer.produce(pipeline.topic("failures"), json.dumps(failure(f"txn-{n}")), partition=0)
        producer.flush(30)
        producer.commit_transaction(30) if n % 2 else producer.abort_transaction(30)
    [last] = shared.send(failure("plain"))
    pipeline.wait_for(lambda: shared.committed() == last + 1)
    assert {name for name in shared.forwarded() if name.startswith("txn")} == {f"txn-{n}" for n in (1, 3, 5)}
    assert not pipeline.read("audit", kind="gap")


def test_a_record_too_large_for_the_output_is_read_again_and_gets_a_verdict(shared, pipeline):
    process, tier = shared.running(), pipeline.topic("retry-200ms")
    smaller = ConfigEntry("max.message.bytes", "40000", incremental_operation=AlterConfigOpType.SET)
    pipeline.admin.incremental_alter_configs([ConfigResource("topic", tier, incremental_configs=[smaller])])
    pipeline.wait_for(lambda: topic_configs(pipeline.admin, [tier])[tier]["max.message.bytes"] == "40000")
    [offset] = shared.send(failure("large", source_text=" ".join(str(hash((n, 1))) for n in range(10_000))))
    assert process.wait() == 1
    assert shared.committed() <= offset
    shared.start()
    origin = {"topic": pipeline.topic("failures"), "partition": 0, "offset": offset}
    [audited] = pipeline.expect("audit", origin=origin)
    assert (audited["kind"], audited["detail"]) == ("verdict", "No call is needed: too_large.")


def test_kill_9_loses_nothing(shared, pipeline):
    process, ids = shared.running(), [f"killed-{n}" for n in range(3000)]
    shared.send(*map(failure, ids))
    pipeline.expect("audit", id=ids[0])
    process.kill()
    shared.start()
    shared.expect(ids)


def test_a_registry_outage_holds_a_record_across_a_rebalance(shared, pipeline):
    first, number = shared.running(), shared.registry.add(JOB)
    shared.registry.fault = 503, b"busy"
    held, *_ = shared.send(framed(number, JOB, job("held")), *(failure(f"behind-{n}") for n in range(600)))
    pipeline.expect("audit", kind="registry_down")
    assignments = first.output().count("classifier assigned")
    second = pipeline.start("classifier", arguments=["--engine=faust"])
    pipeline.wait_for(lambda: first.output().count("classifier assigned") > assignments)
    assert second.terminate() == 0
    assert shared.committed() <= held
    shared.registry.fault = None
    shared.expect(["held", *(f"behind-{n}" for n in range(600))])


def test_sigterm_exits_0_and_loses_nothing_but_what_retention_takes_is_reported(shared, pipeline):
    process, ids = shared.running(), [f"stopped-{n}" for n in range(2000)]
    offsets = shared.send(*map(failure, ids))
    pipeline.expect("audit", id=ids[0])
    assert process.terminate() == 0
    committed = shared.committed()
    assert {name for name, offset in zip(ids, offsets, strict=True) if offset < committed} <= shared.forwarded()

    _, kept = shared.send(failure("deleted"), failure("kept"))
    [deletion] = pipeline.admin.delete_records([TopicPartition(pipeline.topic("failures"), 0, kept)]).values()
    deletion.result()
    shared.start()
    assert f"deleted {kept - committed} offsets" in pipeline.expect("audit", kind="gap")[0]["detail"]
