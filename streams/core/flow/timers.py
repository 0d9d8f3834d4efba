"""The index of waiting jobs, by due time. Like the backlog's, an entry is only a pointer."""

from collections.abc import Collection
from heapq import heapify, heappop, heappush
from struct import Struct

_ENTRY = Struct(">QH32s")  # due time, partition, job key


class Timers:
    def __init__(self) -> None:
        self._entries: list[bytes] = []

    def __len__(self) -> int:
        return len(self._entries)

    def push(self, partition: int, key: str, due_ms: int) -> None:
        heappush(self._entries, _ENTRY.pack(due_ms, partition, bytes.fromhex(key)))

    def next_ms(self) -> int | None:
        return _ENTRY.unpack(self._entries[0])[0] if self._entries else None

    def pop_due(self, now_ms: int) -> tuple[int, str] | None:
        due_ms = self.next_ms()
        if due_ms is None or due_ms > now_ms:
            return None
        _, partition, key = _ENTRY.unpack(heappop(self._entries))
        return partition, key.hex()

    def fire_all(self) -> None:
        """Make every entry due, so that each job is looked at again."""
        self._entries = sorted(bytes(8) + entry[8:] for entry in self._entries)

    def drop(self, partitions: Collection[int]) -> None:
        self._entries = [entry for entry in self._entries if _ENTRY.unpack(entry)[1] not in partitions]
        heapify(self._entries)
