"""The dedupe table's keys, which are the same in the changelog and in the local store, and how a write can end."""

from enum import Enum, auto

# One of these, then the job key, the provider's name or nothing.
ROW, JOB, PART, PROVIDER, INPUTS, LAYOUT = b"r/", b"j/", b"s/", b"p/", b"m/inputs", b"m/layout"
MEMORY = b"t/"  # and then the job key, a slash and a segment's digest


class TooLarge(Exception):
    """A record does not fit its topic, even in its smallest form."""


class CommitResult(Enum):
    COMMITTED = auto()
    ABORTED = auto()  # nothing of it is visible, so it can be sent again
    UNKNOWN = auto()  # only Kafka can tell: read the state again


def part_key(job_key: str, number: int) -> bytes:
    return b"%s%s/%d" % (PART, job_key.encode(), number)


def memory_key(job_key: str, digest: str) -> bytes:
    return b"%s%s/%s" % (MEMORY, job_key.encode(), digest.encode())


def job_and_digest(key: bytes) -> tuple[str, str]:
    """Of a key that `memory_key` has made."""
    _, job_key, digest = key.decode().split("/")
    return job_key, digest
