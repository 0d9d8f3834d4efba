"""What can happen to a job inside the worker. Retries, verdicts and commands come from streams.core.job."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from streams.core.calls import Artifact, Failure
from streams.core.events import CopyReason
from streams.core.job import Command, Retry, Verdict
from streams.core.left_out import LeftOut
from streams.core.policy import ChosenOptions
from streams.core.row import Part, RemoteJob

# What a failure is due to: the job, a provider that fails everyone, or a language that only this provider may lack.
Blame: TypeAlias = Literal["job", "provider", "language"]


class CallRecorded(Struct, frozen=True, gc=False):
    """The job is put into a call, which may cost this many characters."""

    call: str
    characters: int
    sent_to: str = ""  # the provider, where that may be a fallback


class RiskChanged(Struct, frozen=True, gc=False):
    """A document attempt now has this many characters that may be billed and that no audit event has yet."""

    call: str
    characters: int


class Unsendable(Struct, frozen=True, gc=False):
    """The job's turn came, but no request can be made of it."""

    failure: Failure
    declined_by: str = ""  # the fallback that it is too large for, if another provider could take it


class Copied(Struct, frozen=True, gc=False):
    """The job's turn came, and its text needs no translation."""

    text: str
    reason: CopyReason
    repairs: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()


class Reused(Struct, frozen=True, kw_only=True, gc=False):
    """The memory had all that was left to translate."""

    text: str
    characters: int  # that came from the memory
    provider: str  # whose answers they are
    left_out: tuple[LeftOut, ...] = ()
    repairs: tuple[str, ...] = ()
    detected: str | None = None


class Released(Struct, frozen=True, gc=False):
    """A call that was recorded is known not to have cost anything that is not stored."""

    call: str


class Interrupted(Struct, frozen=True, gc=False):
    """A call may have been sent, and its answer will never come."""

    call: str


class Answered(Struct, frozen=True, kw_only=True, gc=False):
    """A call gave a result that passed the checks."""

    call: str
    elapsed_s: float
    characters: int
    text: str | None = None  # the whole translation, once no further call is needed
    part: Part | None = None  # this call's segments
    artifact: Artifact | None = None
    left_out: tuple[LeftOut, ...] = ()
    repairs: tuple[str, ...] = ()
    copied: CopyReason | None = None  # of a document
    reused: int = 0  # characters of the whole job
    detected: str | None = None
    chosen: ChosenOptions | None = None  # as they were when the call was sent


class Failed(Struct, frozen=True, kw_only=True, gc=False):
    """A call gave no usable result."""

    call: str
    elapsed_s: float
    characters: int
    failure: Failure
    jobs: int = 1  # that shared the call
    segments: int = 1  # of this job in the call
    size: int = 0  # of the largest, in the provider's unit
    part: Part | None = None  # the segments of a suspect answer that passed the checks
    lost: int = 0  # characters of a document's other calls, whose answers were lost
    progressed: bool = False  # a document got further, so the attempt is not spent
    blame: Blame = "job"
    may_decline: bool = False  # this is a fallback, and another provider could take the job
    chosen: ChosenOptions | None = None


class SegmentsPaid(Struct, frozen=True, gc=False):
    """A running document attempt has paid for some segments."""

    call: str
    part: Part
    characters: int
    at_risk: int  # the attempt's other characters, as in RiskChanged
    number: int | None = None  # of the part, once that is known: the same input is then never stored twice


class RemoteJobChanged(Struct, frozen=True, gc=False):
    """A running document attempt is about to act on, or has heard of, a job at the provider."""

    call: str
    remote: RemoteJob | None


class AttemptGivenBack(Struct, frozen=True, gc=False):
    """The failure of this call turned out to be part of an outage."""

    call: str
    round: int


class Oversize(Struct, frozen=True, gc=False):
    """What `cause` leads to does not fit a topic."""

    cause: "Input"
    part_fits: bool = False  # so that what was paid for can be kept


class ClockSetBack(Struct, frozen=True, gc=False):
    """The job's wait began at a time that is still to come."""


class Sweep(Struct, frozen=True, gc=False):
    """Time has passed. `log_start` is the first offset that each partition of `failures` still has."""

    log_start: Mapping[str, int]


Input: TypeAlias = (
    Retry
    | Verdict
    | Command
    | CallRecorded
    | RiskChanged
    | Unsendable
    | Copied
    | Reused
    | Released
    | Interrupted
    | Answered
    | Failed
    | SegmentsPaid
    | RemoteJobChanged
    | AttemptGivenBack
    | Oversize
    | ClockSetBack
    | Sweep
)
