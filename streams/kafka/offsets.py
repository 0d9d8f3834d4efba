"""A consumer group's offsets, read and reset from outside the group.

Each function takes a consumer that has the group's id and has not subscribed. The admin client has calls for this,
but they can crash the process when the group's coordinator has moved.
"""

from collections.abc import Iterable, Mapping

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition


def committed(consumer: Consumer, places: Iterable[tuple[str, int]], timeout_s: float) -> dict[tuple[str, int], int]:
    """By topic and partition; 0 where the group has committed nothing."""
    found = _checked(consumer.committed([TopicPartition(*place) for place in places], timeout_s))
    return {(each.topic, each.partition): max(0, each.offset) for each in found}


def reset(consumer: Consumer, offsets: Mapping[tuple[str, int], int]) -> bool:
    """False while the group has a member, since Kafka refuses then. Any other failure raises KafkaException."""
    wanted = [TopicPartition(*place, offset) for place, offset in offsets.items()]
    try:
        _checked(consumer.commit(offsets=wanted, asynchronous=False))
    except KafkaException as error:
        if error.args[0].code() == KafkaError.UNKNOWN_MEMBER_ID:
            return False
        raise
    return True


def _checked(partitions: list[TopicPartition]) -> list[TopicPartition]:
    if error := next((each.error for each in partitions if each.error), None):
        raise KafkaException(error)
    return partitions
