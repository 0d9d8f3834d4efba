"""One provider, as a worker sees it: what is due for it, and whether it may be called now."""

import asyncio
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

from streams.core.calls import Failure, Translated
from streams.core.flow.backlog import Backlog
from streams.core.flow.breaker import Breaker
from streams.core.flow.rates import Buckets, Throttle
from streams.providers.client import Provider
from streams.worker.account import Account
from streams.worker.calls import Call, Reply

BUDGET_SPENT = Failure("quota", "daily_budget", "The daily budget is spent.")
PAUSED = Failure("rate_limited", "paused", "An operator has paused the provider.")

_COMMITS_AHEAD = 3  # an answer waits for the commit under way, then its successor for the next; and both vary
_MOST_AHEAD = 2  # times the concurrency
_SMOOTHING = 0.1


@dataclass(slots=True)
class Request:
    """A document attempt's request for a slot. It is answered with None, or with why the provider is held."""

    tenant: str
    characters: int
    granted: asyncio.Future[Failure | None]


class Line:
    def __init__(self, provider: Provider, account: Account, ageing_s: float) -> None:
        self.provider, self.account = provider, account
        self.texts, self.documents = Backlog(ageing_s), Backlog(ageing_s)
        self.requests: deque[Request] = deque()
        self.breaker, self.throttle = Breaker(), Throttle()

        self.claimed = 0  # calls that are recorded or in flight, and long texts that are being planned
        self.running = 0
        self.for_documents = 0  # of those running
        self.documents_first = True  # documents and texts take turns
        self.ready: deque[Call] = deque()  # committed, and waiting for a slot
        self.probing = False
        self.doubted: list[Reply] = []  # last failures of jobs, kept back until the provider is vouched for or held
        self.refunds: list[Reply] = []  # what gives back the attempts spent since it was last vouched for
        self.needs = 0  # the characters of the next call, if the budget was short of them

        settings = provider.settings
        self._buckets = Buckets(settings.requests_per_second, settings.characters_per_second)
        self.starting = Buckets(settings.requests_per_second, settings.characters_per_second)
        self._tenant_rates = settings.tenant_requests_per_second, settings.tenant_characters_per_second
        self._tenants: dict[str, Buckets] = {}
        self.call_s = self._commit_s = 0.0

    @property
    def held(self) -> Failure | None:
        """Why no new call is recorded, if that will last."""
        if self.account.paused:
            return PAUSED
        return self.breaker.held or (BUDGET_SPENT if self.needs and not self.account.affords(self.needs) else None)

    @property
    def ready_s(self) -> float:
        return max(self._buckets.ready_s, self.throttle.ready_s)

    @property
    def starts_s(self) -> float:
        """When a committed call may start. Calls that a slow commit has piled up must keep to the rates too."""
        return max(self.starting.ready_s, self.throttle.paused_until_s)

    def budget(self) -> float:
        """The characters that the next call may have."""
        left = self.account.left()
        return self.needs if self.needs > left and self.account.affords(self.needs) else left

    def tenant_ready_s(self, tenant: str) -> float:
        buckets = self._tenants.get(tenant)
        return buckets.ready_s if buckets else 0.0

    def slots(self, now_s: float) -> int:
        return 0 if self.account.paused else self.breaker.window(self.provider.settings.concurrency, now_s)

    def capacity(self, now_s: float) -> int:
        """The slots, and as many calls again as will end before the next ones can be committed."""
        ahead = min(_MOST_AHEAD, _COMMITS_AHEAD * self._commit_s / self.call_s) if self.call_s else 0
        return ceil(self.slots(now_s) * (1 + ahead))

    def pay(self, tenant: str, characters: int, now_s: float) -> None:
        share = self.account.share
        self.needs = 0
        self.account.charge(characters)
        self.throttle.take(now_s)
        self._buckets.take(characters, share, now_s)
        if any(self._tenant_rates):
            self._tenants.setdefault(tenant, Buckets(*self._tenant_rates)).take(characters, share, now_s)

    def lend(self, slots: int) -> None:
        """Give a slot to a document, or take it back."""
        self.claimed += slots
        self.running += slots
        self.for_documents += slots

    def committed(self, took_s: float) -> None:
        self._commit_s += _SMOOTHING * (took_s - self._commit_s) if self._commit_s else took_s

    def ended(
        self, result: Translated | Failure, keys: Iterable[str], characters: int, took_s: float, now_s: float
    ) -> None:
        """Learn from a call's result, before the next call is started."""
        self.breaker.observe(result, keys, now_s)
        if not isinstance(result, Failure):
            self.throttle.passed()
            self.refunds.clear()
            self.call_s += _SMOOTHING * (took_s - self.call_s) if self.call_s else took_s
            return
        if result.failure_class == "rate_limited":
            self.throttle.refused(result.retry_after_s, now_s)
        if not (result.billed or result.possibly_billed):
            self.account.charge(-characters)

    def tick(self, now_s: float) -> None:
        self.throttle.tick(now_s)
        self._tenants = {name: buckets for name, buckets in self._tenants.items() if buckets.ready_s > now_s - 1}
        self.review()

    def review(self) -> None:
        held = self.breaker.held or self.held
        self.account.review(out_of_money=held is not None and held.failure_class == "quota")
