"""What the engine knows of one attempt at a document."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from hashlib import sha256
from math import inf

from msgspec.structs import replace

from streams.core.calls import Failure
from streams.core.engine.budget import Charge
from streams.core.engine.events import DocumentEnded
from streams.core.engine.partition import Partition
from streams.core.engine.segments import SegmentPlan
from streams.core.job import Job
from streams.core.lifecycle.inputs import Failed
from streams.core.row import RemoteJob, Row

PARALLEL_CALLS = 8  # of one document
STOPPING = Failure("rate_limited", "stopping")


@dataclass
class AttemptLosses:
    """An attempt makes many calls and reports one failure. That one must account for what all of them cost."""

    failure: Failure | None = None  # once it is set, no further call is made
    segments: int = 1
    size: int = 0
    billed: int = 0  # characters of answers that cannot be used
    lost: int = 0  # characters of requests that had no answer

    def stop(self, failure: Failure | None) -> None:
        self.failure = self.failure or failure

    def note(self, failure: Failure, characters: int, segments: int, size: int) -> None:
        if failure.billed:
            self.billed += characters
        elif failure.possibly_billed:
            self.lost += characters
        # Behind a failure that is retried, a bad answer would be bought a second time.
        if self.failure is None or (failure.billed and not self.failure.billed):
            self.failure, self.segments, self.size = failure, segments, size

    def report(self, call: str, failure: Failure, elapsed_s: float, *, progressed: bool = False) -> Failed:
        doubtful = self.lost if failure.billed else self.lost + self.billed
        return Failed(
            call=call,
            elapsed_s=elapsed_s,
            characters=self.billed if failure.billed else doubtful,
            lost=self.lost if failure.billed else 0,
            failure=replace(failure, possibly_billed=failure.possibly_billed or doubtful > 0),
            segments=self.segments,
            size=self.size if failure == self.failure else 0,
            progressed=progressed,
        )


class Wait(Enum):
    """What an attempt needs from the engine before it can go on."""

    START = auto()  # its record is not committed yet
    NOTHING = auto()
    PLAN = auto()
    TRANSLATIONS = auto()
    UPLOAD = auto()
    COMMIT = auto()  # of what it has reported about a remote job


@dataclass(eq=False)
class DocumentAttempt:
    """It is recorded like a call, and its row stays `calling` until it ends."""

    id: str
    partition: Partition
    job: Job
    provider: str
    row: Row  # as it was before the attempt
    level: int
    rank: int
    remote: RemoteJob | None
    commit: int | None  # the transaction that it waits for
    waits_for: Wait = Wait.START
    plan: SegmentPlan | None = None
    upload: int = 0  # the characters that its upload is expected to cost
    upload_charges: Sequence[Charge] | None = None  # once the upload is allowed
    calls: int = 0  # recorded or in flight
    in_calls: int = 0  # their characters
    losses: AttemptLosses = field(default_factory=AttemptLosses)
    is_cancelled: bool = False
    ended: DocumentEnded | None = None
    started_s: float = 0.0
    failed_s: float = inf  # when its first call failed, which can be long before it ends
    has_stored: bool = False  # translations that no later attempt needs to ask for
    # Segments go in order, so these calls carry whatever the last attempt had in flight when it failed.
    first_calls: set[str] = field(default_factory=set)
    has_lost_first_call: bool = False

    def call_recorded(self, call: str) -> None:
        self.calls += 1
        if len(self.first_calls) < PARALLEL_CALLS:
            self.first_calls.add(call)

    def has_progressed(self, failure: Failure) -> bool:
        """Whether it got further, and can go unspent without any text being paid for more than `max_attempts` times."""
        if failure.timeout and failure.timeout.remote_is_working:
            return True
        if self.losses.lost or self.losses.billed:
            # A text that is lost for the first time counts as one attempt, which an earlier loss may have spent.
            return self.has_stored and self.row.attempts > 0 and not self.has_lost_first_call
        return self.has_stored

    @property
    def upload_in_doubt(self) -> int:
        """Once the provider has named its job, the next attempt finds it, and the success accounts for its bill."""
        is_unnamed = self.remote is None or self.remote["phase"] == "uploading"
        return self.upload if self.upload_charges is not None and is_unnamed else 0

    @property
    def only_waits_for_others(self) -> bool:
        """Whether all that it lacks is in other jobs' calls."""
        return bool(self.plan and self.plan.awaited and not (self.plan.left or self.calls or self.losses.failure))

    @property
    def at_risk(self) -> int:
        return self.in_calls + self.losses.billed + self.losses.lost + self.upload_in_doubt

    @property
    def awaits_paid_answer(self) -> bool:
        return bool(self.calls) or (self.remote is not None and self.remote["phase"] != "uploaded")


def explain_time_limit(failure: Failure, row: Row, timeout_s: float) -> Failure:
    """A stage that the budget cut short is to blame only if it has timed out before."""
    if failure.timeout is None or failure.timeout.deadline_s >= timeout_s:
        return failure
    again = row.timeouts and row.timeout_stage == failure.timeout.stage
    advice = failure.advice if again else "Redrive it: what is paid for is kept."
    return replace(failure, advice=f"The job has used up its `budget` under [documents]. {advice}")


def id_prefixes(job: Job, row: Row) -> list[str]:
    """What the ids of a round's attempts start with: one for each interruption so far, and last the present one.

    An interrupted attempt can never succeed, so its artifact may go. Nothing else under `output` is known to be
    unnamed: an earlier round may have succeeded, and to a zombie its successor's artifact looks like any other.
    """
    round_ = sha256(f"{job.origin['topic']} {row.round} {row.started_ms}".encode()).hexdigest()[:8]
    return [f"{round_}-{number}-" for number in range(row.interruptions + 1)]
