"""A job, and the records that bring one to the worker."""

from hashlib import sha256
from typing import Literal, TypeAlias, TypedDict

from msgspec import Struct
from msgspec.structs import replace

from streams.core.calls import Document, FailureClass, JobFormat, Options

Reason: TypeAlias = Literal[
    "unreadable",
    "invalid",
    "too_large",
    "permanent",
    "review",
    "attempts_exhausted",
    "expired",
    "quarantined",
    "withdrawn",
]
Action: TypeAlias = Literal[
    "redrive",
    "resolve",
    "discard",
    "label",
    "move",
    "hurry",
    "cancel",
    "withdraw",
    "purge",
    "pause",
    "resume",
    "forget",
]

MAX_LABELS = 20

# The message of the `discard` verdict on an event with `resolved`, and of no other.
RESOLVED = "Its producer has the translation."
# Of a failure event: the last round that it may open. An import sets it to what its plan showed.
ROUND_HEADER = "retranslate-round"


class Origin(TypedDict):
    topic: str
    partition: int
    offset: int


class Header(TypedDict):
    key: str
    value: bytes | None


class Original(TypedDict):
    key: bytes | None
    value: bytes | None
    headers: list[Header]


class Job(Struct, frozen=True, kw_only=True, gc=False):
    """What to translate. The fields are described in schemas/job.v2.avsc."""

    key: str
    origin: Origin
    original: Original | None
    original_sha256: str = ""
    id: str | None = None
    tenant: str | None = None
    version: str | None = None
    metadata: str | None = None
    language_from: str = ""
    language_to: str = ""
    format: JobFormat = "text"
    text: str = ""
    document: Document | None = None
    provider: str = ""
    priority: int = 0
    idempotency_key: str = ""
    failed_ms: int | None = None
    traceparent: str = ""
    import_id: str = ""
    locale: str = ""
    options: Options | None = None
    reported_ms: int | None = None
    reported_text: str | None = None
    moved_from: str = ""

    @property
    def has_paragraphs(self) -> bool:
        """Whether it is translated as separate blocks, and built again from them."""
        return self.document is not None or self.format == "markdown"


def with_provider(job: Job, provider: str) -> Job:
    return (
        job if provider == job.provider else replace(job, provider=provider, moved_from=job.moved_from or job.provider)
    )


def without_payload(job: Job) -> Job:
    """What fits any topic: the job's names and origin, and a hash in place of its event."""
    digest = sha256(job.original["value"] or b"").hexdigest() if job.original else job.original_sha256
    return replace(job, text="", original=None, original_sha256=digest, metadata=None, options=None, reported_text=None)


class Retry(Struct, frozen=True, gc=False):
    """A record on a tier. It has no job when the worker wrote it, since the table holds that."""

    job: Job | None
    tier: int
    due_ms: int
    classified_ms: int
    is_copy: bool = False  # read from `control`, where a command for a job that is still in its tier has put it


class Verdict(Struct, frozen=True, gc=False):
    """The classifier's decision about an event that needs no call."""

    job: Job
    reason: Reason | Literal["discard"]
    failure_class: FailureClass
    code: str | None
    message: str
    classified_ms: int

    @property
    def is_resolved(self) -> bool:
        return self.reason == "discard" and self.message == RESOLVED


class Command(Struct, frozen=True, kw_only=True, gc=False):
    """An operator's command. The fields are described in schemas/command.v3.avsc."""

    id: str
    action: Action
    operator: str
    job_key: str | None = None
    round: int | None = None
    state: str | None = None
    text: str | None = None
    language_from: str | None = None
    language_to: str | None = None
    provider: str | None = None
    fresh_key: bool = False
    note: str = ""
    labels: list[str] = []
    due_ms: int | None = None
    segments: list[str] = []
    add_labels: list[str] = []
    remove_labels: list[str] = []
