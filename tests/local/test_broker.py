"""The local broker as a library: a replicated cluster, and failures that name their cause."""

import contextlib

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from streams.errors import ConfigError, RetranslateError
from streams.local.broker import Broker
from tests.support.topics import CLIENT, Reader

pytestmark = pytest.mark.broker


def test_three_nodes_keep_a_record_when_its_leader_is_killed(tmp_path):
    with Broker(tmp_path, nodes=3, properties={"broker.session.timeout.ms": 3000}) as cluster:
        client = {"bootstrap.servers": cluster.bootstrap, **CLIENT}
        admin, producer = AdminClient(client), Producer({**client, "enable.idempotence": True})
        admin.create_topics([NewTopic("kept", 1)])["kept"].result()
        producer.produce("kept", b"before")
        assert producer.flush(30) == 0
        partition = producer.list_topics("kept", timeout=30).topics["kept"].partitions[0]
        assert sorted(partition.replicas) == [1, 2, 3]
        cluster.kill(partition.leader)
        producer.produce("kept", b"after")
        assert producer.flush(60) == 0
        with contextlib.closing(Reader(client, admin)) as reader:
            assert [record.value() for record in reader.records("kept")] == [b"before", b"after"]
        with pytest.raises(ConfigError, match="Another broker is using"), Broker(tmp_path):
            pass
    with pytest.raises(ConfigError, match="holds a cluster of 3, not 1"), Broker(tmp_path):
        pass


def test_a_property_that_kafka_refuses_is_named(tmp_path):
    broker = Broker(tmp_path, properties=lambda node: {"num.partitions": f"beaucoup\\é{node.id}"})
    with pytest.raises(RetranslateError, match=r"Invalid value beaucoup\\.1 for configuration num\.partitions"), broker:
        pass
