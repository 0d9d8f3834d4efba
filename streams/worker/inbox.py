"""Reading the tiers and `control`, with a consumer that is in no group and so is never stopped by a rebalance."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import Message, TopicPartition

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.kafka import clients, reading
from streams.kafka.reading import Place

_FEED_BYTES = 1 << 20  # held for one partition whose records are not due; past it the partition is paused
_DUE_BYTES = 4 << 20  # held of due records; past it nothing is read until the loop has caught up
_RECORD_OVERHEAD_BYTES = 300
_POLL_S = 0.2


class Feed:
    """One partition of one input, from the first record that is not applied."""

    def __init__(self, topic: str, topic_id: str, number: int, delay_ms: int | None, start: int) -> None:
        self.topic, self.topic_id, self.number = topic, topic_id, number
        self.is_tier = delay_ms is not None
        self._delay_ms = delay_ms or 0
        self.records: deque[tuple[int, Message]] = deque()  # each with the time from which it is taken
        self.size = 0
        self.fetched = start
        self.gaps: list[tuple[int, int]] = []
        self.paused = False
        self.at_end = False  # nothing has been fetched since the partition's end was
        self.first_end: int | None = None  # where the partition ended when it was first read that far
        self._last_ms = 0

    @property
    def position(self) -> int:
        return (self.records[0][1].offset() or 0) if self.records else self.fetched

    def append(self, message: Message, now: int) -> None:
        # A tier holds a record for its own delay and no longer, whatever the record's due time or its writer's clock.
        self._last_ms = min(message.timestamp()[1], now) + self._delay_ms
        self.records.append((self._last_ms, message))
        self.size += len(message) + _RECORD_OVERHEAD_BYTES

    def is_due(self, now: int) -> bool:
        return bool(self.records) and self.records[0][0] <= now

    def has_applied(self, due_ms: int) -> bool:
        """Whether every record that was due by then has been taken."""
        return self.records[0][0] > due_ms if self.records else self.at_end or self._last_ms > due_ms

    def pop(self) -> Message:
        _, message = self.records.popleft()
        self.size -= len(message) + _RECORD_OVERHEAD_BYTES
        return message


class Inbox:
    """Pausing a partition is taking it out of the assignment, and resuming is assigning it where it stopped."""

    def __init__(self, settings: Settings, arrived: Callable[[], None]) -> None:
        self.full = False  # the table takes nothing more from the tiers
        self._consumer = clients.consumer(settings, "worker")
        self._thread = ThreadPoolExecutor(1, "inbox")
        self._arrived = arrived
        self._feeds: dict[Place, Feed] = {}
        self._assigned: dict[Place, Feed] = {}
        self._taken = asyncio.Event()

    def add(self, feeds: list[Feed]) -> None:
        self._feeds |= {(feed.topic, feed.number): feed for feed in feeds}

    def remove(self, feeds: list[Feed]) -> None:
        self._feeds = {place: feed for place, feed in self._feeds.items() if feed not in feeds}
        self.taken()

    def taken(self) -> None:
        self._taken.set()

    def is_open(self, feed: Feed, now: int) -> bool:
        return feed.is_due(now) and not (self.full and feed.is_tier)

    async def run(self) -> None:
        while True:
            while sum(feed.size for feed in self._feeds.values() if self.is_open(feed, now_ms())) > _DUE_BYTES:
                self._taken.clear()
                await self._taken.wait()
            leaving, joining = self._reassign()
            arrived = await asyncio.get_running_loop().run_in_executor(self._thread, self._fetch, leaving, joining)
            if arrived:
                self._file(arrived)
                self._arrived()

    def close(self) -> None:
        self._thread.shutdown()
        self._consumer.close()

    def _reassign(self) -> tuple[list[TopicPartition], list[TopicPartition]]:
        now = now_ms()
        for feed in self._feeds.values():
            feed.paused = feed.size > (_FEED_BYTES // 2 if feed.paused else _FEED_BYTES) and not self.is_open(feed, now)
        before = self._assigned
        self._assigned = after = {place: feed for place, feed in self._feeds.items() if not feed.paused}
        return (
            [TopicPartition(*place) for place, feed in before.items() if after.get(place) is not feed],
            [TopicPartition(*p, feed.fetched) for p, feed in after.items() if before.get(p) is not feed],
        )

    def _fetch(self, leaving: list[TopicPartition], joining: list[TopicPartition]) -> list[Message]:
        if leaving:
            self._consumer.incremental_unassign(leaving)
        if joining:
            self._consumer.incremental_assign(joining)
        return reading.fetch(self._consumer, _POLL_S, 2000)

    def _file(self, messages: list[Message]) -> None:
        now = now_ms()
        for message in messages:
            place, position = reading.place_of(message), reading.position_after(message)
            feed = self._assigned.get(place)
            if feed is None or position is None:
                continue
            feed.at_end = message.error() is not None
            if feed.at_end and feed.first_end is None:
                feed.first_end = position
            if position <= feed.fetched:
                continue
            offset = message.offset() or 0
            if offset > feed.fetched and (
                start := reading.lost_to_retention(self._consumer, place, feed.fetched, offset)
            ):
                feed.gaps.append((feed.fetched, start))
            feed.fetched = position
            if not feed.at_end:
                feed.append(message, now)
