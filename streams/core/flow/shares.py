"""What timeouts cost a tenant: some of its slots while others want them, and some of the size of its batches."""

from collections.abc import Collection
from math import inf

_LEAST_SHARE = 8  # a tenant keeps an eighth of the slots, however many of its calls hang
_LOST_PER_TIMEOUT = 2  # slots; each answer gives one back
_BATCH_GROWTH = 0.5  # jobs, for each full batch that is answered


class TenantShares:
    """A call that hangs holds its slot for a whole deadline, so equal turns would give its tenant nearly all slots."""

    def __init__(self, concurrency: int, max_texts: int, memory_s: float) -> None:
        self._concurrency, self._max_texts, self._memory_s = concurrency, max_texts, memory_s
        self._slots: dict[str, int] = {}
        self._batches: dict[str, float] = {}
        self._called_s: dict[str, float] = {}

    def most_calls(self, tenant: str, waiting: Collection[str]) -> float:
        """There is no limit while no other tenant has jobs waiting, or has had a call lately."""
        slots = self._slots.get(tenant)
        if slots is None or all(name == tenant for names in (waiting, self._called_s) for name in names):
            return inf
        return slots

    def most_jobs(self, tenant: str) -> int:
        """In one call. Every job of a batch whose answer is lost may be billed twice."""
        return int(self._batches.get(tenant, self._max_texts))

    def called(self, tenant: str, now_s: float) -> None:
        self._called_s[tenant] = now_s

    def answered(self, tenant: str, jobs: int) -> None:
        if tenant in self._slots:
            self._slots[tenant] += 1
            if self._slots[tenant] >= self._concurrency:
                del self._slots[tenant]
        if tenant in self._batches and jobs >= self.most_jobs(tenant):
            self._batches[tenant] += _BATCH_GROWTH
            if self._batches[tenant] >= self._max_texts:
                del self._batches[tenant]

    def timed_out(self, tenant: str) -> None:
        slots = self._slots.get(tenant, self._concurrency) - _LOST_PER_TIMEOUT
        self._slots[tenant] = max(1, self._concurrency // _LEAST_SHARE, slots)

    def lost_batch(self, tenant: str, jobs: int) -> None:
        self._batches[tenant] = min(self.most_jobs(tenant), jobs // 2)

    def forget_idle(self, now_s: float) -> None:
        for tenant in [name for name, at_s in self._called_s.items() if now_s - at_s > self._memory_s]:
            del self._called_s[tenant]
            self._slots.pop(tenant, None)
            self._batches.pop(tenant, None)
