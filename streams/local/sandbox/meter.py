"""What the sandbox was asked, what it charged and how busy it was."""

from collections import deque

from msgspec import Struct, structs

LOG_LIMIT = 200_000


class Call(Struct, kw_only=True):
    """One item of one request. Times are seconds since the epoch."""

    request: int
    key: str
    text: str
    source: str | None
    target: str
    format: str
    idempotency_key: str | None
    arrived_at: float
    finished_at: float | None = None
    status: int | None = None  # stays None if the answer never began
    billed: int = 0  # characters
    fault: str | None = None


class Reading(Struct, kw_only=True):
    requests: int = 0
    items: int = 0
    billed_items: int = 0
    billed_characters: int = 0
    billed_again: int = 0  # charges under a key that had been charged before
    in_flight: int = 0
    peak_in_flight: int = 0
    busy_s: float = 0  # requests in flight, integrated over time
    span_s: float = 0  # from the first arrival to the last answer, or to now while one is awaited


class Meter:
    """`now` is monotonic. Totals cover every call; the log keeps the latest `LOG_LIMIT`."""

    def __init__(self) -> None:
        self.calls: deque[Call] = deque(maxlen=LOG_LIMIT)
        self._total = Reading()
        self._billed_keys: set[str] = set()
        self._first_at = self._changed_at = 0.0

    def begin(self, items: int, now: float) -> int:
        """Count a request in, and return its number."""
        total = self._total
        if not total.requests:
            self._first_at = now
        self._advance(now)
        total.requests += 1
        total.items += items
        total.in_flight += 1
        total.peak_in_flight = max(total.peak_in_flight, total.in_flight)
        return total.requests

    def end(self, now: float) -> None:
        self._advance(now)
        self._total.in_flight -= 1

    def bill(self, key: str, characters: int) -> None:
        self._total.billed_items += 1
        self._total.billed_characters += characters
        self._total.billed_again += key in self._billed_keys
        self._billed_keys.add(key)

    def read(self, now: float) -> Reading:
        if self._total.in_flight:
            self._advance(now)
        return structs.replace(self._total)

    def _advance(self, now: float) -> None:
        self._total.busy_s += self._total.in_flight * (now - self._changed_at)
        self._total.span_s = now - self._first_at
        self._changed_at = now
