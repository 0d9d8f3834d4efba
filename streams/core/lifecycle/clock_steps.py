"""Waits that began while a clock was ahead. Left alone, each would last as much longer as the clock was wrong."""

from msgspec.structs import replace

from streams.core.lifecycle.moves import Step, StepContext
from streams.core.row import Row, Try

SKEW_MS = 1000  # clocks that differ by less are left to differ


def beyond_skew(ahead_ms: int) -> int:
    return ahead_ms if ahead_ms > SKEW_MS else 0


def wait_ahead_ms(row: Row, at: StepContext) -> int:
    """How far in the future the row's wait began, or 0."""
    if failure := _failure_that_began_the_wait(row):
        return beyond_skew(failure["at"] - at.now_ms)
    return beyond_skew(row.started_ms - at.age_clock_ms)


def restart_wait(row: Row, at: StepContext) -> Step:
    """The wait begins now and keeps its length. It really began in the past, so the job cannot be early."""
    if row.state != "waiting" or not (ahead_ms := wait_ahead_ms(row, at)):
        return Step(row)
    history = row.history
    if failure := _failure_that_began_the_wait(row):
        row, history = in_the_past(row, at), (*history[:-1], failure | {"at": at.now_ms})
    else:
        row = replace(row, started_ms=at.age_clock_ms)
    return Step(replace(row, due_ms=row.due_ms - ahead_ms, history=history))


def in_the_past(row: Row, at: StepContext) -> Row:
    """The row with its round's start and the last round's end moved to before a failure that happens now."""
    if row.started_ms <= at.age_clock_ms and row.ended_ms < at.now_ms:
        return row
    return replace(row, started_ms=min(row.started_ms, at.age_clock_ms), ended_ms=min(row.ended_ms, at.now_ms - 1))


def _failure_that_began_the_wait(row: Row) -> Try | None:
    return row.history[-1] if row.history and row.ended_ms < row.history[-1]["at"] < row.due_ms else None
