"""Where an attempt at a document stands."""

from enum import Enum


class Verdict(Enum):
    TIMED_OUT = "timed_out"
    PROCESSING = "processing"
    INVALID_ARTIFACT = "invalid_artifact"
    VERIFIED = "verified"


def decide(*, now: float, deadline: float, worker_done: bool, artifact_valid: bool) -> Verdict:
    """Judge an attempt. Both times come from one monotonic clock.

    The deadline is looked at first, so a valid result that comes late is never delivered. Work that has timed out
    and is not done must be terminated.
    """
    if now >= deadline:
        return Verdict.TIMED_OUT
    if not worker_done:
        return Verdict.PROCESSING
    return Verdict.VERIFIED if artifact_valid else Verdict.INVALID_ARTIFACT
