"""How long jobs will take, from the providers' configured limits."""

from collections import Counter, defaultdict
from math import ceil

from streams.config.providers import ProviderSettings
from streams.config.settings import Settings
from streams.core.job import Job
from streams.core.row import Lane, lane_of

CALL_S = 1.0  # assumed: nothing is known of a provider's speed beforehand
_DAY_S = 86_400


class Workload:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._texts, self._characters = Counter[Lane](), Counter[Lane]()
        self._first_wait_s = 0.0

    def add(self, job: Job, segments: list[int], wait_ms: int) -> None:
        """`segments` are the lengths of those that need a call."""
        lane = lane_of(job)
        self._texts[lane] += len(segments)
        self._characters[lane] += sum(segments)
        self._first_wait_s = max(self._first_wait_s, wait_ms / 1000)

    def seconds(self) -> float:
        """For one worker, if every call succeeds. Providers work side by side; documents are not counted."""
        lanes = defaultdict[str, list[Lane]](list)
        for lane in self._texts:
            lanes[lane.provider].append(lane)
        working = [self._working_s(self._settings.providers[name], each) for name, each in lanes.items()]
        return round(self._first_wait_s + max(working, default=0), 1)

    def _working_s(self, provider: ProviderSettings, lanes: list[Lane]) -> float:
        from streams.providers.client import limits_of  # its HTTP client is slow to load

        limits = limits_of(provider)
        requests, characters = Counter[str](), Counter[str]()  # by tenant
        for lane in lanes:
            requests[lane.tenant] += ceil(
                max(self._texts[lane] / limits.max_texts, self._characters[lane] / limits.max_request)
            )
            characters[lane.tenant] += self._characters[lane]
        rates = [
            (requests.total(), provider.requests_per_second),
            (characters.total(), provider.characters_per_second),
            (max(requests.values()), provider.tenant_requests_per_second),
            (max(characters.values()), provider.tenant_characters_per_second),
        ]
        cost = characters.total() * (provider.price_per_million_chars or 0) / 1_000_000
        budgets = [(characters.total(), provider.daily_characters), (cost, provider.daily_cost)]
        return max(
            ceil(requests.total() / provider.concurrency) * CALL_S,
            *(needed / rate for needed, rate in rates if rate),
            *((ceil(needed / budget) - 1) * _DAY_S for needed, budget in budgets if budget),
            0,
        )
