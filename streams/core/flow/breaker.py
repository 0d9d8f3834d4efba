"""Whether a provider may be called, and since when it is known to work."""

from collections.abc import Iterable
from math import inf

from streams.core.calls import REFUSALS, UNREADABLE_REPLY, Failure

SUSPICIOUS_JOBS = 5  # distinct jobs that fail in a row before the provider is doubted

_FIRST_PROBE_S, _LONGEST_PROBE_S = 0.5, 30.0
_LONGEST_BILLED_PROBE_S = 300.0  # a provider that answers badly is paid for each probe
_FIRST_WINDOW, _DOUBLING_S = 4, 0.5
_CALM_S = 60.0  # a hold that begins sooner after the last, with no answer between them, is the same trouble


class Breaker:
    """Open for calls, in doubt until a probe is back, or held until a probe passes."""

    def __init__(self) -> None:
        self.held: Failure | None = None  # why
        self.held_since_s = inf
        # When the latest request that was answered had been sent. Its end would prove less: as an allowance runs out,
        # the last slow answers arrive after the first quick refusals.
        self.worked_s = -inf
        self.probe_due_s: float | None = None
        self._failing: set[str] = set()
        self._backoff_s = _FIRST_PROBE_S
        self._resumed_s = -inf
        self._last_hold: Failure | None = None

    def window(self, concurrency: int, now_s: float) -> int:
        """How many calls may be in flight. It opens gradually, since a probe can pass where real work does not."""
        if self.held or len(self._failing) >= SUSPICIOUS_JOBS:
            return 0
        doublings = (now_s - self._resumed_s) / _DOUBLING_S
        return concurrency if doublings > 30 else min(concurrency, _FIRST_WINDOW << int(doublings))

    def hold_since(self, at_s: float) -> Failure | None:
        """The hold that is in force, or that was at some time from `at_s` on."""
        return self.held or (self._last_hold if self._resumed_s >= at_s else None)

    def answered(self, sent_s: float) -> None:
        """A job's call had a well-formed answer."""
        if not self.held:
            self.worked_s, self._backoff_s, self.held_since_s = max(self.worked_s, sent_s), _FIRST_PROBE_S, inf
            self._failing.clear()

    def failed(self, failure: Failure, job_keys: Iterable[str], now_s: float) -> None:
        if self.held or failure.failure_class == "rate_limited":
            return
        if failure.failure_class in ("auth", "quota"):
            self.hold(failure, now_s)
            return
        keys = list(job_keys)
        self._failing.update(keys[:1] if failure.failure_class in REFUSALS else keys)  # one text gets a batch refused
        if len(self._failing) >= SUSPICIOUS_JOBS or failure.code == UNREADABLE_REPLY:
            self.ask(now_s)

    def ask(self, now_s: float) -> None:
        """Have a probe sent, unless one is on its way."""
        if self.probe_due_s is None:
            self.probe_due_s = now_s

    def probe_now_if_held(self, now_s: float) -> None:
        if self.held:
            self.probe_due_s, self._backoff_s = now_s, _FIRST_PROBE_S

    def probe_passed(self, sent_s: float, now_s: float) -> None:
        if self.held:
            self._resumed_s, self._last_hold = now_s, self.held
        self.held, self.probe_due_s, self.worked_s = None, None, max(self.worked_s, sent_s)
        self._failing.clear()

    def hold(self, why: Failure, now_s: float) -> None:
        if not self.held and (self.held_since_s == inf or now_s - self._resumed_s > _CALM_S):
            self.held_since_s = now_s
        longest_s = _LONGEST_BILLED_PROBE_S if why.billed else _LONGEST_PROBE_S
        self.held, self.probe_due_s = why, now_s + min(max(self._backoff_s, why.retry_after_s or 0), longest_s)
        self._backoff_s = min(self._backoff_s * 2, longest_s)


class UploadQuota:
    """Documents have an allowance of their own, of which a probe with a text proves nothing. So uploads are tried."""

    def __init__(self, remembered_s: float) -> None:
        self.spent_since_s = inf
        self._remembered_s = remembered_s  # longer than a document waits for its next try
        self._why: Failure | None = None
        self._retry_s, self._backoff_s = -inf, _FIRST_PROBE_S

    def spent(self, now_s: float) -> Failure | None:
        """Until an upload is taken, or none has been tried for a long time."""
        return self._why if now_s < self._retry_s + self._remembered_s else None

    def refusal(self, now_s: float) -> Failure | None:
        """Why it is too soon to try again."""
        return self._why if now_s < self._retry_s else None

    def refused(self, why: Failure, now_s: float) -> None:
        if not self.spent(now_s):
            self.spent_since_s, self._backoff_s = now_s, _FIRST_PROBE_S
        if not self.refusal(now_s):
            self._retry_s, self._backoff_s = now_s + self._backoff_s, min(self._backoff_s * 2, _LONGEST_BILLED_PROBE_S)
        self._why = why

    def reset(self) -> None:
        self._why = None
