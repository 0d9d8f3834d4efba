"""The outcome events. Their schemas describe the fields. Times are epoch milliseconds."""

import re
from collections.abc import Sequence
from typing import ClassVar, Literal, TypeAlias, TypedDict

from msgspec import Struct

from streams.core.job import Job, Origin, Original, Reason
from streams.core.keys import event_id, plain_event_id
from streams.core.left_out import LeftOut
from streams.core.row import Row, Try
from streams.version import __version__

Outcome: TypeAlias = Literal["success", "dlq", "timeout-evidence", "audit"]
CopyReason: TypeAlias = Literal["nothing_to_translate", "already_in_target_language"]
AuditKind: TypeAlias = Literal[
    "scheduled",
    "verdict",
    "attempt",
    "duplicate",
    "reopened",
    "interrupted",
    "refunded",
    "discarded",
    "held",
    "resumed",
    "command",
    "gap",
    "registry_down",
]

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


class ArtifactFields(TypedDict):
    uri: str
    sha256: str


class JobSummary(TypedDict):
    language_from: str | None
    language_to: str
    format: str
    priority: int
    characters: int
    retry_count: int
    failed_at: int | None
    import_id: str | None


class CommandResult(TypedDict):
    id: str
    action: str
    applied: bool
    labels: list[str]
    partition: int | None
    labels_added: list[str]
    labels_removed: list[str]
    changed: list[str]


class _Event(Struct, kw_only=True, gc=False):
    topic: ClassVar[Outcome]

    event_id: str
    occurred_at: int
    job_key: str | None = None
    id: str | None = None
    tenant: str | None = None
    version: str | None = None
    round: int | None = None
    origin: Origin | None = None
    metadata: str | None = None
    provider: str | None = None


class _EndOfRound(_Event, kw_only=True):
    source_text: str | None
    language_from: str | None
    language_to: str | None
    format: str | None
    priority: int
    import_id: str | None
    failed_at: int | None
    locale: str | None
    reported_at: int | None
    attempts: int


class SuccessEvent(_EndOfRound, kw_only=True):
    topic = "success"

    translated_text: str | None
    characters: int
    cost: float | None
    artifact: ArtifactFields | None = None
    repairs: Sequence[str] = ()
    operator: str | None = None
    reported_text: str | None = None
    copied: CopyReason | None = None
    fallback_from: str | None = None
    reused: int = 0
    left_out: Sequence[LeftOut] = ()


class DeadLetterEvent(_EndOfRound, kw_only=True):
    topic = "dlq"

    reason: Reason
    failure_class: str | None
    error_code: str | None
    error_message: str
    advice: str
    history: Sequence[Try]
    original: Original | None
    original_sha256: str | None
    document_uri: str | None
    answer: str | None
    withdrawn_event_id: str | None
    answer_is_whole: bool | None = None


class TimeoutEvent(_Event, kw_only=True):
    topic = "timeout-evidence"

    attempt: int
    stage: str
    deadline_s: float
    elapsed_s: float
    stop_requested: bool
    stop_confirmed: bool
    artifact_id: str | None
    remote_job_id: str | None
    budget_left_s: float | None
    next: Literal["retry", "dlq"]
    advice: str
    deliverable: bool = False


class AuditEvent(_Event, kw_only=True):
    topic = "audit"

    kind: AuditKind
    failure_class: str | None = None
    error_code: str | None = None
    detail: str | None = None
    state: str | None = None
    tier: str | None = None
    due_at: int | None = None
    product_version: str = __version__
    job: JobSummary | None = None
    attempt: int | None = None
    spent: bool | None = None
    possibly_billed: bool | None = None
    characters: int | None = None
    cost: float | None = None
    elapsed_s: float | None = None
    model: str | None = None
    parameters: str | None = None
    operator: str | None = None
    command: CommandResult | None = None
    language_to: str | None = None
    partitions: Sequence[int] = ()


Event: TypeAlias = SuccessEvent | DeadLetterEvent | TimeoutEvent | AuditEvent


class _About(TypedDict):
    event_id: str
    occurred_at: int
    job_key: str
    id: str | None
    tenant: str | None
    version: str | None
    round: int | None
    origin: Origin
    metadata: str | None
    provider: str | None


class _Request(TypedDict):
    source_text: str | None
    language_from: str | None
    language_to: str | None
    format: str | None
    priority: int
    import_id: str | None
    failed_at: int | None
    locale: str | None
    reported_at: int | None


def about(job: Job, name: str, row: Row | None, now_ms: int) -> _About:
    """The fields that say which job an event is about. `name` tells the event from the job's others."""
    return {
        "event_id": event_id(job, name),
        "occurred_at": now_ms,
        "job_key": job.key,
        "id": job.id,
        "tenant": job.tenant,
        "version": job.version,
        "round": row.round if row else None,
        "origin": job.origin,
        "metadata": job.metadata,
        "provider": job.provider or None,
    }


def request(job: Job, detected: str | None = None) -> _Request:
    """The fields of a success or a dead letter that say what was asked for."""
    return {
        "source_text": printable(job.text) or None,
        "language_from": job.language_from or detected,
        "language_to": job.language_to or None,
        "format": job.format if job.language_to else None,
        "priority": job.priority,
        "import_id": job.import_id or None,
        "failed_at": job.failed_ms,
        "locale": job.locale or job.language_to or None,
        "reported_at": job.reported_ms,
    }


def success_name(row: Row) -> str:
    return f"success {row.round}"


def audit(kind: AuditKind, name: str, job: Job, row: Row | None, now_ms: int, detail: str | None = None) -> AuditEvent:
    """The caller adds the fields of its kind. `row` is the job's row afterwards."""
    return AuditEvent(
        **about(job, f"{kind} {name}", row, now_ms),
        kind=kind,
        state=row.state if row else None,
        detail=detail,
        language_to=job.language_to or None,
    )


def notice(kind: AuditKind, name: str, now_ms: int, detail: str | None = None) -> AuditEvent:
    """An audit event that is about no known job."""
    return AuditEvent(event_id=plain_event_id(f"{kind} {name}"), occurred_at=now_ms, kind=kind, detail=detail)


def gap(topic: str, partition: int, expected: int, start: int, now_ms: int) -> AuditEvent:
    detail = f"Retention deleted {start - expected} offsets of {topic} partition {partition} before they were read."
    event = notice("gap", f"{topic} {partition} {expected}", now_ms, detail)
    event.origin = Origin(topic=topic, partition=partition, offset=expected)
    return event
