"""Sharing one of the classifier's transactions out between its partitions."""

from collections import deque
from collections.abc import Iterable, Sequence

from streams.kafka.transactions import Record


def size_of(records: Iterable[Record]) -> int:
    return sum([len(record[1] or b"") for record in records])


def counts_that_fit(queues: Sequence[Iterable[int]], limit: int) -> list[int]:
    """How many sizes to take from the front of each queue, a size from each in turn, to stay within `limit`.

    The very first is taken whatever its size, or it would never be.
    """
    counts, total = [0] * len(queues), 0
    turns = deque(enumerate(map(iter, queues)))
    while turns:
        number, sizes = turn = turns.popleft()
        size = next(sizes, None)
        if size is not None and (total == 0 or total + size <= limit):
            counts[number] += 1
            total += size
            turns.append(turn)
    return counts
