"""What a failed call does to its job: the table of failure classes, from the worker's side."""

from msgspec import Struct
from msgspec.structs import replace

from streams.core import events
from streams.core.calls import REFUSALS, Failure, Timeout
from streams.core.job import Job, Reason, Retry
from streams.core.lifecycle.calling import attempt_audit
from streams.core.lifecycle.clock_steps import in_the_past
from streams.core.lifecycle.inputs import AttemptGivenBack, Failed
from streams.core.lifecycle.moves import Step, StepContext, billed, die
from streams.core.policy import Policy
from streams.core.row import OPEN, Row, Try

MAX_HISTORY = 10
QUARANTINE_AFTER = 3

_SMALLEST_SPLIT = 32  # in the provider's unit: below this, size is not what it objects to
_LONG_TEXT = 1000  # from here on, size may be why a call times out
_DEFERRALS_PER_TIER = 3
_MOST_ASKED_AGAIN = 20  # segments of one job in a round


class _Next(Struct, frozen=True):
    row: Row
    reason: Reason | None = None  # set if the job is dead
    tier: int | None = None  # set if it waits


def failed(row: Row, job: Job, call: Failed, at: StepContext) -> Step:
    failure = call.failure
    entry = Try(at=at.now_ms, failure_class=failure.failure_class, error_code=failure.code, provider=row.called)
    noted = replace(
        billed(in_the_past(row, at), call.characters if failure.billed else 0, at),
        call="",
        call_characters=None,
        parts=row.parts + bool(call.part),
        history=(*row.history[1 - MAX_HISTORY :], entry),
        worked_ms=row.worked_ms + (round(call.elapsed_s * 1000) if job.document else 0),
    )
    next_ = _decide(noted, job, call, at.policy) if row.state == "calling" else _Next(noted)
    after, produced, retry = next_.row, list[events.Event](), None
    if next_.reason:
        after, letter = die_of(after, job, next_.reason, failure, at)
        produced.append(letter)
    elif next_.tier is not None:
        tier, due_ms = at.policy.wait(next_.tier, failure.retry_after_s, at.now_ms, at.jitter)
        after, retry = replace(after, state="waiting", due_ms=due_ms), Retry(None, tier, due_ms, at.now_ms)
    if failure.timeout:
        produced.append(_evidence(row, after, job, call, failure.timeout, at))
    characters = call.characters + call.lost if failure.billed or failure.possibly_billed else 0
    audit = attempt_audit(row, after, job, call, characters, at)
    audit.failure_class, audit.error_code = failure.failure_class, failure.code
    audit.possibly_billed = failure.possibly_billed
    if retry:
        audit.tier, audit.due_at = at.policy.tiers[retry.tier].name, retry.due_ms
    return Step(after, [audit, *produced], part=call.part, retry=retry)


def spends_attempt(call: Failed) -> bool:
    """A batch's failure is any one job's fault at most. It counts only if each may have been billed for it."""
    failure = call.failure
    is_its_own = (call.jobs == 1 or failure.possibly_billed) and call.blame == "job"
    return failure.failure_class == "transient" and is_its_own and not call.progressed


def counts_against_job(row: Row, job: Job, call: Failed, policy: Policy) -> bool:
    """Whether the job would end, be cut smaller or be paid for again, which is only right if the provider works."""
    failure = call.failure
    if failure.failure_class in REFUSALS:
        return failure.reason is None and (call.jobs == 1 or failure.billed)
    return spends_attempt(call) and _spend(row, job, call, policy).reason is not None


def give_back_attempt(row: Row, job: Job, given: AttemptGivenBack, at: StepContext) -> Step:
    if row.state not in OPEN or row.round != given.round or not row.attempts:
        return Step(row)
    row = replace(row, attempts=row.attempts - 1, tier=max(0, row.tier - 1), timeouts=0)
    if not row.attempts and not row.max_text:
        row = replace(row, max_batch=0)
    detail = "The provider was down, so the attempt is given back."
    return Step(row, [events.audit("refunded", given.call, job, row, at.now_ms, detail=detail)])


def declined(row: Row, fallback: str) -> Row:
    """What a fallback cannot take ends no job. It goes to the next, or waits for its own provider."""
    return replace(row, state="queued", declined_by=(*row.declined_by, fallback), max_text=0, truncated=False)


def die_of(row: Row, job: Job, reason: Reason, failure: Failure, at: StepContext) -> tuple[Row, events.Event]:
    return die(
        row,
        job,
        reason,
        at,
        failure.message or failure.code,
        failure_class=failure.failure_class,
        code=failure.code,
        advice=failure.advice,
        answer=failure.answer,
        answer_is_whole=failure.answer_is_whole,
    )


def _decide(row: Row, job: Job, call: Failed, policy: Policy) -> _Next:
    failure = call.failure
    kind = failure.failure_class
    if kind in ("rate_limited", "auth", "quota") or call.blame == "provider":
        return _Next(replace(row, deferrals=row.deferrals + 1), tier=row.deferrals // _DEFERRALS_PER_TIER)
    if call.blame == "language":
        return _Next(replace(row, state="queued"))
    if kind == "transient" and call.progressed:
        row = replace(row, deferrals=0, timeouts=0, tier=0)
        return _Next(row, "expired") if row.worked_ms >= policy.document_budget_ms else _Next(row, tier=0)
    if spends_attempt(call):
        return _spend(row, job, call, policy)
    if call.jobs > 1 and not failure.billed:
        halved = replace(row, state="queued", max_batch=(call.jobs + 1) // 2)
        return _Next(halved, tier=0 if failure.retry_after_s else None)
    if kind == "fixable" and (smaller := _smaller(row, call)):
        return _Next(
            replace(row, state="queued", max_batch=1, max_text=smaller, truncated=row.truncated or failure.billed)
        )
    if call.may_decline and not (failure.billed or failure.possibly_billed):
        return _Next(declined(row, row.sent_to))
    if _asks_again(row, failure, policy):
        return _Next(replace(row, state="queued", asked_again=(*row.asked_again, failure.segment)))
    spent = replace(row, attempts=row.attempts + 1)
    if failure.reason:
        return _Next(spent, failure.reason)
    if kind == "review" or failure.billed:
        return _Next(spent, "review")
    return _Next(spent, "too_large" if failure.code == "413" else "permanent")


def _asks_again(row: Row, failure: Failure, policy: Policy) -> bool:
    """Once for a segment, and only a language model: any other engine would bill the same answer again."""
    is_new = failure.segment not in row.asked_again and len(row.asked_again) < _MOST_ASKED_AGAIN
    return failure.billed and not failure.reason and is_new and policy.provider(row.called).kind == "openai"


def _smaller(row: Row, call: Failed) -> int:
    """The next segment size, or 0. A refusal is free, so it is followed down to a floor; a paid answer only once."""
    if call.failure.billed and row.truncated:
        return 0
    if call.segments > 1 and not call.failure.billed:
        return call.size  # the request as a whole may have been too large: with a size set, segments go one by one
    return (call.size + 1) // 2 if call.size >= _SMALLEST_SPLIT else 0


def _spend(row: Row, job: Job, call: Failed, policy: Policy) -> _Next:
    timeout = call.failure.timeout
    stage = timeout.stage if timeout else ""
    timeouts = (row.timeouts + 1 if stage == row.timeout_stage else 1) if timeout else 0
    # From now on the job goes alone: it neither has others billed again, nor loses an attempt to them.
    row = replace(row, attempts=row.attempts + 1, deferrals=0, timeouts=timeouts, timeout_stage=stage, max_batch=1)
    if timeouts >= QUARANTINE_AFTER:
        return _Next(row, "quarantined")
    if row.attempts >= policy.max_attempts:
        return _Next(row, "attempts_exhausted")
    if job.document and row.worked_ms >= policy.document_budget_ms:
        return _Next(row, "expired")
    if call.jobs > 1:  # most of them are sound, and need not wait
        return _Next(replace(row, state="queued"), tier=0 if call.failure.retry_after_s else None)
    if timeouts == QUARANTINE_AFTER - 1 and stage == "translate" and call.size >= _LONG_TEXT:
        row = replace(row, max_text=(call.size + 1) // 2)
    tier = min(row.tier + 1, len(policy.tiers) - 1)
    return _Next(replace(row, tier=tier), tier=tier)


def _evidence(before: Row, after: Row, job: Job, call: Failed, timeout: Timeout, at: StepContext) -> events.Event:
    retries = after.state in OPEN
    attention = f"This job needs your attention: see its dead letter. {call.failure.advice or ''}".strip()
    return events.TimeoutEvent(
        **events.about(job, f"timeout {call.call}", after, at.now_ms) | {"provider": before.called},
        attempt=before.attempts + 1,
        stage=timeout.stage,
        deadline_s=timeout.deadline_s,
        elapsed_s=timeout.elapsed_s,
        stop_requested=timeout.stop_requested,
        stop_confirmed=timeout.stop_confirmed,
        artifact_id=timeout.artifact_id,
        remote_job_id=timeout.remote_job_id,
        budget_left_s=max(0, at.policy.document_budget_ms - after.worked_ms) / 1000 if job.document else None,
        next="retry" if retries else "dlq",
        advice="Busy, will retry. There is nothing to do yet." if retries else attention,
    )
