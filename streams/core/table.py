"""The dedupe table's keys, which are the same in the changelog and in the local store, and how a write can end."""

from enum import Enum, auto

# One of these, then the job key, the provider's name or nothing.
ROW, JOB, PART, PROVIDER, INPUTS, LAYOUT = b"r/", b"j/", b"s/", b"p/", b"m/inputs", b"m/layout"


class TooLarge(Exception):
    """A record does not fit its topic, even in its smallest form."""


class CommitResult(Enum):
    COMMITTED = auto()
    ABORTED = auto()  # nothing of it is visible, so it can be sent again
    UNKNOWN = auto()  # only Kafka can tell: read the state again


def part_key(job_key: str, number: int) -> bytes:
    return b"%s%s/%d" % (PART, job_key.encode(), number)
