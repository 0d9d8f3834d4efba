"""Classification: one pure function from a failure event to a tier or a verdict for each of its targets."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from streams.core import events, keys
from streams.core.calls import FailureClass
from streams.core.error_codes import classify_error
from streams.core.events import MAX_MESSAGE_CHARS, AuditEvent, printable, safe_code
from streams.core.intake import targets
from streams.core.intake.hints import Hints, hints_of, record_time_ms
from streams.core.intake.options import options_of
from streams.core.intake.redact import redacted
from streams.core.intake.rules import Rule, first_match
from streams.core.intake.validate import MAX_NAME_CHARS, Refused, job_of, partial_job_of, string
from streams.core.job import RESOLVED, Job, Origin, Original, Reason, Retry, Verdict, without_payload
from streams.core.policy import Policy

MAX_MATCHED_CHARS = 10_000  # of an error message, by rules and by the built-in classification


class Decision(Struct, frozen=True, gc=False):
    job: Job
    record: Retry | Verdict
    audit: AuditEvent


class _Report(Struct, frozen=True, gc=False):
    """A valid event with one target."""

    job: Job
    hints: Hints
    code: str | None
    message: str
    is_resolved: bool
    language_problem: str | None


def classify(
    event: Mapping[str, Any] | Refused,
    origin: Origin,
    original: Original,
    policy: Policy,
    rules: Sequence[Rule],
    now_ms: int,
    jitter: float,
    timestamp_ms: int | None = None,
) -> list[Decision]:
    """Decide about each target of one record, given what decoding made of it. Never raises, whatever it holds."""
    fields = {} if isinstance(event, Refused) else event
    kept, reported_ms = redacted(original, fields), record_time_ms(timestamp_ms)

    def refusal(refused: Refused, key: str) -> Decision:
        job = replace(partial_job_of(fields, origin, kept, key), reported_ms=reported_ms)
        return _verdict(job, refused.reason, "permanent", None, str(refused), None, now_ms)

    try:
        if isinstance(event, Refused):
            raise event
        reports = targets.read_each(event, lambda single: _report(single, origin, kept, policy, now_ms, reported_ms))
    except Refused as refused:
        return [refusal(refused, keys.origin_key(origin, original["value"]))]

    decisions, matched = [], None  # no rule looks at the target, so the patterns run once
    for position, report in reports.items():
        if isinstance(report, Refused):
            decisions.append(refusal(report, keys.target_key(origin, original["value"], position)))
            continue
        if report.is_resolved:
            decisions.append(_resolved(report.job, report.hints, now_ms))
            continue
        matched = matched or first_match(rules, report.job, report.code, report.message, fields.get("metadata") or {})
        decisions.append(decision := _decide(report, matched.rule, policy, now_ms, jitter))
        for number in matched.timed_out:
            _add_detail(decision.audit, f"The pattern of rule {number} ran out of time.")
    return decisions


def _report(
    event: Mapping[str, Any], origin: Origin, kept: Original, policy: Policy, now_ms: int, reported_ms: int | None
) -> _Report:
    hints = hints_of(event, now_ms)
    job, language_problem = job_of(
        event,
        origin,
        kept,
        provider=_provider(event, policy),
        priority=hints.priority,
        failed_ms=hints.failed_ms,
        reported_ms=reported_ms,
        options=options_of(event),
        mapped_tags=policy.mapped_tags,
    )
    code = string(event, "error_code", None, integer=True)
    message = (string(event, "error_message", None) or "")[:MAX_MATCHED_CHARS]
    code = code and printable(code[:MAX_NAME_CHARS])
    return _Report(job, hints, code, message, _is_resolved(event), language_problem)


def _decide(report: _Report, rule: Rule, policy: Policy, now_ms: int, jitter: float) -> Decision:
    job, hints, code, message = report.job, report.hints, report.code, report.message
    if rule.priority is not None:
        job = replace(job, priority=rule.priority)
    failure_class = rule.failure_class or classify_error(
        code, message, has_fallback=job.provider in policy.with_fallback
    )
    if rule.discard:
        return _verdict(job, "discard", failure_class, code, rule.discard, hints, now_ms)
    if rule.tier is None and (failure_class == "permanent" or failure_class == "review"):
        why = "a person must judge" if failure_class == "review" else "another try would not cure"
        message = message or f"The producer reported {code or 'an error'}, which {why}."
        return _verdict(job, failure_class, failure_class, code, message, hints, now_ms)
    if report.language_problem:
        return _verdict(job, "invalid", "permanent", code, report.language_problem, hints, now_ms)
    if job.provider not in policy.providers:
        known = ", ".join(policy.providers)
        unnamed = 'The event names no provider, and none is called "default": ' * (job.provider == "default")
        return _verdict(job, "invalid", "permanent", code, f"{unnamed}provider must be one of: {known}.", hints, now_ms)
    if not job.document and not job.text.strip():
        return _verdict(job, "invalid", "permanent", code, "source_text is blank.", hints, now_ms)

    first = _first_tier(failure_class, hints, policy) if rule.tier is None else rule.tier
    tier, due_ms = policy.wait(first, hints.retry_after_s, now_ms, jitter)
    audit = _audit("scheduled", job, failure_class, code, hints, now_ms)
    audit.tier, audit.due_at = policy.tiers[tier].name, due_ms
    return Decision(job, Retry(job, tier, due_ms, now_ms), audit)


def too_large(decision: Decision, *, keep_original: bool) -> Decision:
    """The verdict in place of a decision whose record does not fit its topic."""
    job, record = replace(decision.job, text="") if keep_original else without_payload(decision.job), decision.record
    message = "The event does not fit the pipeline's topics."
    if isinstance(record, Verdict):
        if record.is_resolved:  # its key is all that it needs
            return Decision(job, replace(record, job=job), decision.audit)
        message += f" Its verdict was {record.reason}: {record.message}"
    return _verdict(job, "too_large", "permanent", None, message, None, record.classified_ms)


def _is_resolved(event: Mapping[str, Any]) -> bool:
    if not isinstance(value := event.get("resolved"), bool | None):
        raise Refused("invalid", "resolved must be true or false.")
    return bool(value)


def _resolved(job: Job, hints: Hints, now_ms: int) -> Decision:
    """No rule applies, and nothing has failed."""
    decision = _verdict(job, "discard", "permanent", None, RESOLVED, hints, now_ms)
    decision.audit.failure_class, decision.audit.detail = None, RESOLVED
    return decision


def _provider(event: Mapping[str, Any], policy: Policy) -> str:
    named = string(event, "provider")
    if named:
        return printable(named)
    return policy.default_provider


def _first_tier(failure_class: FailureClass, hints: Hints, policy: Policy) -> int:
    if failure_class in ("auth", "quota"):
        return len(policy.tiers) - 1
    if failure_class == "fixable" or (failure_class == "rate_limited" and hints.retry_after_s is not None):
        return 0
    return hints.retry_count


def _verdict(
    job: Job,
    reason: Reason | Literal["discard"],
    failure_class: FailureClass,
    code: str | None,
    message: str,
    hints: Hints | None,
    now_ms: int,
) -> Decision:
    verdict = Verdict(job, reason, failure_class, code, printable(message)[:MAX_MESSAGE_CHARS], now_ms)
    audit = _audit("verdict", job, failure_class, code, hints, now_ms)
    audit.detail = " ".join(filter(None, [f"No call is needed: {reason}.", audit.detail]))
    return Decision(job, verdict, audit)


def _add_detail(audit: AuditEvent, sentence: str) -> None:
    audit.detail = f"{audit.detail} {sentence}" if audit.detail else sentence


def _audit(
    kind: events.AuditKind, job: Job, failure_class: FailureClass, code: str | None, hints: Hints | None, now_ms: int
) -> AuditEvent:
    detail = f"Ignored as malformed: {', '.join(hints.ignored)}." if hints and hints.ignored else None
    audit = events.audit(kind, "", job, None, now_ms, detail)
    audit.failure_class, audit.error_code = failure_class, safe_code(code)
    if hints is None:
        return audit
    audit.job = {
        "language_from": job.language_from or None,
        "language_to": job.language_to,
        "format": job.format,
        "priority": job.priority,
        "characters": len(job.text),
        "retry_count": hints.retry_count,
        "failed_at": job.failed_ms,
        "import_id": job.import_id or None,
    }
    return audit
