"""How much goes into one transaction, so that a slow link to Kafka carries it in time."""

FIRST_LIMIT_BYTES = 1 << 20
MAX_LIMIT_BYTES = 4 << 20


class ByteLimit:
    """Falls after a transaction that did not commit, and rises after one that committed with time to spare."""

    def __init__(self, transaction_timeout_s: float) -> None:
        self.bytes = FIRST_LIMIT_BYTES
        self.quick_s = transaction_timeout_s / 4  # twice as much would still take only half of the timeout

    def committed(self, size: int, took_s: float) -> None:
        if took_s < self.quick_s:
            self.bytes = min(MAX_LIMIT_BYTES, max(self.bytes, 2 * size))

    def failed(self, size: int) -> None:
        if size:  # one that held only offsets says nothing about the link
            self.bytes = min(self.bytes, size // 4)
