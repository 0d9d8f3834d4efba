"""A restore reads up to the changelog's end. If no leader says where that is, it must not go on with an empty table."""

from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic

from streams.kafka import reading
from streams.local.broker import Broker
from tests.support.waiting import wait_for


@pytest.mark.broker
def test_an_end_offset_that_never_came_is_an_error(tmp_path):
    with Broker(tmp_path) as broker:
        admin = AdminClient({"bootstrap.servers": broker.bootstrap, "log_level": 0})
        admin.create_topics([NewTopic("changelog", 1, 1)])["changelog"].result()
        wait_for(lambda: admin.list_topics("changelog", timeout=10).topics["changelog"].partitions)

        def freeze_then_ask(*arguments, **options):
            broker.nodes[0].process.freeze()
            return admin.list_offsets(*arguments, **options | {"request_timeout": 1})

        unlucky = SimpleNamespace(list_topics=admin.list_topics, list_offsets=freeze_then_ask)
        with pytest.raises(KafkaException, match="did not answer"):
            reading.end_offsets(unlucky, [("changelog", 0)])
