"""`never early` and `no late success`. Every process of the drill reads one clock, so no skew is allowed for."""

from collections.abc import Iterator
from math import inf

from streams.drill.checks.case import Case, Finding
from streams.drill.checks.commands import Pause, pauses
from streams.drill.checks.timeline import JobTimeline
from streams.drill.evidence import Outcome
from streams.local.sandbox.meter import Call


def never_early(case: Case) -> Finding:
    """No request arrives while its job waits or its provider is paused; no wait is shorter than its tier or hint."""
    finding, paused = Finding(), list(pauses(case.evidence, all))
    for job in case.jobs.values():
        finding.examined += len(job.requests)
        finding.breaches += [*_short_waits(case, job), *_while_paused(case, job, paused)]
        for since_ms, due_ms in _waits(job):
            for call in case.sent_between(job, since_ms, due_ms):
                finding.breaches.append(f"{job} was called {due_ms / 1000 - call.arrived_at:.3f} s before it was due")
    return finding


def _waits(job: JobTimeline) -> Iterator[tuple[float, float]]:
    """A wait is over when an operator hurries or moves the job."""
    ended_ms = [audit.occurred_at for audit in job.applied("hurry", "move")]
    for since_ms, due_ms in _waits_as_set(job):
        yield since_ms, min([due_ms, *(at_ms for at_ms in ended_ms if at_ms >= since_ms)])


def _waits_as_set(job: JobTimeline) -> Iterator[tuple[float, float]]:
    """A wait that its round did not outlive is over when the next round opens."""
    openings = [*job.applied("redrive"), *job.audited("reopened")]
    yield -inf, min([job.scheduled_due_ms(-inf) or inf, *(audit.occurred_at for audit in job.applied("redrive"))])
    for letter in job.dead_letters:
        if reopening := job.reopening(letter):
            later = [each.occurred_at for each in openings if (each.round or 0) > (letter.round or 0) + 1]
            yield reopening.at_ms, min([reopening.due_ms, *later])
    for attempt in job.audited("attempt"):
        if attempt.due_at:
            later = [each.occurred_at for each in openings if (each.round or 0) > (attempt.round or 0)]
            yield attempt.occurred_at, min([attempt.due_at, *later])


def _short_waits(case: Case, job: JobTimeline) -> Iterator[str]:
    for audit in job.audited("scheduled", "attempt"):
        least_ms = max(case.terms.tiers_ms[audit.tier] if audit.tier else 0, _hint_s(case, job, audit) * 1000)
        wait_ms = (audit.due_at or audit.occurred_at) - audit.occurred_at
        if wait_ms < least_ms:
            yield f"{job} was told to wait {wait_ms} ms, not {least_ms:.0f} ms"


def _hint_s(case: Case, job: JobTimeline, audit: Outcome) -> float:
    if audit.kind == "scheduled":
        event = case.events.get(audit.origin) if audit.origin else None
        return (event or job.event).retry_after or 0
    if audit.failure_class != "rate_limited" or audit.state in ("dead", "discarded"):
        return 0
    if audit.state == "queued" and any(move.state == "calling" for move in job.applied("move")):
        return 0  # the hint is of the provider that the job leaves
    # A document's attempt is also put off under this class when its provider is held, and then there is no hint.
    return 0 if job.event.document and audit.error_code != "429" else case.terms.retry_after_s


def _while_paused(case: Case, job: JobTimeline, paused: list[Pause]) -> Iterator[str]:
    """The meter does not name the provider, so a job that was moved to another is judged only while both are paused."""
    if not paused:
        return
    providers = {
        job.event.provider,
        *(audit.provider for audit in job.audited("attempt", "interrupted") if audit.provider),
    }
    for call in job.requests:
        at_ms = call.arrived_at * 1000
        since = {
            each.provider: each.since_ms for each in paused if each.since_ms + case.transit_ms < at_ms < each.until_ms
        }
        if providers <= since.keys() and not case.may_be_delayed(call):
            yield f"{job} was called {(at_ms - since[job.event.provider]) / 1000:.3f} s into a pause"


def no_late_success(case: Case) -> Finding:
    """Every answer that was used was in time, by the meter and by the audit, and every timeout left its evidence."""
    finding, terms = Finding(), case.terms
    for job in case.jobs.values():
        attempts, used = job.audited("attempt"), len(job.answers_used())
        timed_out = sum(attempt.error_code == "timeout" for attempt in attempts)
        finding.examined += used + timed_out
        in_time = sum(call.status == 200 and held_s(call) < terms.timeout_s for call in job.requests)
        if (needed := max(used, len(job.translations()))) > in_time:
            finding.breaches.append(f"{job} used {needed} answers, and the provider gave {in_time} in time")
        deadline_s = terms.document_timeout_s if job.event.document else terms.timeout_s
        finding.breaches += [
            f"{job} used an answer after {attempt.elapsed_s:.3f} s"
            for attempt in attempts
            if attempt.failure_class is None and (attempt.elapsed_s or 0) >= deadline_s
        ]
        if timed_out != sum(record.deliverable is False for record in job.timeouts):
            finding.breaches.append(f"{job} timed out {timed_out} times, which its timeout evidence does not show")
    return finding


def held_s(call: Call) -> float:
    """For how long a request kept its connection."""
    return (call.finished_at or inf) - call.arrived_at
