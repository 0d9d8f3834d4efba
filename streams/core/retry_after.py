"""A provider's hint about when to come back."""

import calendar
import math
import re
from email.utils import parsedate_tz

_SECONDS = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?")
_LONGEST = 64


def parse_retry_after(value: object, now_s: float) -> float | None:
    """Seconds from `now_s` (epoch), never negative, given seconds or an HTTP date. None if it is malformed."""
    if isinstance(value, str) and len(value) <= _LONGEST:
        text = value.strip()
        if not _SECONDS.fullmatch(text):
            return _until(text, now_s)
        value = float(text)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    try:
        return max(0.0, float(value)) if math.isfinite(value) else None
    except OverflowError:
        return None


def _until(date: str, now_s: float) -> float | None:
    try:
        parts = parsedate_tz(date)
        if parts is None:
            return None
        year, month, day, hour, minute, second = parts[:6]
        if not (1 <= day <= calendar.monthrange(year, month)[1] and hour < 24 and minute < 60 and second <= 60):
            return None
        # An HTTP date is in GMT even where its format names no zone.
        return max(0.0, calendar.timegm(parts[:6]) - (parts[9] or 0) - now_s)
    except (ValueError, OverflowError, IndexError):
        return None
