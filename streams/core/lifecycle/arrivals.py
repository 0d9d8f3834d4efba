"""A failure event reaches the table: a new job, a new round, a duplicate, or the end of a resolved job."""

from msgspec.structs import replace

from streams.core import events
from streams.core.job import ROUND_HEADER, Job, Retry, Verdict, with_provider
from streams.core.lifecycle.clock_steps import beyond_skew
from streams.core.lifecycle.moves import Step, StepContext, die, named_by, new_round, unpaid
from streams.core.row import OPEN, Row

# Dead letters that only an operator reopens.
STICKY = frozenset({"review", "quarantined", "withdrawn"})


def retry(row: Row | None, record: Retry, at: StepContext, stored: Job | None = None) -> Step:
    """`stored` is needed only of a dead job, which an operator may have corrected."""
    job = record.job
    if job is None:
        due = row is not None and row.state == "waiting" and row.due_ms <= at.now_ms
        return Step(replace(row, state="queued") if row and due else row)
    if row and record.is_copy:
        return Step(row)
    if row and row.copied_records and (name := _name_of(record, job)) in row.copied_records:
        return Step(replace(row, copied_records=tuple(each for each in row.copied_records if each != name)))
    if row and not _reopens(row, stored, job, record.classified_ms):
        return _duplicate(row, job, at)
    job = with_corrections(job, stored, at)
    due_ms = record.due_ms - beyond_skew(record.classified_ms - at.now_ms)
    fresh = new_round(row, job, record.tier, due_ms, at)
    if record.is_copy:
        fresh = replace(fresh, copied_records=(*fresh.copied_records, _name_of(record, job)))
    if row is None:
        return Step(fresh, (), job)
    reopened = events.audit("reopened", str(fresh.round), job, fresh, at.now_ms)
    reopened.due_at = fresh.due_ms
    return Step(fresh, [reopened], job)


def verdict(row: Row | None, stored: Job | None, record: Verdict, at: StepContext) -> Step:
    job = record.job
    if row and stored and record.is_resolved:
        return _resolved(row, stored, record, at)
    if row and stored and row.state in OPEN and record.reason == "review" and not _overruled(row, job):
        # The round ends here, so the dead letter stands for the event that began it; this one is its duplicate.
        row, letter = _die(replace(row, origins=named_by(row.origins, job)), stored, record, at)
        return Step(row, [letter, *_duplicate(row, job, at).events])
    if row and (row.reason == record.reason or not _reopens(row, stored, job, record.classified_ms)):
        return _duplicate(row, job, at)
    job = with_corrections(job, stored, at)
    if row and job is not record.job and record.reason not in ("review", "discard"):
        return _duplicate(row, record.job, at)  # the objection is to the event as it was before the correction
    row = new_round(row, job, 0, 0, at)
    if record.reason == "discard":
        row, ending = discard(row, job, record.message, at)
        return Step(row, [ending], job)
    row, letter = _die(row, job, record, at)
    return Step(row, [letter], job)


def with_corrections(reported: Job, stored: Job | None, at: StepContext) -> Job:
    """A new event's job, with what operators have changed in the stored one. The same object if that is nothing.

    The text and the languages are part of the job's key, so only a correction makes them differ.
    """
    job = reported
    if stored is None:
        return job
    if stored.reported_text is not None:
        job = replace(job, text=stored.text, reported_text=stored.reported_text, idempotency_key="")
    if (stored.language_from, stored.language_to) != (job.language_from, job.language_to):
        job = replace(job, language_from=stored.language_from, language_to=stored.language_to, locale=stored.locale)
        job = replace(job, idempotency_key="")
    if stored.moved_from == job.provider and stored.provider in at.policy.providers:
        job = with_provider(job, stored.provider)
    if job is not reported and job.document and stored.document:
        # The remote job that the event names is in the old language, or with the old provider.
        job = replace(job, document=replace(stored.document, uri=job.document.uri))
    return job


def discard(row: Row, job: Job, why: str, at: StepContext) -> tuple[Row, events.AuditEvent]:
    """The row keeps a call that is in flight, so that the audit gets its cost."""
    row = replace(unpaid(row), state="discarded", note=why, ended_ms=at.now_ms)
    return row, events.audit("discarded", str(row.round), job, row, at.now_ms, detail=why)


def _resolved(row: Row, stored: Job, record: Verdict, at: StepContext) -> Step:
    # An event that came after a success changed nothing. Nor may its replay, once a rollback has taken that back.
    is_replay = row.key_epoch and named_by(row.origins, record.job) is row.origins
    if row.state in ("succeeded", "discarded") or is_replay:
        return _duplicate(row, record.job, at)
    row, ending = discard(row, stored, record.message, at)
    duplicate = _duplicate(row, record.job, at)
    return Step(duplicate.row, [ending, *duplicate.events])


def _name_of(record: Retry, job: Job) -> str:
    """Tells a tier's record, which has been copied and so is no duplicate, from a replay of the same event."""
    return f"{job.origin['partition']} {job.origin['offset']} {record.classified_ms}"


def _reopens(row: Row, stored: Job | None, job: Job, classified_ms: int) -> bool:
    may = row.state == "dead" and row.reason not in STICKY and not row.purged and classified_ms > row.ended_ms
    return may and not _is_past_its_round(row, stored, job)


def _is_past_its_round(row: Row, stored: Job | None, job: Job) -> bool:
    """Whether the job has died since an import made its plan.

    Never for an event that someone sends again on purpose: a replay, or a dead letter's `original` with its headers.
    """
    is_sent_again = named_by(row.origins, job) is row.origins or (stored and stored.import_id == job.import_id)
    if job.original is None or not job.import_id or is_sent_again:
        return False
    last = next((header["value"] for header in job.original["headers"] if header["key"] == ROUND_HEADER), None)
    return last is not None and last.isdigit() and len(last) < 10 and int(last) <= row.round


def _overruled(row: Row, job: Job) -> bool:
    """Whether this is the replay of an event that an operator has seen and redriven."""
    return row.reopened and named_by(row.origins, job) is row.origins


def _die(row: Row, job: Job, record: Verdict, at: StepContext) -> tuple[Row, events.Event]:
    assert record.reason != "discard"
    return die(row, job, record.reason, at, record.message, failure_class=record.failure_class, code=record.code)


def _duplicate(row: Row, job: Job, at: StepContext) -> Step:
    origins = named_by(row.origins, job)
    if origins is not row.origins:
        row = replace(row, origins=origins)
    return Step(row, [events.audit("duplicate", "", job, row, at.now_ms)])
