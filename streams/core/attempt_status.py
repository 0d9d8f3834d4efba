"""Where an attempt at a document stands."""

from enum import Enum


class AttemptStatus(Enum):
    TIMED_OUT = "timed_out"
    PROCESSING = "processing"
    INVALID_ARTIFACT = "invalid_artifact"
    VERIFIED = "verified"


def decide(*, now: float, deadline: float, worker_done: bool, artifact_valid: bool) -> AttemptStatus:
    """Judge an attempt. Both times come from one monotonic clock.

    The deadline is looked at first, so a valid result that comes late is never delivered. Work that has timed out
    and is not done must be terminated.
    """
    if now >= deadline:
        return AttemptStatus.TIMED_OUT
    if not worker_done:
        return AttemptStatus.PROCESSING
    return AttemptStatus.VERIFIED if artifact_valid else AttemptStatus.INVALID_ARTIFACT
