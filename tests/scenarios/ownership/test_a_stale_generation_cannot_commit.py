"""The fence itself: a transaction commits only with the generation that the group has now."""

import pytest
from confluent_kafka import TopicPartition

from streams.config.load import load
from streams.core.table import CommitResult
from streams.kafka import clients
from streams.kafka.transactions import Transactions


@pytest.mark.parametrize("member", ["that never joined", "that has left"])
def test_nothing_is_written_for_a_member(pipeline, member):
    pipeline.setup()
    settings, control = load(pipeline.config_path, {}), pipeline.topic("control")
    consumer, transactions = clients.consumer(settings, "worker"), Transactions(settings, pipeline.topic("t"), 100_000)

    def commit(value, group):
        return transactions.commit([(control, value, b"key", 0, None)], [TopicPartition(control, 0, 0)], group)

    outsider = consumer.consumer_group_metadata()
    consumer.subscribe([control])
    pipeline.wait_for(lambda: (consumer.poll(0.05), consumer.assignment())[1])
    insider = consumer.consumer_group_metadata()
    assert commit(b"while a member", insider) is CommitResult.COMMITTED
    consumer.close()

    assert commit(b"fenced", outsider if member == "that never joined" else insider) is CommitResult.ABORTED
    assert [record.value() for record in pipeline.records("control")] == [b"while a member"]
