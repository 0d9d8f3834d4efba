"""A provider's state, which each partition keeps for itself, carried to another count of partitions. Pure."""

from collections.abc import Sequence

from msgspec.structs import replace

from streams.core.row import OPEN, ProviderState, Row


def merged(states: Sequence[ProviderState], now_ms: int) -> ProviderState:
    """One state for all partitions: paused or held if any was, with the day's spending and an age clock at `now_ms`."""
    day = max(state.day for state in states)
    return replace(
        next((state for state in states if state.paused), states[0]),
        stopped_ms=0,
        stopped_since_ms=now_ms if any(state.stopped_since_ms for state in states) else 0,
        held=max(state.held for state in states),
        day=day,
        characters=sum(state.characters for state in states if state.day == day),
    )


def on_merged_clock(row: Row, state: ProviderState | None, now_ms: int) -> Row:
    """The row on the merged age clock, exactly as old as it was on the clock of its partition."""
    if state is None or row.state not in OPEN:
        return row
    return replace(row, started_ms=row.started_ms + now_ms - state.age_clock_ms(now_ms))


def split_among(state: ProviderState, partitions: int) -> list[ProviderState]:
    each, rest = divmod(state.characters, partitions)
    return [replace(state, characters=each + (number < rest)) for number in range(partitions)]
