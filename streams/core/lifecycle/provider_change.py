"""An operator gives a job to another provider. A job in a call goes once that call has ended."""

from msgspec.structs import replace

from streams.core.events import AuditEvent
from streams.core.job import Job, with_provider
from streams.core.lifecycle.moves import Step, StepContext, cost_with
from streams.core.row import AWAITS_CALL, Row, lane_of


def next_provider(row: Row, job: Job) -> str:
    """The provider of the job's next call."""
    return row.moves_to or job.provider


def document_holder(row: Row, job: Job) -> str | None:
    """The provider that has the job's document, or may have: its own, or a fallback."""
    if row.remote:
        return row.called
    return job.provider if job.document and job.document.remote_job_id else None


def without_remote_job(row: Row, job: Job) -> tuple[Row, Job]:
    document = job.document and replace(job.document, remote_job_id=None, remote_job_key=None)
    return replace(row, remote=None), replace(job, document=document)


def move(row: Row, job: Job, provider: str, at: StepContext) -> Step:
    """`at` has the new provider's age clock, on which the job's age starts again."""
    row = replace(row, started_ms=at.age_clock_ms)
    if row.state == "calling":
        return Step(replace(row, moves_to=provider))
    row, job = _moved(row, job, provider, at)
    return Step(row, job=job)


def after_call(before: Row, job: Job, result: Step, at: StepContext) -> Step:
    """Adds the move that `before` holds back to the step that ends its call, unless that step ends the job."""
    row = result.row
    if row is None or row.state == "calling":
        return result
    if row.state not in AWAITS_CALL:
        return replace(result, row=replace(row, moves_to=""))
    row = replace(row, moves_to="", started_ms=before.started_ms)
    if before.moves_to == job.provider:  # it was moved back meanwhile
        return replace(result, row=row)
    for event in result.events:
        if isinstance(event, AuditEvent):
            event.state, event.tier, event.due_at = "queued", None, None
    row, job = _moved(row, job, before.moves_to, at)
    return replace(result, row=row, job=job, retry=None)


def _moved(row: Row, job: Job, provider: str, at: StepContext) -> tuple[Row, Job]:
    """Paid segments and spent attempts are kept. The wait, and the sizes that the old provider refused, are not."""
    if document_holder(row, job) != provider:
        row, job = without_remote_job(row, job)
    job = with_provider(job, provider)
    return replace(
        row,
        state="queued",
        lane=lane_of(job),
        sent_to="",
        cost=(cost_with(row, 0, at) or 0.0) if row.characters else None,
        due_ms=min(row.due_ms, at.now_ms),
        tier=0,
        deferrals=0,
        timeouts=0,
        max_batch=row.max_batch if row.attempts else 0,
        max_text=0,
        truncated=False,
        declined_by=(),
    ), job
