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


def money(value: float) -> str:
    """In the currency of `price_per_million_chars`, which the configuration does not name."""
    return f"{value:,.{4 if 0 < value < 1 else 2}f}"


def priced(characters: int, cost: float | None, documents: int = 0) -> str:
    """`documents` counts those whose characters are not known yet."""
    text = counted(characters, "character") + ("" if cost is None else f", costing {money(cost)}")
    return text + (f", plus {counted(documents, 'document')} whose length is not known yet" if documents else "")


def worth(characters: int, cost: float | None) -> str:
    """Of characters that were not billed."""
    return counted(characters, "character") + ("" if cost is None else f", worth {money(cost)}")
