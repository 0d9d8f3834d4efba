"""What happens to an engine. Most are the one answer that an effect gets."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from streams.core.calls import Delivered, Failure, Format, Translated
from streams.core.engine.segments import SegmentPlan
from streams.core.engine.settings import EngineSettings
from streams.core.row import RemoteJob
from streams.core.table import CommitResult


class Assigned(Struct, frozen=True):
    """Comes after every rebalance, also one that adds nothing. `generation` is what commits are fenced with."""

    partitions: Sequence[int]
    generation: bytes


class Revoked(Struct, frozen=True):
    """The group waits for HandOver."""

    partitions: Sequence[int]
    generation: bytes


class Lost(Struct, frozen=True):
    """The group has gone on without this worker."""


class Stopping(Struct, frozen=True):
    """The process is to end. It waits for Stop."""


class Reconfigured(Struct, frozen=True):
    """The providers, the policy and the masker are new. Every provider that there was is still among them."""

    settings: EngineSettings


class Restored(Struct, frozen=True):
    partition: int
    epoch: int
    unfinished: int


class DamageFound(Struct, frozen=True):
    """A write or a restore has found the local table damaged."""

    why: str


class EraseWanted(Struct, frozen=True):
    """Purged text may still be in the local table's files."""


class InputRecord(Struct, frozen=True, gc=False):
    offset: int
    timestamp_ms: int
    key: bytes
    value: bytes


class Fetched(Struct):
    """What has come of one partition of one input."""

    topic: str
    partition: int
    epoch: int
    position: int  # the next offset to read
    records: list[InputRecord] = []
    end: int | None = None  # the partition's end, if it was reached
    gaps: list[tuple[int, int]] = []  # that retention has left: the offset that was expected, and the first one kept


class RecordsFetched(Struct, frozen=True):
    batches: Sequence[Fetched]


class CommitEnded(Struct, frozen=True):
    """What was committed is in the local table by now."""

    result: CommitResult


class CallEnded(Struct, frozen=True, gc=False):
    provider: str
    call: str
    result: Translated | Failure
    elapsed_s: float


class ProbeEnded(Struct, frozen=True):
    provider: str
    result: Translated | Failure


class SegmentsPlanned(Struct, frozen=True):
    id: str
    plan: SegmentPlan | Failure


class LogStartFound(Struct, frozen=True):
    """The first offset that each partition of `failures` still has; empty if Kafka did not say."""

    offsets: Mapping[str, int]


class DocumentParsed(Struct, frozen=True):
    """The attempt waits for ResumeDocument with the translations."""

    attempt: str
    texts: list[str]
    format: Format


class UploadWanted(Struct, frozen=True):
    """The attempt waits for ResumeDocument, which says that the rates and the budget allow it."""

    attempt: str
    characters: int


class RemoteJobReported(Struct, frozen=True):
    """The attempt waits for ResumeDocument, which says that this is committed."""

    attempt: str
    remote: RemoteJob | None


class DocumentEnded(Struct, frozen=True):
    """Comes once for every StartDocument. There is no result if the attempt was cancelled."""

    attempt: str
    result: Delivered | Failure | None
    elapsed_s: float


DocumentEvent: TypeAlias = DocumentParsed | UploadWanted | RemoteJobReported | DocumentEnded
EngineEvent: TypeAlias = (
    Assigned
    | Revoked
    | Lost
    | Stopping
    | Reconfigured
    | Restored
    | DamageFound
    | EraseWanted
    | RecordsFetched
    | CommitEnded
    | CallEnded
    | ProbeEnded
    | SegmentsPlanned
    | LogStartFound
    | DocumentEvent
)
