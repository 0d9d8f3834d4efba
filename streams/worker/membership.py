"""Membership of the worker group, which decides who owns partition N of everything."""

import threading
from collections.abc import Callable
from contextlib import closing

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from streams.config.settings import Settings
from streams.core.engine.events import Assigned, EngineEvent, Lost, Revoked
from streams.kafka import clients, reading
from streams.kafka.topology import CONTROL, partition_mismatch

_POLL_S = 0.2


class Membership:
    """Subscribes to `control` and reads nothing. It has a thread to itself, so no work can starve its polling.

    A generation reaches the engine in order with these events, so it can never vouch for a partition that was lost.
    """

    def __init__(self, settings: Settings, partitions: int) -> None:
        self._topic, self._partitions = settings.topics.name(CONTROL), partitions
        self._settings = settings
        self._is_lost = False
        self._handed_over, self._left = threading.Event(), threading.Event()

    def run(self, post: Callable[[EngineEvent], None]) -> None:
        self._post = post
        while not self._left.is_set():
            with closing(clients.consumer(self._settings, "worker")) as consumer:
                self._is_lost = False
                consumer.subscribe(
                    [self._topic], on_assign=self._on_assign, on_revoke=self._on_revoke, on_lost=lambda *_: post(Lost())
                )
                while not self._left.is_set() and not self._is_lost:
                    if (message := consumer.poll(_POLL_S)) is not None:
                        reading.position_after(message)  # raises what will not pass
                    self._is_lost = consumer.has_lost_brokers(self._topic)
            if self._is_lost:
                post(Lost())

    def hand_over(self) -> None:
        self._handed_over.set()

    def leave(self) -> None:
        self._left.set()
        self._handed_over.set()

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        numbers = [partition.partition for partition in partitions]
        if numbers and max(numbers) >= self._partitions:
            raise partition_mismatch(self._topic, max(numbers) + 1, self._partitions)
        at_end = [TopicPartition(self._topic, number, OFFSET_END) for number in numbers]
        consumer.incremental_assign(at_end)
        consumer.pause(at_end)
        self._post(Assigned(numbers, consumer.consumer_group_metadata()))

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._handed_over.clear()
        if not self._left.is_set() and not self._is_lost:
            self._post(Revoked([each.partition for each in partitions], consumer.consumer_group_metadata()))
            self._handed_over.wait()
