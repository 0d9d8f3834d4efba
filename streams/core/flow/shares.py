"""What timeouts cost a tenant: some of its slots while others want them, and some of the size of its batches."""

from collections.abc import Collection
from dataclasses import dataclass
from math import inf

_LEAST_SHARE = 8  # a tenant keeps an eighth of the slots, however many of its calls hang
_LOST_PER_TIMEOUT = 2  # slots; each answer gives one back
_FIRST_BATCH = 50  # jobs. If one text in a hundred hangs, batches of this size add 40% to the bill.
_BATCH_GROWTH = 0.5  # jobs, for each full batch that is answered
_MEMORY = 10  # deadlines without a call, after which a tenant is forgotten


@dataclass(slots=True)
class _Share:
    slots: int
    batch: float
    grows_s: float  # until a first deadline has passed, a call that hangs looks like any other
    called_s: float


class TenantShares:
    """A call that hangs holds its slot for a whole deadline, so equal turns would give its tenant nearly all slots."""

    def __init__(self, concurrency: int, max_texts: int, timeout_s: float) -> None:
        self._concurrency, self._max_texts, self._timeout_s = concurrency, max_texts, timeout_s
        self._shares: dict[str, _Share] = {}

    def most_calls(self, tenant: str, waiting: Collection[str]) -> float:
        """There is no limit while no other tenant has jobs waiting, or has had a call lately."""
        share = self._shares.get(tenant)
        if share is None or share.slots == self._concurrency:
            return inf
        return share.slots if len(self._shares) > 1 or any(name != tenant for name in waiting) else inf

    def most_jobs(self, tenant: str) -> int:
        """In one call. Every job of a batch whose answer is lost may be billed twice."""
        return int(share.batch) if (share := self._shares.get(tenant)) else _FIRST_BATCH

    def called(self, tenant: str, now_s: float) -> None:
        self._share(tenant, now_s).called_s = now_s

    def answered(self, tenant: str, jobs: int, now_s: float) -> None:
        share = self._share(tenant, now_s)
        share.slots = min(self._concurrency, share.slots + 1)
        if jobs >= int(share.batch) and (share.batch < _FIRST_BATCH or now_s >= share.grows_s):
            share.batch = min(self._max_texts, share.batch + _BATCH_GROWTH)

    def timed_out(self, tenant: str, now_s: float) -> None:
        share = self._share(tenant, now_s)
        share.slots = max(1, self._concurrency // _LEAST_SHARE, share.slots - _LOST_PER_TIMEOUT)

    def lost_batch(self, tenant: str, jobs: int, now_s: float) -> None:
        share = self._share(tenant, now_s)
        share.batch = min(share.batch, jobs // 2)

    def forget_idle(self, now_s: float) -> None:
        oldest_s = now_s - _MEMORY * self._timeout_s
        self._shares = {tenant: share for tenant, share in self._shares.items() if share.called_s >= oldest_s}

    def _share(self, tenant: str, now_s: float) -> _Share:
        if (share := self._shares.get(tenant)) is None:
            share = self._shares[tenant] = _Share(self._concurrency, _FIRST_BATCH, now_s + self._timeout_s, now_s)
        return share
