"""The job lifecycle, as one pure function."""

from msgspec.structs import replace

from streams.core.calls import Failure
from streams.core.job import Command, Job, Retry, Verdict, without_payload
from streams.core.lifecycle import arrivals, calling, clock_steps, commands, expiry, failures, provider_change
from streams.core.lifecycle.inputs import (
    Answered,
    AttemptGivenBack,
    CallRecorded,
    ClockSetBack,
    Copied,
    Failed,
    Input,
    Interrupted,
    Oversize,
    Released,
    RemoteJobChanged,
    Reused,
    RiskChanged,
    SegmentsPaid,
    Sweep,
    Unsendable,
)
from streams.core.lifecycle.moves import Step, StepContext
from streams.core.row import Row

_TOO_LARGE = Failure(
    "permanent",
    "record_too_large",
    "The translation does not fit the pipeline's topics.",
    billed=True,
    reason="too_large",
)


def step(row: Row | None, job: Job | None, input_: Input, at: StepContext) -> Step:
    """What `input_` does to a job, given its row and payload. A row that is returned as it came is not written."""
    result = _step(row, job, input_, at)
    if row and job and row.moves_to:
        return provider_change.after_call(row, job, result, at)
    return result


def _step(row: Row | None, job: Job | None, input_: Input, at: StepContext) -> Step:
    match input_:  # what every job goes through comes first
        case CallRecorded() if row and job:
            return calling.recorded(row, job, input_, at)
        case Answered() if row and job and input_.call == row.call:
            return calling.answered(row, job, input_, at)
        case Retry():
            return arrivals.retry(row, input_, at, job)
        case Verdict():
            return arrivals.verdict(row, job, input_, at)
        case Command():
            return commands.apply(row, job, input_, at)
        case Oversize(cause=Command() as command):
            return commands.refuse(row, job, command, "The result would not fit a topic.", at)
        case Oversize(cause=Retry(job=Job() as large) | Verdict(job=Job() as large) as record):
            message = "The event no longer fits the changelog."
            small = Verdict(without_payload(large), "too_large", "permanent", None, message, record.classified_ms)
            return arrivals.verdict(row, job, small, at)
    if row is None or job is None:
        return Step(row)
    match input_:
        case Failed() if input_.call == row.call:
            return failures.failed(row, job, input_, at)
        case Released() if input_.call == row.call:
            return calling.released(row)
        case RiskChanged() if input_.call == row.call:
            return Step(replace(row, call_characters=input_.characters))
        case SegmentsPaid() if input_.call == row.call and input_.number in (None, row.parts):
            return calling.segments_paid(row, job, input_, at)
        case RemoteJobChanged() if input_.call == row.call:
            return Step(replace(row, remote=input_.remote))
        case Oversize(cause=Answered() | SegmentsPaid() | Failed() as answer) if answer.call == row.call:
            part = answer.part if input_.part_fits else None
            call = Failed(call=answer.call, elapsed_s=0, characters=answer.characters, failure=_TOO_LARGE, part=part)
            return failures.failed(row, job, call, at)
        case Unsendable() if input_.declined_by and calling.is_due(row, at.now_ms):
            return Step(failures.declined(row, input_.declined_by))
        case Unsendable(failure=failure) if calling.is_due(row, at.now_ms):
            reason = failure.reason or ("review" if failure.failure_class == "review" else "permanent")
            row, letter = failures.die_of(row, job, reason, failure, at)
            return Step(row, [letter])
        case Copied() if calling.is_due(row, at.now_ms):
            return calling.copied(row, job, input_, at)
        case Reused() if calling.is_due(row, at.now_ms):
            return calling.reused(row, job, input_, at)
        case Oversize(cause=Copied() | Reused()):
            return step(row, job, Unsendable(_TOO_LARGE), at)
        case Interrupted() if input_.call == row.call:
            return calling.interrupted(row, job, at)
        case AttemptGivenBack():
            return failures.give_back_attempt(row, job, input_, at)
        case ClockSetBack():
            return clock_steps.restart_wait(row, at)
        case Sweep() if expiry.is_too_old(row, at):
            return expiry.expire(row, job, at)
        case Sweep() if expiry.can_forget(row, input_.log_start, at):
            return Step(None, erases_memory=True)
    return Step(row)  # the input is out of date: the row is no longer in that call or state
