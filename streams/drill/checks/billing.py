"""`paid once`: the provider's meter against the audit."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from math import inf

from streams.drill.checks.case import Case, Finding
from streams.drill.checks.timeline import JobTimeline
from streams.drill.evidence import Outcome
from streams.local.sandbox.meter import Call


def paid_once(case: Case) -> Finding:
    finding = Finding(
        breaches=[f"request {call.request} is for no job that was sent" for call in case.calls_for_no_job]
    )
    owners: dict[str, tuple[str, str]] = {}
    for job in case.jobs.values():
        finding.examined += len(job.calls)
        finding.breaches += [*_new_keys(job), *_after_the_end(case, job)]
        # The calls of a document's attempt that were lost share one audit, and those that were refused have none.
        if not job.event.document:
            finding.breaches += _unaudited_requests(job)
        finding.breaches += _unaudited_characters(job)
        for call in job.calls:
            if owners.setdefault(call.key, (job.event.id, call.text)) != (job.event.id, call.text):
                finding.breaches.append(f"{job} was sent under the key of another text")
    return finding


def paid_again(job: JobTimeline) -> list[Call]:
    """The billed segments that were billed again later, though no operator had asked for that."""
    fresh_starts = job.fresh_starts_ms()
    last_paid: dict[tuple[int, str | None, str, str], Call] = {}
    wasted = []
    for call in job.calls:
        if call.billed:
            segment = bisect_right(fresh_starts, call.arrived_at * 1000), call.source, call.target, call.text
            if segment in last_paid:
                wasted.append(last_paid[segment])
            last_paid[segment] = call
    return wasted


def _bought_nothing(audit: Outcome) -> bool:
    """Whether the audit owns up to a charge with no result: the answer was lost, failed the checks or was too large."""
    is_unusable = audit.failure_class in ("review", "fixable") or audit.error_code == "record_too_large"
    return bool(audit.possibly_billed or (audit.characters and is_unusable))


def _new_keys(job: JobTimeline) -> Iterator[str]:
    fresh_starts = job.fresh_starts_ms()
    keys: dict[tuple[str | None, str, str], set[str]] = defaultdict(set)
    for call in job.calls:
        used = keys[call.source, call.target, call.text]
        used.add(call.key)
        if len(used) > 1 + bisect_right(fresh_starts, call.arrived_at * 1000):
            yield f"{job} was sent again under a new key"
            return


def _unaudited_requests(job: JobTimeline) -> Iterator[str]:
    sent = job.sent()
    if len(job.requests) > len(sent):
        yield f"{job} was in {len(job.requests)} requests, and the audit has {len(sent)}"
    lost = sum(map(_bought_nothing, sent))
    # The segments of one lost answer may be sent again in several requests, so it is the first payments that count.
    if (again := len({call.request for call in paid_again(job)})) > lost:
        yield f"{job} had {again} paid calls repeated, with {lost} calls audited as possibly billed"
    allowed = len(job.answers_used()) + lost
    if (billed := sum(bool(call.billed) for call in job.requests)) > allowed:
        yield f"{job} was billed {billed} times, and the audit allows for {allowed}"


def _unaudited_characters(job: JobTimeline) -> Iterator[str]:
    audits = job.audited("attempt", "interrupted")
    allowed = sum(audit.characters or 0 for audit in audits)
    if (billed := sum(call.billed for call in job.calls)) > allowed:
        yield f"{job} was billed {billed} characters, and the audit allows for {allowed}"
    lost = sum(audit.characters or 0 for audit in audits if _bought_nothing(audit))
    if (again := sum(call.billed for call in paid_again(job))) > lost:
        yield f"{job} had {again} characters billed again, with {lost} audited as possibly billed"


def _after_the_end(case: Case, job: JobTimeline) -> Iterator[str]:
    """Once a job has been reopened, `never early` judges when it may be called."""
    for ending in job.endings():
        reopening = job.reopening(ending)
        for call in case.sent_between(job, ending.occurred_at, reopening.at_ms if reopening else inf):
            yield f"{job} was sent {call.arrived_at - ending.occurred_at / 1000:.3f} s after it had finished"
