"""What the ledger keeps: an entry for each job, its events, and each provider's pauses and hold."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from streams.core.events import Outcome
from streams.core.job import Origin
from streams.core.left_out import LeftOut
from streams.core.row import State
from streams.ledger.filters import Status
from streams.wire import outcomes

_EPOCH, _MILLISECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(milliseconds=1)

# Anyone with the right to write can put anything on an outcome topic, and one record must not stop the ledger.
_Key = Annotated[str, Meta(pattern=r"\A[!-~]{1,64}\Z")]
_Name = Annotated[str, Meta(max_length=2000)]
_Int = Annotated[int, Meta(ge=-(2**40), le=2**40)]
_Amount = Annotated[float, Meta(ge=0, le=1e18)]
_Time = Annotated[datetime, Meta(tz=True)]

HOLD = -1  # in place of a partition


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

    # Users' text: what a purge erases. It comes last, where a database need not read it to filter on the rest.
    error_message: str | None = None
    document_uri: str | None = None
    artifact_uri: str | None = None
    source_text: str | None = None
    translated_text: str | None = None
    metadata: str | None = None  # JSON
    letter: str | None = None  # JSON of a Letter


TEXT_FIELDS = Entry.__struct_fields__[Entry.__struct_fields__.index("error_message") :]


class JobDetails(Struct, frozen=True, omit_defaults=True, gc=False):
    language_from: _Name | None = None
    language_to: _Name | None = None
    format: _Name | None = None
    priority: _Int | None = None
    import_id: _Name | None = None
    characters: _Int | None = None
    retry_count: _Int = 0
    failed_at: _Time | None = None


class CommandAnswer(Struct, frozen=True, omit_defaults=True, gc=False):
    """A worker's answer to a command."""

    id: _Name
    action: str
    applied: bool
    partition: _Int | None = None
    labels: tuple[str, ...] = ()
    labels_added: tuple[str, ...] = ()
    labels_removed: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """An outcome without users' text. The fields are described in schemas/."""

    event_id: _Key
    kind: _Key  # an audit event's own; else success, dlq or timeout-evidence
    occurred_at: _Time
    job_key: _Key | None = None
    round: _Int | None = None
    state: State | None = None
    origin: Origin | None = None
    provider: _Name | None = None
    failure_class: _Name | None = None
    error_code: _Name | None = None
    reason: _Key | None = None
    detail: str | None = None
    tier: _Name | None = None
    due_at: _Time | None = None
    job: JobDetails | None = None
    attempt: _Int | None = None
    attempts: _Int = 0
    spent: bool | None = None
    possibly_billed: bool | None = None
    characters: _Int | None = None
    cost: _Amount | None = None
    reused: _Int = 0
    elapsed_s: float | None = None
    model: str | None = None
    parameters: str | None = None
    product_version: str | None = None
    repairs: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    fallback_from: _Name | None = None
    copied: _Name | None = None
    operator: str | None = None
    command: CommandAnswer | None = None
    withdrawn_event_id: str | None = None
    stage: _Key | None = None
    deadline_s: float | None = None
    stop_requested: bool | None = None
    stop_confirmed: bool | None = None
    remote_job_id: str | None = None
    next: str | None = None
    partitions: tuple[_Int, ...] = ()


class Letter(Struct, frozen=True, omit_defaults=True, gc=False):
    """What only a dead letter has. `original` is as on the topic in JSON, with its bytes in base64."""

    advice: str | None = None
    answer: str | None = None
    answer_is_whole: bool | None = None
    history: tuple[dict[str, str], ...] = ()
    original: dict[str, Any] | None = None
    original_sha256: str | None = None


class Content(JobDetails, frozen=True):
    """The part of an outcome that goes into the job's entry, and not into its timeline."""

    id: _Name | None = None
    tenant: _Name | None = None
    version: _Name | None = None
    locale: _Name | None = None
    reported_at: _Time | None = None
    metadata: Any = None
    source_text: str | None = None
    translated_text: str | None = None
    error_message: str | None = None
    document_uri: str | None = None
    artifact: dict[str, str] | None = None


class Arrival(Struct, frozen=True, gc=False):
    """One record of an outcome topic."""

    event: Event
    at_ms: int
    body: str  # the event as it is stored
    content: Content
    letter: str | None


class ProviderFlag(Struct, kw_only=True, gc=False):
    """A provider's pause on one partition, or its hold: a row of `ledger_providers`."""

    provider: str
    partition: int
    active: bool = False
    since_ms: int = 0
    heard_ms: int = 0
    operator: str | None = None
    failure_class: str | None = None
    error_code: str | None = None
    detail: str | None = None


def arrival_of(topic: Outcome, value: bytes) -> Arrival:
    """Raises ValueError, TypeError or RecursionError for a record that is not an outcome."""
    fields = outcomes.decode(topic, value)
    if topic != "audit":
        fields["kind"] = topic
    event = msgspec.convert(fields, Event)
    letter = msgspec.json.encode(msgspec.convert(fields, Letter)).decode() if topic == "dlq" else None
    body = msgspec.json.encode(event).decode()
    return Arrival(event, ms_of(event.occurred_at), body, msgspec.convert(fields, Content), letter)


event_of = msgspec.json.Decoder(Event).decode
