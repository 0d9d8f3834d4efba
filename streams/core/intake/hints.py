"""The optional numbers of a failure event. A malformed one is ignored and named: it never costs the job."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec import Struct

from streams.core.intake.options import unknown_options
from streams.core.retry_after import parse_retry_after

MAX_PRIORITY = 1_000_000
_MILLISECONDS_FROM = 10**11  # as seconds this is the year 5138, as milliseconds 1973
_YEAR_9999_MS = 253_402_214_400_000

T = TypeVar("T")


class Hints(Struct, frozen=True, gc=False):
    retry_count: int
    retry_after_s: float | None
    priority: int
    failed_ms: int | None
    ignored: list[str]


def _integer(value: Any) -> int:
    if isinstance(value, bool) or int(value) != float(value):
        raise ValueError
    return max(-MAX_PRIORITY, min(int(value), MAX_PRIORITY))


def _count(value: Any) -> int | None:
    count = _integer(value)
    return count if count >= 0 else None


def _epoch_ms(value: Any) -> int | None:
    if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
        value = datetime.fromisoformat(value.upper())
    if isinstance(value, datetime):
        ms = round((value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp() * 1000)
    else:
        ms = round(float(value) * (1 if float(value) >= _MILLISECONDS_FROM else 1000))
    return ms if 0 <= ms < _YEAR_9999_MS and not isinstance(value, bool) else None


def record_time_ms(timestamp_ms: int | None) -> int | None:
    """A producer sets a record's timestamp, and may set none, or one that is no date."""
    return timestamp_ms if timestamp_ms is not None and 0 < timestamp_ms < _YEAR_9999_MS else None


def _read(event: Mapping[str, Any], name: str, parse: Callable[[Any], T | None], ignored: list[str]) -> T | None:
    if (value := event.get(name)) is None:
        return None
    try:
        parsed = parse(value)
    except (ValueError, TypeError, OverflowError):
        parsed = None
    if parsed is None:
        ignored.append(name)
    return parsed


def hints_of(event: Mapping[str, Any], now_ms: int) -> Hints:
    ignored = unknown_options(event)
    return Hints(
        _read(event, "retry_count", _count, ignored) or 0,
        _read(event, "retry_after", lambda value: parse_retry_after(value, now_ms / 1000), ignored),
        _read(event, "priority", _integer, ignored) or 0,
        _read(event, "failed_at", _epoch_ms, ignored),
        ignored,
    )
