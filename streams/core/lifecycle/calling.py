"""A call is recorded, taken back, cut off or answered."""

from msgspec.structs import replace

from streams.core import events
from streams.core.events import AuditEvent, SuccessEvent
from streams.core.job import Job
from streams.core.lifecycle.expiry import expire, is_too_old
from streams.core.lifecycle.inputs import Answered, CallRecorded, Copied, Failed, Reused, SegmentsPaid
from streams.core.lifecycle.moves import Step, StepContext, billed, cost_with, die, succeed
from streams.core.row import Row


def is_due(row: Row, now_ms: int) -> bool:
    return row.state == "queued" or (row.state == "waiting" and row.due_ms <= now_ms)


def recorded(row: Row, job: Job, call: CallRecorded, at: StepContext) -> Step:
    if not is_due(row, at.now_ms):
        return Step(row)
    if is_too_old(row, at):
        return expire(row, job, at)
    sent_to = "" if call.sent_to == row.lane.provider else call.sent_to
    return Step(replace(row, state="calling", call=call.call, call_characters=call.characters, sent_to=sent_to))


def copied(row: Row, job: Job, copy: Copied, at: StepContext) -> Step:
    after = succeed(replace(row, sent_to=""), at)
    success = SuccessEvent(
        **events.about(job, events.success_name(after), after, at.now_ms),
        **events.request(job),
        translated_text=copy.text,
        attempts=row.attempts,
        repairs=copy.repairs,
        left_out=copy.left_out,
        reported_text=job.reported_text,
        copied=copy.reason,
        characters=row.characters,
        cost=cost_with(row, 0, at),
    )
    return Step(after, [success])


def reused(row: Row, job: Job, hit: Reused, at: StepContext) -> Step:
    after = succeed(replace(row, sent_to="" if hit.provider == row.lane.provider else hit.provider), at)
    success = SuccessEvent(
        **events.about(job, events.success_name(after), after, at.now_ms),
        **events.request(job, hit.detected),
        translated_text=hit.text,
        attempts=row.attempts + bool(row.parts),
        repairs=hit.repairs,
        left_out=hit.left_out,
        reported_text=job.reported_text,
        characters=row.characters,
        cost=cost_with(row, 0, at),
        reused=hit.characters,
    )
    return Step(after, [_by_provider(success, after, job)])


def _by_provider(success: SuccessEvent, row: Row, job: Job) -> SuccessEvent:
    if row.called != job.provider:
        success.provider, success.fallback_from = row.called, job.provider
    return success


def released(row: Row) -> Step:
    return Step(replace(row, call="", call_characters=None, state="queued" if row.state == "calling" else row.state))


def interrupted(row: Row, job: Job, at: StepContext) -> Step:
    after, letters = replace(row, call="", call_characters=None), []
    if row.state == "calling":
        spent = row.interruptions >= at.policy.max_interruptions
        after = replace(after, state="queued", interruptions=row.interruptions + 1, attempts=row.attempts + spent)
        if spent:
            after = replace(after, max_batch=1)
        if after.attempts >= at.policy.max_attempts:
            message = f"A worker stopped during this job's call {after.interruptions} times; each may have been billed."
            after, letter = die(
                after, job, "attempts_exhausted", at, message, failure_class="transient", code="interrupted"
            )
            letters = [letter]
    audit = interruption_audit(row, after, job, at)
    audit.spent = after.attempts > row.attempts
    return Step(after, [audit, *letters])


def interruption_audit(before: Row, after: Row, job: Job, at: StepContext) -> AuditEvent:
    """The row gives up its call, and no later answer will be audited. So all that it can cost is audited now."""
    characters = len(job.text) if before.call_characters is None else before.call_characters
    audit = events.audit("interrupted", before.call, job, after, at.now_ms)
    audit.attempt, audit.spent, audit.possibly_billed = before.attempts + 1, False, True
    audit.provider, audit.characters = before.called, characters
    audit.cost = at.policy.provider(before.called).cost(characters)
    return audit


def answered(row: Row, job: Job, answer: Answered, at: StepContext) -> Step:
    if row.state == "calling" and (answer.text is not None or answer.artifact):
        after, artifact = succeed(row, at), answer.artifact
        success = SuccessEvent(
            **events.about(job, events.success_name(after), after, at.now_ms),
            **events.request(job, answer.detected),
            translated_text=answer.text,
            artifact={"uri": artifact.uri, "sha256": artifact.sha256} if artifact else None,
            attempts=row.attempts + 1,
            left_out=answer.left_out,
            repairs=answer.repairs,
            copied=answer.copied,
            reported_text=job.reported_text,
            characters=row.characters + answer.characters,
            cost=cost_with(row, answer.characters, at),
            reused=answer.reused,
        )
        return Step(
            after, [_by_provider(success, row, job), attempt_audit(row, after, job, answer, answer.characters, at)]
        )

    # More calls are needed, or a verdict ended the round meanwhile. Either way the result is paid for, so it is kept.
    after = replace(
        billed(row, answer.characters, at),
        state="queued" if row.state == "calling" else row.state,
        call="",
        call_characters=None,
        timeouts=0,
        deferrals=0,
        parts=row.parts + bool(answer.part),
    )
    return Step(after, [attempt_audit(row, after, job, answer, answer.characters, at)], part=answer.part)


def segments_paid(row: Row, job: Job, progress: SegmentsPaid, at: StepContext) -> Step:
    after = replace(
        billed(row, progress.characters, at), parts=row.parts + 1, timeouts=0, call_characters=progress.at_risk
    )
    answer = Answered(call=f"{progress.call} {row.parts}", elapsed_s=0, characters=progress.characters)
    audit = attempt_audit(row, after, job, answer, progress.characters, at)
    audit.detail = " ".join(filter(None, ["Segments of the document.", audit.detail]))
    return Step(after, [audit], part=progress.part)


def attempt_audit(
    before: Row, after: Row, job: Job, call: Answered | Failed, characters: int, at: StepContext
) -> AuditEvent:
    provider, audit = at.policy.provider(before.called), events.audit("attempt", call.call, job, after, at.now_ms)
    audit.attempt, audit.spent = before.attempts + 1, after.attempts > before.attempts
    audit.characters, audit.cost, audit.elapsed_s = characters, provider.cost(characters), call.elapsed_s
    audit.provider, chosen = (
        before.called,
        call.chosen or at.policy.options_for(before.called, before.lane, job),
    )
    audit.model, audit.parameters, audit.detail = chosen.model, chosen.parameters, chosen.note
    return audit
