"""How much goes into one of the classifier's transactions, so that a slow link to Kafka carries it in time."""

from collections import deque
from collections.abc import Iterable, Sequence

FIRST_LIMIT_BYTES = 1 << 20
MAX_LIMIT_BYTES = 4 << 20


class ByteLimit:
    """Falls after a transaction that did not commit, and rises after one that committed with time to spare."""

    def __init__(self, transaction_timeout_s: float) -> None:
        self.bytes = FIRST_LIMIT_BYTES
        self._quick_s = transaction_timeout_s / 4  # twice as much would still take only half of the timeout

    def committed(self, size: int, took_s: float) -> None:
        if took_s < self._quick_s:
            self.bytes = min(MAX_LIMIT_BYTES, max(self.bytes, 2 * size))

    def failed(self, size: int) -> None:
        if size:  # one that held only offsets says nothing about the link
            self.bytes = min(self.bytes, size // 4)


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
