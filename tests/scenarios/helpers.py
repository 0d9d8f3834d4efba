"""What several scenarios do to a running pipeline."""

import json
import uuid
from concurrent.futures import wait
from contextlib import closing
from datetime import datetime

from confluent_kafka import Consumer, TopicPartition, murmur2
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from streams.core.calls import PROBE_TEXTS
from streams.core.job import Command
from streams.kafka import offsets
from streams.wire.internal import encode_input

QUICK_SESSION = {"session.timeout.ms": 1500, "heartbeat.interval.ms": 200}


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def logged(process, event):
    lines = [json.loads(line) for line in process.output().splitlines() if line.startswith("{") and line.endswith("}")]
    return [line for line in lines if line["event"] == event]


def await_log(pipeline, process, event, count=1):
    pipeline.wait_for(lambda: len(logged(process, event)) >= count, 60)
    return logged(process, event)


def reset_offsets(pipeline, group, *topics):
    """To 0, as soon as the group has no member."""
    partitions = range(pipeline.config["topics"]["partitions"])
    starts = {(pipeline.topic(topic), number): 0 for topic in topics for number in partitions}
    with closing(Consumer(pipeline.client | {"group.id": pipeline.topic(group)})) as consumer:
        pipeline.wait_for(lambda: offsets.reset(consumer, starts), 90)  # a killed member stays for its session


def set_topic_config(pipeline, topics, name, value):
    entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
    resources = [ConfigResource("topic", pipeline.topic(topic), incremental_configs=[entry]) for topic in topics]
    for future in pipeline.admin.incremental_alter_configs(resources).values():
        future.result()

    def is_set():
        described = pipeline.admin.describe_configs([ConfigResource("topic", r.name) for r in resources])
        return all(future.result()[name].value == str(value) for future in described.values())

    pipeline.wait_for(is_set)


def delete_records(pipeline, topic):
    """What retention does, at once."""
    ends = [TopicPartition(pipeline.topic(topic), n, -1) for n in range(pipeline.config["topics"]["partitions"])]
    assert not any(future.exception() for future in wait(pipeline.admin.delete_records(ends).values()).done)


def command(pipeline, action, job_key, **fields):
    order = Command(id=uuid.uuid4().hex, action=action, operator="test", job_key=job_key, **fields)
    partition = murmur2(job_key.encode(), pipeline.config["topics"]["partitions"])
    pipeline.send(encode_input(order), topic="control", key=job_key, partition=partition)


def job_calls(sandbox):
    return [call for call in sandbox.calls() if call.text not in PROBE_TEXTS]


def ids(outcomes):
    return sorted(outcome["id"] for outcome in outcomes)
