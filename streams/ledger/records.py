"""What the ledger keeps: an entry for each job, its events, and each provider's pauses and hold."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

import msgspec
from msgspec import Meta, Struct

from streams.core.row import State
from streams.ledger.filters import Status

_EPOCH, _MILLISECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(milliseconds=1)

# Anyone with the right to write can put anything on an outcome topic, and one record must not stop the ledger.
_Key = Annotated[str, Meta(pattern=r"\A[!-~]{1,64}\Z")]
Name = Annotated[str, Meta(max_length=2000)]
Int = Annotated[int, Meta(ge=-(2**40), le=2**40)]
_Amount = Annotated[float, Meta(ge=0, le=1e18)]
Time = Annotated[datetime, Meta(tz=True)]

ALL_PARTITIONS = -1
# A refusal is the provider's latest call that met a rate limit; a call is its latest other one.
FlagKind: TypeAlias = Literal["pause", "hold", "refusal", "call"]


def ms_of(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def time_of(ms: int) -> datetime:
    return _EPOCH + ms * _MILLISECOND


class Entry(Struct, gc=False):
    """A job as the ledger knows it: a row of `ledger_jobs`. Times are epoch milliseconds."""

    job_key: str
    status: Status = "pending"
    round: int = 0  # 0 until a worker has reported on the job
    changed_ms: int = 0  # when it reached its status
    first_seen_ms: int | None = None  # when the classifier first read it
    id: str | None = None
    tenant: str | None = None
    version: str | None = None
    provider: str | None = None  # its own; of a success, the one that translated it
    language_from: str | None = None
    language_to: str | None = None
    locale: str | None = None  # as the producer spelled it; known from the first outcome on
    format: str | None = None
    priority: int = 0
    import_id: str | None = None
    characters: int = 0  # of the text; 0 for a document
    tier: str | None = None  # while it is unfinished; none if it went straight to a worker's queue
    due_ms: int | None = None  # set exactly while it is unfinished

    reason: str | None = None  # of its last dead letter
    failure_class: str | None = None  # with the code and the message: its last error
    error_code: str | None = None
    reported_code: str | None = None  # what the producer saw
    producer_retries: int = 0
    attempts: int = 0  # of the round that ended last
    calls: int = 0  # over all rounds
    last_call_ms: int | None = None
    first_success_ms: int | None = None
    calls_cost: float | None = None  # the sum over its answered calls on `audit`
    success_cost: float | None = None  # as its success states it
    resolved_by: str | None = None
    fallback_from: str | None = None  # of a success: the job's own provider, if a fallback translated it
    copied: str | None = None  # of a success: why it needed no call
    labels: tuple[str, ...] = ()
    note: str | None = None  # why it was discarded
    purged: bool = False

    # How far each part of the entry has got, so that an event that arrives late changes nothing newer.
    state_mark: int = 0
    outcome_mark: int = 0
    error_mark: int = 0
    heard_ms: int = 0  # the time of the latest event in the present state

    timeline: bytes | None = None  # see packed_events.py

    # Users' text: what a purge erases. It comes last, where a database need not read it to filter on the rest.
    error_message: str | None = None
    document_uri: str | None = None
    artifact_uri: str | None = None
    source_text: str | None = None
    translated_text: str | None = None
    metadata: str | None = None  # JSON
    letter: str | None = None  # JSON of a Letter
    reported_text: str | None = None  # once a redrive has corrected `source_text`


TEXT_FIELDS = Entry.__struct_fields__[Entry.__struct_fields__.index("error_message") :]


class JobFacts(Struct, frozen=True, omit_defaults=True, gc=False):
    """What the classifier says of a job, but for a time, which is held in two ways."""

    language_from: Name | None = None
    language_to: Name | None = None
    format: Name | None = None
    priority: Int | None = None
    import_id: Name | None = None
    characters: Int | None = None
    retry_count: Int = 0


class JobDetails(JobFacts, frozen=True):
    failed_at: Time | None = None


class LeftOut(TypedDict):
    place: str
    characters: Int


class Origin(TypedDict):
    topic: Name
    partition: Int
    offset: Annotated[int, Meta(ge=-1, le=2**62)]


class CommandAnswer(Struct, frozen=True, omit_defaults=True, gc=False):
    """A worker's answer to a command."""

    id: Name
    action: str
    applied: bool
    partition: Int | None = None
    labels: tuple[str, ...] = ()
    labels_added: tuple[str, ...] = ()
    labels_removed: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()


class EventFacts(Struct, omit_defaults=True, gc=False):
    """An outcome without users' text and without its times. The fields are described in schemas/."""

    event_id: _Key
    kind: _Key  # an audit event's own; else success, dlq or timeout-evidence
    job_key: _Key | None = None
    round: Int | None = None
    state: State | None = None
    origin: Origin | None = None
    provider: Name | None = None
    failure_class: Name | None = None
    error_code: Name | None = None
    reason: _Key | None = None
    detail: str | None = None
    tier: Name | None = None
    attempt: Int | None = None
    attempts: Int = 0
    spent: bool | None = None
    possibly_billed: bool | None = None
    characters: Int | None = None
    cost: _Amount | None = None
    reused: Int = 0
    elapsed_s: _Amount | None = None
    model: str | None = None
    parameters: str | None = None
    product_version: str | None = None
    repairs: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    fallback_from: Name | None = None
    copied: Name | None = None
    operator: str | None = None
    command: CommandAnswer | None = None
    withdrawn_event_id: str | None = None
    stage: _Key | None = None
    deadline_s: float | None = None
    stop_requested: bool | None = None
    stop_confirmed: bool | None = None
    remote_job_id: str | None = None
    next: str | None = None
    advice: str | None = None  # of a timeout
    partitions: tuple[Int, ...] = ()


class Event(EventFacts, kw_only=True):
    """A line of a timeline."""

    occurred_at: Time
    due_at: Time | None = None
    job: JobDetails | None = None


class Letter(Struct, frozen=True, omit_defaults=True, gc=False):
    """What only a dead letter has. `original` is as on the topic in JSON, with its bytes in base64."""

    advice: str | None = None
    answer: str | None = None
    answer_is_whole: bool | None = None
    history: tuple[dict[str, str], ...] = ()
    original: dict[str, Any] | None = None
    original_sha256: str | None = None


class ProviderFlag(Struct, kw_only=True, gc=False):
    """One thing that is known of a provider: a row of `ledger_flags`."""

    provider: str
    kind: FlagKind
    partition: int
    active: bool = False
    since_ms: int = 0
    heard_ms: int = 0
    operator: str | None = None
    failure_class: str | None = None
    error_code: str | None = None
    detail: str | None = None


event_of = msgspec.json.Decoder(Event).decode
