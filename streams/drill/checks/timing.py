"""`never early` and `no late success`. Every process of the drill reads one clock, so no skew is allowed for."""

from collections.abc import Iterator
from math import inf

from streams.drill.checks.case import Case, Finding, Story
from streams.drill.evidence import Terms
from streams.local.sandbox.meter import Call


def never_early(case: Case) -> Finding:
    """No request arrives while its job waits, and no wait is shorter than its tier or than the provider's hint."""
    finding = Finding()
    for story in case.stories.values():
        finding.examined += len(story.requests())
        finding.breaches += _short_waits(story, case.terms)
        for since_ms, due_ms in _waits(story):
            for call in case.sent_between(story, since_ms, due_ms):
                finding.breaches.append(f"{story} was called {due_ms / 1000 - call.arrived_at:.3f} s before it was due")
    return finding


def _waits(story: Story) -> Iterator[tuple[float, float]]:
    yield -inf, story.next_due_ms(-inf) or inf
    for letter in story.dead_letters:
        if due_ms := story.next_due_ms(letter.occurred_at):
            yield letter.occurred_at, due_ms
    for attempt in story.audited("attempt"):
        if attempt.due_at:
            yield attempt.occurred_at, attempt.due_at


def _short_waits(story: Story, terms: Terms) -> Iterator[str]:
    for audit in story.audited("scheduled", "attempt"):
        if audit.kind == "scheduled":
            hint_s = story.event.retry_after or 0
        else:
            hint_s = terms.retry_after_s if audit.failure_class == "rate_limited" else 0
        least_ms = max(terms.tiers_ms[audit.tier] if audit.tier else 0, hint_s * 1000)
        wait_ms = (audit.due_at or audit.occurred_at) - audit.occurred_at
        if wait_ms < least_ms:
            yield f"{story} was told to wait {wait_ms} ms, not {least_ms:.0f} ms"


def no_late_success(case: Case) -> Finding:
    """Every answer that was used was in time, by the meter and by the audit, and every timeout left its evidence."""
    finding, timeout_s = Finding(), case.terms.timeout_s
    for story in case.stories.values():
        attempts = story.audited("attempt")
        used = [attempt for attempt in attempts if attempt.failure_class is None]
        timed_out = sum(attempt.error_code == "timeout" for attempt in attempts)
        finding.examined += len(used) + timed_out
        in_time = sum(call.status == 200 and held_s(call) < timeout_s for call in story.requests())
        if (needed := max(len(used), len(story.successes))) > in_time:
            finding.breaches.append(f"{story} used {needed} answers, and the provider gave {in_time} in time")
        finding.breaches += [
            f"{story} used an answer after {attempt.elapsed_s:.3f} s"
            for attempt in used
            if (attempt.elapsed_s or 0) >= timeout_s
        ]
        if timed_out != sum(record.deliverable is False for record in story.timeouts):
            finding.breaches.append(f"{story} timed out {timed_out} times, which its timeout evidence does not show")
    return finding


def held_s(call: Call) -> float:
    """For how long a request kept its connection."""
    return (call.finished_at or inf) - call.arrived_at
