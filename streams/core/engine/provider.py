"""One provider, as a worker sees it: whether it may be called now, and which of its recorded calls starts next."""

from collections.abc import Callable, Collection, Iterable, Iterator
from math import inf

from msgspec import Struct

from streams.core.calls import Failure, Translated
from streams.core.engine.budget import DailyBudget
from streams.core.engine.calls import Call, Calls
from streams.core.engine.partition import Partition
from streams.core.engine.probes import Probes
from streams.core.engine.settings import EngineSettings
from streams.core.engine.turn import Turn
from streams.core.flow.ahead import CallsAhead
from streams.core.flow.breaker import Breaker, UploadQuota
from streams.core.flow.rates import Buckets, Throttle
from streams.core.flow.same_answers import SameAnswers
from streams.core.flow.shares import TenantShares
from streams.core.lifecycle.inputs import AttemptGivenBack

_MOST_FORBIDDEN = 10_000


class SpentAttempt(Struct, frozen=True, gc=False):
    partition: Partition
    key: str
    given_back: AttemptGivenBack


class ProviderScheduler:
    def __init__(self, name: str, settings: EngineSettings, new_id: Callable[[], str]) -> None:
        self.name = name
        self.calls = Calls()
        self.taken_back: list[Call] = []  # that will never start, until their jobs have been told
        self.breaker, self.throttle = Breaker(), Throttle()
        self.probes = Probes(name, self.breaker, new_id)
        self.same_answers = SameAnswers()
        self.upload_quota = UploadQuota(2 * settings.policy.tiers[-1].delay_ms / 1000)
        self.spent_since_it_worked: list[SpentAttempt] = []  # given back if it turns out to be down
        self.changed_s = -inf  # when a reload last gave it another address, key or model
        self.results = 0  # counts what it has heard: only with a new one can a failure's blame become known
        self._forbidden: dict[str, tuple[int, str]] = {}  # by job, how many tries have met `auth`, and the last
        self._ahead = CallsAhead()
        self._follow(settings)

    def reconfigure(self, settings: EngineSettings, now_s: float) -> None:
        """Calls in flight go on. What was known of the old address or key is tested again."""
        if settings.providers[self.name].identity != self.rules.identity:
            self.changed_s = now_s
            self.probes.forget_languages()
            self.upload_quota.reset()
            self.breaker.probe_now_if_held(now_s)
        self._follow(settings)

    def _follow(self, settings: EngineSettings) -> None:
        self.rules = rules = settings.providers[self.name]
        self.shares = TenantShares(rules.concurrency, rules.limits.max_texts, rules.timeout_s)
        daily = rules.daily_characters
        self.budget = None if daily is None else DailyBudget(self.name, daily, settings.partitions)
        # Rates are kept twice: as calls are recorded, and as they start, since a slow commit piles them up.
        self._recording = Buckets(rules.rates.requests, rules.rates.characters)
        self._starting = Buckets(rules.rates.requests, rules.rates.characters)
        self._tenants: dict[str, Buckets] = {}

    @property
    def records_s(self) -> float:
        """When the rates allow the next call to be recorded."""
        return max(self._recording.ready_s, self.throttle.ready_s)

    @property
    def starts_s(self) -> float:
        return max(self._starting.ready_s, self.throttle.paused_until_s)

    def tenant_records_s(self, tenant: str) -> float:
        buckets = self._tenants.get(tenant)
        return buckets.ready_s if buckets else 0.0

    def slots(self, now_s: float) -> int:
        return self.breaker.window(self.rules.concurrency, now_s)

    def capacity(self, commit_s: float, now_s: float) -> int:
        """The slots, and as many calls again as will end before the next ones can be committed."""
        slots = self.slots(now_s)
        return slots + self._ahead.count(slots, commit_s)

    def needs_commit(self, commit_s: float, now_s: float) -> bool:
        """Whether a slot is idle, and every call that may be recorded waits for its commit."""
        calls = self.calls
        is_idle = len(calls.in_flight) < self.slots(now_s) and not calls.first_committed()
        return is_idle and len(calls) >= self.capacity(commit_s, now_s)

    def record(self, call: Call, share: float, now_s: float) -> None:
        """`share` is this worker's part of the fleet's rates."""
        call.commit, call.recorded_s = call.members[0].partition.next_commit(), now_s
        self.calls.record(call)
        self.shares.called(call.tenant, now_s)
        self.throttle.take(now_s)
        self._recording.take(call.characters, share, now_s)
        rates = self.rules.tenant_rates
        if rates.requests or rates.characters:
            buckets = self._tenants.setdefault(call.tenant, Buckets(rates.requests, rates.characters))
            buckets.take(call.characters, share, now_s)

    def start_calls(self, waiting_tenants: Collection[str], share: float, turn: Turn) -> Iterator[Call]:
        """Give the free slots to committed calls, one by one."""
        calls, slots = self.calls, self.slots(turn.s)

        def most_calls(tenant: str) -> float:
            return self.shares.most_calls(tenant, waiting_tenants)

        while (free := slots - len(calls.in_flight)) > 0 and calls.first_committed():
            if self.starts_s > turn.s:
                turn.wake_at(self.starts_s)
                break
            if (call := calls.next_to_start(free, most_calls)) is None:
                break
            if not call.is_wanted():
                self.take_back([call])
                continue
            self._starting.take(call.characters, share, turn.s)
            calls.start(call, turn.s)
            yield call

    def take_back(self, calls: Iterable[Call]) -> None:
        for call in list(calls):
            self.calls.take_back(call)
            self.taken_back.append(call)

    def take_back_where(self, condition: Callable[[Call], bool]) -> None:
        self.take_back(filter(condition, self.calls.unstarted()))

    def take_back_unwanted(self, waiting_tenants: Collection[str]) -> None:
        """Calls of jobs that have moved on, and of tenants that have more than they may."""

        def is_unwanted(call: Call) -> bool:
            most = self.shares.most_calls(call.tenant, waiting_tenants)
            return not call.is_wanted() or (not call.attempt and self.calls.count_of(call.tenant) > most)

        self.take_back_where(is_unwanted)

    def call_ended(self, call_id: str, result: Translated | Failure, elapsed_s: float, now_s: float) -> Call:
        call = self.calls.end(call_id)
        keys = [member.key for member in call.members]
        if isinstance(result, Failure) and result.failure_class == "auth":
            call.is_forbidden_again = self._note_forbidden(keys, call.attempt or call.id) > 1
        if call.is_forbidden_again:  # a probe has passed since the first time, so this is not reason enough for a hold
            self.results += 1
        else:
            self.learn(result, keys, call.started_s, now_s)
        if not isinstance(result, Failure):
            self._ahead.answered(elapsed_s, len(call.members), call.characters)
            self.shares.answered(call.tenant, len(call.members), now_s)
            return call
        if result.timeout:
            self.shares.timed_out(call.tenant, now_s)
        if result.possibly_billed and len(call.members) > 1:
            self.shares.lost_batch(call.tenant, len(call.members), now_s)
        return call

    def times_forbidden(self, key: str) -> int:
        return self._forbidden.get(key, (0, ""))[0]

    def _note_forbidden(self, keys: list[str], try_id: str) -> int:
        """Returns the highest count. All the calls of one document attempt are one try."""
        if len(self._forbidden) > _MOST_FORBIDDEN:
            self._forbidden.clear()
        for key in keys:
            count, last_id = self._forbidden.get(key, (0, ""))
            self._forbidden[key] = count + (try_id != last_id), try_id
        return max(map(self.times_forbidden, keys))

    def learn(self, result: Translated | Failure, job_keys: Iterable[str], sent_s: float, now_s: float) -> None:
        """Take note of what a request's result says of the provider."""
        self.results += 1
        if isinstance(result, Failure):
            self.breaker.failed(result, job_keys, now_s)
            if result.failure_class == "rate_limited":
                self.throttle.refused(result.retry_after_s, now_s)
            return
        self.breaker.answered(sent_s)
        self.throttle.passed()
        if not self.breaker.held:
            self.spent_since_it_worked.clear()

    def probe_ended(self, result: Translated | Failure, now_s: float) -> None:
        self.results += 1
        self.probes.ended(result, now_s)
        if not self.breaker.held and not isinstance(result, Failure):
            self.spent_since_it_worked.clear()

    def tick(self, now_s: float) -> None:
        self.throttle.tick(now_s)
        self.shares.forget_idle(now_s)
        self._tenants = {name: buckets for name, buckets in self._tenants.items() if buckets.ready_s > now_s - 1}
