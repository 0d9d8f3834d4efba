"""Times, durations, counts and money, as every command and page writes them. Times are UTC."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime.fromtimestamp(0, UTC)


def when(ms: int | None) -> str:
    return "" if ms is None else f"{_EPOCH + timedelta(milliseconds=ms):%Y-%m-%d %H:%M:%S}"


def duration(ms: float) -> str:
    seconds = max(0, ms) / 1000
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def priced(characters: int, cost: float | None) -> str:
    """A price is in the currency of `price_per_million_chars`, which the configuration does not name."""
    if cost is None:
        return counted(characters, "character")
    return f"{counted(characters, 'character')}, costing {cost:,.{2 if cost >= 1 else 4}f}"
