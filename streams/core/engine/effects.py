"""What an engine asks its shell to do. Each says what it promises, and which event answers it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from streams.core.calls import Artifact, Failure, Options, Request
from streams.core.engine.segments import SegmentPlan
from streams.core.events import Event
from streams.core.job import Job
from streams.core.row import RemoteJob


class ReadFrom(Struct, frozen=True, gc=False):
    topic: str
    partition: int
    epoch: int
    offset: int


class Fetch(Struct, frozen=True):
    """Read committed records of these inputs and no others. RecordsFetched comes soon, also if there are none."""

    inputs: Sequence[ReadFrom]


class OutputRecord(Struct, frozen=True, gc=False):
    topic: str
    key: bytes
    value: bytes
    partition: int | None = None  # None is by key
    traceparent: str = ""


class PartitionCommit(Struct, frozen=True):
    partition: int
    records: Sequence[OutputRecord]
    writes: Mapping[bytes, bytes | None]  # to the changelog, and then to the local table
    offsets: Mapping[str, int]  # by input topic


class Commit(Struct, frozen=True):
    """One Kafka transaction, which fails unless `generation` is the group's. CommitEnded answers it."""

    partitions: Sequence[PartitionCommit]
    generation: bytes


class Restore(Struct, frozen=True):
    """Bring the local table up to the changelog's end, once no earlier transaction can still commit.

    Restored answers for each partition. Restore, Wipe and ResetTable are carried out in the order given.
    """

    epochs: Mapping[int, int]  # by partition


class CancelRestore(Struct, frozen=True):
    epoch: int


class Wipe(Struct, frozen=True):
    """Delete the local copy of these partitions. With `erase`, then rewrite the table's files."""

    partitions: Sequence[int]
    erase: bool


class ResetTable(Struct, frozen=True):
    """Replace the local table with an empty one."""


class HandOver(Struct, frozen=True):
    """The partitions that were revoked may go to their next owner."""


class Stop(Struct, frozen=True):
    """Nothing is left to drain."""


class StartCall(Struct, frozen=True, gc=False):
    """CallEnded answers it, by the provider's timeout."""

    provider: str
    call: str
    request: Request


class Probe(Struct, frozen=True):
    """ProbeEnded answers it."""

    provider: str
    request: Request


class PlanSegments(Struct, frozen=True):
    """Pure work that is too slow for the loop. SegmentsPlanned answers it."""

    id: str
    work: Callable[[], SegmentPlan | Failure]


class FindLogStart(Struct, frozen=True):
    """LogStartFound answers it."""


class StartDocument(Struct, frozen=True, kw_only=True):
    attempt: str
    job: Job
    provider: str
    options: Options
    remote: RemoteJob | None
    artifact_id: str
    interrupted: Sequence[str]  # what the ids start with of artifacts that no success can name
    deadline_s: float


class ResumeDocument(Struct, frozen=True):
    """The answer to what the attempt waits for: a plan with all its segments translated, a plain yes, or why not."""

    attempt: str
    answer: SegmentPlan | Failure | None


class CancelDocument(Struct, frozen=True):
    attempt: str


class DiscardArtifact(Struct, frozen=True):
    """No success will ever name it."""

    artifact: Artifact


class Report(Struct, frozen=True):
    """These events are committed, and may be counted and logged."""

    events: list[Event]


class Log(Struct, frozen=True):
    level: Literal["info", "warning", "error"]
    message: str
    fields: Mapping[str, object]


Effect: TypeAlias = (
    Fetch
    | Commit
    | Restore
    | CancelRestore
    | Wipe
    | ResetTable
    | HandOver
    | Stop
    | StartCall
    | Probe
    | PlanSegments
    | FindLogStart
    | StartDocument
    | ResumeDocument
    | CancelDocument
    | DiscardArtifact
    | Report
    | Log
)
