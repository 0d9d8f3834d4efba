"""What the worker knows of one document attempt while it runs."""

import asyncio
from dataclasses import dataclass, field
from hashlib import sha256

from msgspec.structs import replace

from streams.core.calls import Failure
from streams.core.job import Job
from streams.core.lifecycle.inputs import Failed
from streams.core.row import Row
from streams.documents.attempt import Remote
from streams.worker.calls import new_call_id
from streams.worker.line import Line, Request
from streams.worker.shard import Shard
from streams.worker.tasks import Tasks

STOPPING = Failure("rate_limited", "stopping")


@dataclass
class Trouble:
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

    def report(self, call: str, failure: Failure, elapsed_s: float) -> Failed:
        size = self.size if failure is self.failure else 0
        doubtful = self.lost if failure.billed else self.lost + self.billed
        return Failed(
            call=call,
            elapsed_s=elapsed_s,
            characters=self.billed if failure.billed else doubtful,
            failure=replace(failure, possibly_billed=failure.possibly_billed or doubtful > 0),
            segments=self.segments,
            size=size,
        )


@dataclass(eq=False)
class Running:
    """One attempt. It is recorded like a call, and its row stays `calling` until it ends."""

    shard: Shard
    line: Line
    job: Job
    row: Row  # as it was before the attempt
    id: str = field(default_factory=new_call_id)
    task: asyncio.Task[None] | None = None
    calls: set[asyncio.Task[None]] = field(default_factory=set)
    remote: Remote | None = None
    admitted: int = 0  # characters charged to the daily budget for an upload
    repairs: tuple[str, ...] = ()
    trouble: Trouble = field(default_factory=Trouble)

    @property
    def wanted(self) -> bool:
        row = self.shard.row(self.job.key) if self.shard.active else None
        return row is not None and row.state == "calling" and row.call == self.id

    @property
    def awaits_paid_answer(self) -> bool:
        return bool(self.calls) or (self.remote is not None and self.remote.phase != "uploaded")

    async def take_slot(self, characters: int, tasks: Tasks) -> Failure | None:
        """Take one of the provider's slots, which the caller gives back; or learn why it is held."""
        request = Request(self.job.tenant or "", characters, asyncio.get_running_loop().create_future())
        self.line.requests.append(request)
        tasks.wake()
        try:
            return await request.granted
        except asyncio.CancelledError:
            if request.granted.done() and not request.granted.cancelled() and request.granted.result() is None:
                self.return_unused_slot(characters)
            raise

    def return_unused_slot(self, characters: int) -> None:
        self.line.lend(-1)
        self.line.account.charge(-characters)


def explain_budget(failure: Failure, row: Row, timeout_s: float) -> Failure:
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
