"""Membership of the worker group, which decides who owns partition N of everything."""

import threading
from collections.abc import Callable

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from streams.config.settings import Settings
from streams.core.engine.events import Assigned, EngineEvent, Lost, Revoked
from streams.kafka import reading
from streams.kafka.member import Callbacks, GroupMember
from streams.kafka.topology import CONTROL, partition_mismatch
from streams.state import LockedStateDir

_POLL_S = 0.2


class Membership:
    """Subscribes to `control` and reads nothing. It has a thread to itself, so no work can starve its polling.

    A generation reaches the engine in order with these events, so it can never vouch for a partition that was lost.
    """

    def __init__(self, settings: Settings, partitions: int, state_dir: LockedStateDir) -> None:
        self._topic, self._partitions = settings.topics.name(CONTROL), partitions
        callbacks = Callbacks(self._on_assign, self._on_revoke, lambda: self._post(Lost()))
        self._member = GroupMember(settings, "worker", self._topic, state_dir, callbacks)
        self._handed_over, self._left = threading.Event(), threading.Event()

    def run(self, post: Callable[[EngineEvent], None]) -> None:
        self._post = post
        try:
            self._member.join(self._left)
            while not self._left.is_set():
                for message in self._member.fetch(_POLL_S, 1):
                    reading.position_after(message)  # raises what will not pass
        finally:
            self._member.leave()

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
        self._post(Assigned(numbers, self._member.generation))

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._handed_over.clear()
        if not self._left.is_set():
            self._post(Revoked([each.partition for each in partitions], self._member.generation))
            self._handed_over.wait()
