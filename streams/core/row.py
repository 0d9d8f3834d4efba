"""What the dedupe table holds."""

from typing import Literal, NamedTuple, TypeAlias, TypedDict

from msgspec import Struct

from streams.core.job import Job

State: TypeAlias = Literal["queued", "calling", "waiting", "succeeded", "dead", "discarded"]
OPEN: frozenset[str] = frozenset({"queued", "calling", "waiting"})
AWAITS_CALL: frozenset[str] = frozenset({"queued", "waiting"})

DOCUMENT = "document"


class Lane(NamedTuple):
    """Jobs of one lane can share a call."""

    provider: str
    tenant: str
    language_from: str
    language_to: str
    format: str  # or DOCUMENT

    @property
    def languages(self) -> tuple[str, str]:
        return self.language_from, self.language_to


class Restriction(NamedTuple):
    """Why a job cannot go wherever the others of its lane go."""

    stays_with: str  # the provider that has its document
    declined_by: tuple[str, ...]


class Try(TypedDict):
    at: int
    failure_class: str
    error_code: str
    provider: str


class RemoteJob(TypedDict):
    phase: Literal["uploading", "uploaded", "fetching"]
    job_id: str
    job_key: str


class Row(Struct, frozen=True, kw_only=True, gc=False):
    """A job's state. The fields are described in schemas/row.v3.avsc."""

    state: State
    round: int
    lane: Lane
    priority: int
    tier: int
    due_ms: int
    started_ms: int
    ended_ms: int
    call: str
    call_characters: int | None = None  # the most that the call can cost; None in a row of version 1
    origins: dict[str, int]

    attempts: int = 0
    deferrals: int = 0
    interruptions: int = 0
    timeouts: int = 0
    timeout_stage: str = ""
    worked_ms: int = 0
    history: tuple[Try, ...] = ()

    max_batch: int = 0
    max_text: int = 0
    truncated: bool = False
    parts: int = 0
    characters: int = 0
    cost: float | None = None
    sent_to: str = ""
    declined_by: tuple[str, ...] = ()
    asked_again: tuple[str, ...] = ()
    moves_to: str = ""
    copied_records: tuple[str, ...] = ()
    key_epoch: int = 0
    remote: RemoteJob | None = None

    reason: str = ""
    note: str = ""  # why it was discarded; while it is `calling`, the provider that it is to be moved to
    labels: tuple[str, ...] = ()
    reopened: bool = False
    fresh: bool = False
    purged: bool = False

    @property
    def called(self) -> str:
        """The provider of its latest call: its own, or a fallback."""
        return self.sent_to or self.lane.provider

    @property
    def restriction(self) -> Restriction | None:
        if self.remote or self.declined_by:
            return Restriction(self.called if self.remote else "", self.declined_by)
        return None

    @property
    def is_unfinished(self) -> bool:
        """Also a job that a verdict ended during a call, until that call is accounted for."""
        return self.state in OPEN or bool(self.call)


class Part(Struct, frozen=True, gc=False):
    """The paid result of one call, for a job that needs several."""

    keys: list[str]
    texts: list[str]


class MemoryEntry(Struct, frozen=True, gc=False):
    """A segment that a job has paid for, or with no answer, one that it has reused. See schemas/memory.v1.avsc."""

    answer: str | None
    detected: str | None
    paid_ms: int
    provider: str

    def without_answer(self) -> "MemoryEntry":
        return MemoryEntry(None, None, self.paid_ms, self.provider)


class ProviderState(Struct, frozen=True, kw_only=True, gc=False):
    """What a partition remembers of a provider. The fields are described in schemas/provider-state.v2.avsc."""

    paused: bool = False
    operator: str = ""
    note: str = ""
    stopped_ms: int = 0
    stopped_since_ms: int = 0
    day: int = 0
    characters: int = 0
    held: str = ""

    def age_clock_ms(self, now_ms: int) -> int:
        """The clock that `max_age` is counted on. It stands during a pause and while a quota or budget is spent."""
        return (self.stopped_since_ms or now_ms) - self.stopped_ms


def lane_of(job: Job) -> Lane:
    kind = DOCUMENT if job.document else job.format
    return Lane(job.provider, job.tenant or "", job.language_from, job.language_to, kind)
