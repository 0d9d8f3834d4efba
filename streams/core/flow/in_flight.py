"""The segments that are being paid for, and the jobs that wait for them in order not to pay again."""

from collections import Counter, deque
from collections.abc import Iterable
from itertools import islice
from typing import TypeAlias

JobPlace: TypeAlias = tuple[int, str]  # partition and key

_FAILURES_ALONE = 2


class _Line:
    __slots__ = ("failures", "idle_ticks", "jobs")

    def __init__(self) -> None:
        self.jobs: dict[JobPlace, None] = {}  # in order
        self.failures = self.idle_ticks = 0

    @property
    def most_calls(self) -> int:
        """One at a time, until the text itself seems to be at fault: then the jobs must not all take turns to fail."""
        return 1 + max(0, self.failures - _FAILURES_ALONE)


class SegmentsInFlight:
    """By digest. A segment counts from when its call is recorded until what came of that is committed."""

    def __init__(self) -> None:
        self.woken: deque[JobPlace] = deque()  # that wait no more
        self._calls: dict[str, int] = {}
        self._lines: dict[str, _Line] = {}

    def __len__(self) -> int:
        return len(self._calls)

    def must_wait(self, digest: str) -> bool:
        if digest not in self._calls:
            return False
        line = self._lines.get(digest)
        return line is None or self._calls[digest] >= line.most_calls

    def add(self, digest: str) -> None:
        self._calls[digest] = self._calls.get(digest, 0) + 1

    def count_anew(self, digests: Iterable[str]) -> None:
        self._calls = dict(Counter(digests))

    def wait(self, digest: str, job: JobPlace) -> None:
        self._lines.setdefault(digest, _Line()).jobs[job] = None

    def end(self, digest: str, *, is_answered: bool, is_the_texts_fault: bool) -> None:
        """After a failure only the next job is woken. The rest would just come back to wait for that one."""
        if calls := self._calls.pop(digest) - 1:
            self._calls[digest] = calls
        if line := self._lines.get(digest):
            line.failures, line.idle_ticks = line.failures + is_the_texts_fault, 0
            self._wake(
                digest, line, len(line.jobs) if is_answered else 1 + (is_the_texts_fault and line.most_calls > 1)
            )

    def tick(self) -> None:
        """The job that was woken may never call: it can have been cancelled, or sent to another provider."""
        for digest, line in [each for each in self._lines.items() if each[0] not in self._calls]:
            if line.idle_ticks:
                self._wake(digest, line, 2**line.idle_ticks)
            line.idle_ticks += 1

    def _wake(self, digest: str, line: _Line, count: int) -> None:
        for job in list(islice(line.jobs, count)):
            del line.jobs[job]
            self.woken.append(job)
        if not line.jobs:
            del self._lines[digest]
