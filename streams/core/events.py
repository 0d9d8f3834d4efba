"""The outcome events, as the dictionaries that their schemas describe. Times are epoch milliseconds."""

import re
from typing import Any, Literal, TypeAlias

from streams.core.job import Job, Reason
from streams.core.keys import event_id, plain_event_id
from streams.core.row import Row
from streams.version import __version__

Outcome: TypeAlias = Literal["success", "dlq", "timeout-evidence", "audit"]
Fields: TypeAlias = dict[str, Any]
Event: TypeAlias = tuple[Outcome, Fields]

OUTCOMES: tuple[Outcome, ...] = ("success", "dlq", "timeout-evidence", "audit")
MAX_MESSAGE_CHARS = 1000

ADVICE: dict[Reason, str] = {
    "unreadable": "Fix the producer so that it sends UTF-8 JSON or Avro, then send the event again.",
    "invalid": "Correct what the error names, then send the event again.",
    "too_large": "Send the text in smaller jobs or as a document, or raise max.message.bytes on the topics.",
    "permanent": "The provider cannot do this job as it is. Redrive it with another language, text or provider.",
    "review": "Read the job and any answer. Then redrive it, resolve it with a translation, or discard it.",
    "attempts_exhausted": "The provider works, but failed on this job every time. Check the text, then redrive it.",
    "expired": "The job ran out of time. Check that its provider works, then redrive it.",
    "quarantined": "This needs your attention: it timed out three times in a row. Fix or shorten it, then redrive it.",
    "withdrawn": "A rollback took the translation back. Stop using it; a redrive translates the job again.",
}

_CODE = re.compile(r"(?:HTTP )?[\w.:#$/-]{1,100}", re.ASCII)


def printable(text: str) -> str:
    """Text that UTF-8 can encode: a lone surrogate is spelled out, so that different texts stay different."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def safe_code(code: str | None) -> str | None:
    """A producer can put anything in `error_code`. Only what looks like a code may reach the audit."""
    return code if code is None or _CODE.fullmatch(code) else "other"


def _about(job: Job, what: str, round_: int | None, now_ms: int, fields: Fields) -> Fields:
    fields["event_id"] = event_id(job, what)
    fields["job_key"] = job.key
    fields["id"] = job.id
    fields["tenant"] = job.tenant
    fields["version"] = job.version
    fields["round"] = round_
    fields["occurred_at"] = now_ms
    fields["origin"] = job.origin
    fields["metadata"] = job.metadata
    fields["provider"] = job.provider or None
    return fields


def _request(job: Job) -> Fields:
    return {
        "source_text": printable(job.text) or None,
        "language_from": job.language_from or None,
        "language_to": job.language_to or None,
        "format": job.format if job.language_to else None,
        "priority": job.priority,
        "import_id": job.import_id or None,
        "failed_at": job.failed_ms,
    }


def success_name(row: Row) -> str:
    return f"success {row.round}"


def success(job: Job, row: Row, now_ms: int, **fields: object) -> Event:
    return "success", _about(job, success_name(row), row.round, now_ms, _request(job) | fields)


def dead_letter(job: Job, row: Row, reason: Reason, now_ms: int, **fields: Any) -> Event:
    fields["advice"] = fields.get("advice") or ADVICE[reason]
    fields["error_message"] = printable(fields["error_message"])[:MAX_MESSAGE_CHARS]
    fields.update(
        _request(job),
        reason=reason,
        attempts=row.attempts,
        history=list(row.history),
        original=job.original,
        original_sha256=job.original_sha256 or None,
        document_uri=job.document.uri if job.document else None,
    )
    return "dlq", _about(job, f"dlq {row.round}", row.round, now_ms, fields)


def evidence(job: Job, row: Row, call: str, now_ms: int, **fields: object) -> Event:
    return "timeout-evidence", _about(job, f"timeout {call}", row.round, now_ms, fields)


def audit(kind: str, what: str, job: Job, row: Row | None, now_ms: int, /, **fields: object) -> Event:
    """`what` tells this event from the job's others of its kind; `row` is the job's row afterwards."""
    fields["kind"] = kind
    fields["product_version"] = __version__
    fields["state"] = row.state if row else None
    return "audit", _about(job, f"{kind} {what}", row.round if row else None, now_ms, fields)


def notice(kind: str, what: str, now_ms: int, **fields: object) -> Event:
    """An audit event that is about no known job."""
    fields.update(kind=kind, event_id=plain_event_id(f"{kind} {what}"), occurred_at=now_ms, product_version=__version__)
    return "audit", fields


def gap(topic: str, partition: int, expected: int, start: int, now_ms: int) -> Event:
    detail = f"Retention deleted {start - expected} offsets of {topic} partition {partition} before they were read."
    origin = {"topic": topic, "partition": partition, "offset": expected}
    return notice("gap", f"{topic} {partition} {expected}", now_ms, detail=detail, origin=origin)
