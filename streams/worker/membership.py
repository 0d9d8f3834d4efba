"""Membership of the worker group, which decides who owns partition N of everything."""

import threading
from collections.abc import Callable

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from streams.config.settings import Settings
from streams.kafka import clients, reading
from streams.kafka.topology import CONTROL


class Membership:
    """Subscribes to `control` and reads nothing. It has a thread to itself, so no work can starve its polling.

    The callbacks run on that thread, and the group waits for them.
    """

    def __init__(
        self,
        settings: Settings,
        assigned: Callable[[list[int]], None],
        revoked: Callable[[list[int]], None],
        lost: Callable[[list[int]], None],
    ) -> None:
        self._topic = settings.topics.name(CONTROL)
        self._consumer = clients.consumer(settings, "worker")
        self._assigned, self._revoked, self._lost = assigned, revoked, lost
        # What transactions are fenced with. It is renewed only on this thread, after `lost` has returned, so the
        # generation of a new membership can never vouch for a partition of the old one.
        self.group: bytes = self._consumer.consumer_group_metadata()

    def run(self, stop: threading.Event) -> None:
        self._consumer.subscribe(
            [self._topic], on_assign=self._on_assign, on_revoke=self._on_revoke, on_lost=self._on_lost
        )
        try:
            while not stop.is_set():
                if (message := self._consumer.poll(0.2)) is not None:
                    reading.position_after(message)  # raises what will not pass
        finally:
            self._consumer.close()

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Called after every rebalance, also one that adds nothing.
        at_end = [TopicPartition(self._topic, partition.partition, OFFSET_END) for partition in partitions]
        consumer.incremental_assign(at_end)
        consumer.pause(at_end)
        self.group = consumer.consumer_group_metadata()
        self._assigned([partition.partition for partition in partitions])

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.group = consumer.consumer_group_metadata()
        self._revoked([partition.partition for partition in partitions])

    def _on_lost(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._lost([partition.partition for partition in partitions])
