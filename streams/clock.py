"""The wall clock, in the unit that records use."""

import time

_latest_ms = 0


def now_ms() -> int:
    """Stands still rather than go back when the system's clock is set: a job that was due stays due."""
    global _latest_ms
    if (ms := time.time_ns() // 1_000_000) > _latest_ms:
        _latest_ms = ms
    return _latest_ms
