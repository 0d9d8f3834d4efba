"""Telling an outage from a poison job, by a fixed probe."""

from collections.abc import Iterable

from streams.core.calls import Failure, Translated

SUSPICIOUS_JOBS = 5  # distinct jobs that fail in a row before the provider is doubted

_FIRST_PROBE_S, _LONGEST_PROBE_S = 0.5, 30.0
_FIRST_WINDOW, _DOUBLING_S = 4, 0.5


class Breaker:
    """Open for calls, in doubt until a probe is back, or held until a probe passes."""

    def __init__(self) -> None:
        self.held: Failure | None = None  # why
        self.vouched_s = float("-inf")  # when the provider last showed that it works
        self.probe_due_s: float | None = None
        self._failing: set[str] = set()
        self._backoff_s = _FIRST_PROBE_S
        self._resumed_s = float("-inf")

    def window(self, concurrency: int, now_s: float) -> int:
        """How many calls may be in flight. It opens gradually, since a probe can pass where real work does not."""
        if self.held or len(self._failing) >= SUSPICIOUS_JOBS:
            return 0
        doublings = (now_s - self._resumed_s) / _DOUBLING_S
        return concurrency if doublings > 30 else min(concurrency, _FIRST_WINDOW << int(doublings))

    def observe(self, result: Translated | Failure, job_keys: Iterable[str], now_s: float) -> None:
        """Take note of how a job's call ended."""
        if self.held:
            return
        if not isinstance(result, Failure):
            self.vouched_s, self._backoff_s = now_s, _FIRST_PROBE_S
            self._failing.clear()
        elif result.failure_class in ("auth", "quota"):
            self._hold(result, now_s)
        elif result.failure_class == "transient":
            self._failing.update(job_keys)
            if len(self._failing) >= SUSPICIOUS_JOBS:
                self.ask(now_s)

    def ask(self, now_s: float) -> None:
        """Have a probe sent, unless one is on its way."""
        if self.probe_due_s is None:
            self.probe_due_s = now_s

    def probed(self, result: Translated | Failure, now_s: float) -> None:
        # A refusal of the probe's languages or text comes from a provider that is up.
        if isinstance(result, Failure) and result.failure_class in ("transient", "rate_limited", "auth", "quota"):
            self._hold(result, now_s)
            return
        if self.held:
            self._resumed_s = now_s
        self.held, self.probe_due_s, self.vouched_s = None, None, now_s
        self._failing.clear()

    def _hold(self, why: Failure, now_s: float) -> None:
        self.held = why
        self.probe_due_s = now_s + min(max(self._backoff_s, why.retry_after_s or 0), _LONGEST_PROBE_S)
        self._backoff_s = min(self._backoff_s * 2, _LONGEST_PROBE_S)
