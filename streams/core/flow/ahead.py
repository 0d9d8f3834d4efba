"""How many calls to record before there are slots for them, so that a slot never waits for a commit.

More than that does harm: they are held in memory, and after a crash each is audited as possibly billed.
"""

from math import ceil

# An answer waits for the commit under way, and the call that takes its slot waits for the next.
_COMMITS = 2.3
# Quick commits vary a lot, so they get this margin, up to so many calls a slot.
_QUICK_COMMITS, _MOST_FOR_QUICK = 5, 2
# Slow commits get more calls than that, up to this size. A provider that answers at once is no reason for them.
_MOST_CHARS, _CHARS_A_JOB = 2_000_000, 500
_QUICKEST_CALL_S = 0.1
_SMOOTHING = 0.1


class CallsAhead:
    def __init__(self) -> None:
        self._call_s = self._call_chars = 0.0  # on average

    def answered(self, elapsed_s: float, jobs: int, characters: int) -> None:
        weight = _SMOOTHING if self._call_s else 1
        self._call_s += weight * (elapsed_s - self._call_s)
        self._call_chars += weight * (characters + _CHARS_A_JOB * jobs - self._call_chars)

    def count(self, slots: int, commit_s: float) -> int:
        if not self._call_s:
            return 0
        for_quick = slots * min(_MOST_FOR_QUICK, _QUICK_COMMITS * commit_s / self._call_s)
        for_slow = slots * _COMMITS * commit_s / max(self._call_s, _QUICKEST_CALL_S)
        return ceil(max(for_quick, min(for_slow, _MOST_CHARS / self._call_chars)))
