"""One partition of one input, from the first record that is not applied."""

from collections import deque

from streams.core.engine.events import Fetched, InputRecord
from streams.core.engine.settings import InputTopic
from streams.core.engine.turn import Turn

_RECORD_OVERHEAD_BYTES = 300


class Feed:
    """Its times are on the monotonic clock, so setting the wall clock cannot hold a record back."""

    __slots__ = ("_at_end", "_last_due_s", "fetched", "first_end", "gaps", "paused", "records", "size", "topic")

    def __init__(self, topic: InputTopic, start: int) -> None:
        self.topic = topic
        self.records: deque[tuple[float, InputRecord]] = deque()  # each with the time from which it is taken
        self.size = 0
        self.fetched = start
        self.gaps: list[tuple[int, int]] = []
        self.paused = False
        self.first_end: int | None = None  # where the partition ended when it was first read that far
        self._at_end = False
        self._last_due_s = float("-inf")

    @property
    def position(self) -> int:
        return self.records[0][1].offset if self.records else self.fetched

    def add(self, batch: Fetched, turn: Turn) -> None:
        for record in batch.records:
            # A tier holds a record for its own delay and no longer, whatever its due time or its writer's clock.
            self._last_due_s = turn.s + (min(record.timestamp_ms - turn.ms, 0) + self.topic.delay_ms) / 1000
            self.records.append((self._last_due_s, record))
            self.size += len(record.value) + _RECORD_OVERHEAD_BYTES
        self.gaps += batch.gaps
        self.fetched, self._at_end = batch.position, batch.end == batch.position
        if self.first_end is None:
            self.first_end = batch.end

    def is_due(self, now_s: float) -> bool:
        return bool(self.records) and self.records[0][0] <= now_s

    def has_applied(self, due_s: float) -> bool:
        """Whether every record that was due by then has been taken."""
        return self.records[0][0] > due_s if self.records else self._at_end or self._last_due_s > due_s

    def pop(self) -> InputRecord:
        _, record = self.records.popleft()
        self.size -= len(record.value) + _RECORD_OVERHEAD_BYTES
        return record
