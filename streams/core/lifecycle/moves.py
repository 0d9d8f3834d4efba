"""The result of a step, and the moves that several transitions share."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from streams.core import events
from streams.core.events import DeadLetterEvent, Event
from streams.core.job import Job, Reason, Retry
from streams.core.policy import Policy
from streams.core.row import Part, RemoteJob, Row, lane_of


class StepContext(Struct, frozen=True, gc=False):
    """All that a step knows of the world."""

    policy: Policy
    now_ms: int
    age_clock_ms: int  # of the job's provider
    jitter: float


class Step(Struct, frozen=True, gc=False):
    """What to write, all in one transaction. No row means that the job is forgotten, or was never known."""

    row: Row | None
    events: Sequence[Event] = ()
    job: Job | None = None  # a new payload
    part: Part | None = None  # stored as number `row.parts - 1`; those past `row.parts` are dropped
    retry: Retry | None = None
    erases_memory: bool = False  # all the entries that the job has there


def new_round(row: Row | None, job: Job, tier: int, due_ms: int, at: StepContext) -> Row:
    """A fresh count of attempts and age. What was paid for, and the keys that it was paid under, carry over."""
    fresh = Row(
        state="queued" if due_ms <= at.now_ms else "waiting",
        round=row.round + 1 if row else 1,
        lane=lane_of(job),
        priority=job.priority,
        tier=tier,
        due_ms=due_ms,
        started_ms=at.age_clock_ms,
        ended_ms=row.ended_ms if row else 0,
        call="",
        origins=named_by(row.origins if row else {}, job),
        remote=reported_remote_job(job),
    )
    if row is None:
        return fresh
    kept = ("history", "parts", "characters", "cost", "copied_records", "key_epoch", "labels", "reopened")
    fresh = replace(fresh, **{name: getattr(row, name) for name in kept})
    if row.remote:  # only the provider that has it knows it
        return replace(fresh, remote=row.remote, sent_to="" if row.called == job.provider else row.called)
    return fresh


def reported_remote_job(job: Job) -> RemoteJob | None:
    """The one that the producer had started when its call failed."""
    if job.document is None or not job.document.remote_job_id:
        return None
    return RemoteJob(phase="uploaded", job_id=job.document.remote_job_id, job_key=job.document.remote_job_key or "")


def cost_with(row: Row, characters: int, at: StepContext) -> float | None:
    """The job's cost once its latest call has billed so many characters. None if nothing of it has a price."""
    # A row of version 1 has characters and no cost.
    before = at.policy.provider(row.lane.provider).cost(row.characters) if row.cost is None else row.cost
    more = at.policy.provider(row.called).cost(characters)
    return before + (more or 0) if before else more


def billed(row: Row, characters: int, at: StepContext) -> Row:
    if not characters:
        return row
    return replace(row, characters=row.characters + characters, cost=cost_with(row, characters, at) or 0.0)


def named_by(origins: dict[str, int], job: Job) -> dict[str, int]:
    partition, offset = str(job.origin["partition"]), job.origin["offset"]
    return origins if origins.get(partition, -1) >= offset else {**origins, partition: offset}


def unpaid(row: Row) -> Row:
    """The row without the results that it has stored."""
    return replace(row, parts=0, remote=None)


def die(
    row: Row,
    job: Job,
    reason: Reason,
    at: StepContext,
    message: str,
    *,
    failure_class: str | None = None,
    code: str | None = None,
    advice: str | None = None,
    answer: str | None = None,
    answer_is_whole: bool = False,
    withdrawn_event_id: str | None = None,
) -> tuple[Row, DeadLetterEvent]:
    row = replace(row, state="dead", reason=reason, ended_ms=at.now_ms)
    return row, DeadLetterEvent(
        **events.about(job, f"dlq {row.round}", row, at.now_ms),
        **events.request(job),
        reason=reason,
        failure_class=failure_class,
        error_code=code,
        error_message=events.printable(message)[: events.MAX_MESSAGE_CHARS],
        advice=advice or events.ADVICE[reason],
        attempts=row.attempts,
        history=row.history,
        original=job.original,
        original_sha256=job.original_sha256 or None,
        document_uri=job.document.uri if job.document else None,
        answer=answer and events.printable(answer),
        withdrawn_event_id=withdrawn_event_id,
        answer_is_whole=answer_is_whole if answer else None,
    )


def succeed(row: Row, at: StepContext) -> Row:
    """All that stays of a finished job is what recognises it, and what a rollback needs."""
    return Row(
        state="succeeded",
        round=row.round,
        lane=row.lane,
        priority=0,
        tier=0,
        due_ms=0,
        started_ms=0,
        ended_ms=at.now_ms,
        call="",
        origins=row.origins,
        sent_to=row.sent_to,
        copied_records=row.copied_records,
        key_epoch=row.key_epoch,
        labels=row.labels,
    )
