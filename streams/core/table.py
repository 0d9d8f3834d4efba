"""The keys of the dedupe table, which are the same in the changelog and in the local store."""

# One of these, then the job key, the provider's name or nothing.
ROW, JOB, PART, PROVIDER, INPUTS, LAYOUT = b"r/", b"j/", b"s/", b"p/", b"m/inputs", b"m/layout"


class TooLarge(Exception):
    """A record does not fit its topic, even in its smallest form."""


def part_key(job_key: str, number: int) -> bytes:
    return b"%s%s/%d" % (PART, job_key.encode(), number)
