"""What time alone does to a job."""

from collections.abc import Mapping

from streams.core.job import Job
from streams.core.lifecycle.moves import Step, StepContext, die
from streams.core.row import AWAITS_CALL, Row


def is_too_old(row: Row, at: StepContext) -> bool:
    return row.state in AWAITS_CALL and at.age_clock_ms - row.started_ms >= at.policy.max_age_ms


def can_forget(row: Row, log_start: Mapping[str, int], at: StepContext) -> bool:
    """Retention is only a lower bound, so the window alone proves nothing: no replay may be able to name the job."""
    return (
        row.state in ("succeeded", "discarded")
        and not (row.call or row.copied_records)
        and at.now_ms - row.ended_ms >= at.policy.dedupe_window_ms
        and all(log_start.get(partition, 0) > offset for partition, offset in row.origins.items())
    )


def expire(row: Row, job: Job, at: StepContext) -> Step:
    last, message = row.history[-1] if row.history else None, "The job was not finished within max_age."
    failure_class, code = (last["failure_class"], last["error_code"]) if last else (None, None)
    row, letter = die(row, job, "expired", at, message, failure_class=failure_class, code=code)
    return Step(row, [letter])
