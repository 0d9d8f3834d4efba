"""A provider's calls: recorded, then committed, then in flight. Its slots are counted from here and nowhere else."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from streams.core.calls import Item, Request
from streams.core.engine.budget import Charge
from streams.core.engine.partition import Partition, Phase
from streams.core.engine.segments import Batch, SegmentPlan
from streams.core.row import Lane


class Member(Struct, gc=False):
    """One job's share of a call."""

    partition: Partition
    key: str
    plan: SegmentPlan | None  # None for a document's upload, which the attempt sends itself
    batch: Batch
    charges: Sequence[Charge] = ()


class Call(Struct, eq=False, gc=False):
    id: str
    provider: str
    lane: Lane
    level: int  # the highest priority that waited when it was recorded: it has had its turn against that
    rank: int  # of its first job in the backlog
    attempt: str = ""  # the document attempt that it is part of
    members: list[Member] = []
    items: list[Item] = []
    characters: int = 0
    partitions: dict[Partition, int] = {}  # of its jobs and its charges, each with its `interventions` at the time
    commit: int = 0  # the transaction of its first job's partition that records it
    recorded_s: float = 0.0
    started_s: float = 0.0
    is_forbidden_again: bool = False  # it has met `auth`, and not for the first time for one of its jobs

    @property
    def tenant(self) -> str:
        return self.lane.tenant

    @property
    def is_committed(self) -> bool:
        return self.members[0].partition.committed >= self.commit

    def add(self, member: Member) -> None:
        self.members.append(member)
        self.characters += member.batch.characters
        self.partitions[member.partition] = member.partition.interventions
        for charge in member.charges:
            self.partitions[charge.partition] = charge.partition.interventions

    def is_wanted(self) -> bool:
        is_unchanged = not self.attempt
        for partition, interventions in self.partitions.items():
            if partition.phase >= Phase.DRAINING:
                return False
            is_unchanged &= partition.interventions == interventions
        return is_unchanged or all(
            member.partition.is_in_call(member.key, self.attempt or self.id) for member in self.members
        )

    def yields_to(self, tenant: str, priority: int, rank: int) -> bool:
        """Whether such a job is more urgent. Within a tenant, a job that has waited can outrank a higher priority."""
        return priority > self.level and (tenant != self.tenant or rank < self.rank)

    def request(self) -> Request:
        plan = self.members[0].plan
        assert plan is not None
        job, options = plan.job, plan.chosen.options
        source, traceparent = job.language_from or None, job.traceparent or None
        return Request(source, job.language_to, plan.format, self.items, traceparent, options)


class Calls:
    def __init__(self) -> None:
        self.in_flight: dict[str, Call] = {}
        self._unstarted: dict[str, list[Call]] = {}  # by tenant, in the order of their starting
        self._holding: Counter[str] = Counter()  # the slots of each tenant
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Call]:
        yield from self.in_flight.values()
        yield from self.unstarted()

    def unstarted(self) -> Iterator[Call]:
        return (call for calls in self._unstarted.values() for call in calls)

    def count_of(self, tenant: str) -> int:
        return self._holding[tenant] + len(self._unstarted.get(tenant, ()))

    def record(self, call: Call) -> None:
        calls = self._unstarted.setdefault(call.tenant, [])
        at = len(calls)
        while at and calls[at - 1].yields_to(call.tenant, call.level, call.rank):
            at -= 1
        calls.insert(at, call)
        self._size += 1

    def first_committed(self) -> Call | None:
        return next((calls[0] for calls in self._unstarted.values() if calls[0].is_committed), None)

    def next_to_start(self, free: int, most_calls: Callable[[str], float]) -> Call | None:
        """A slot goes to the tenant that holds fewest, within a priority, and is kept until its call is committed."""
        kept = dict.fromkeys(self._unstarted, 0)
        for _ in range(free):
            best: tuple[int, int, Call] | None = None
            for tenant, calls in self._unstarted.items():
                at = kept[tenant]
                if at < len(calls) and (holding := self._holding[tenant] + at) < most_calls(tenant):
                    candidate = -calls[at].level, holding, calls[at]
                    if best is None or candidate[:2] < best[:2]:
                        best = candidate
            if best is None or best[2].is_committed:
                return best[2] if best else None
            kept[best[2].tenant] += 1
        return None

    def least_deserving(self, tenant: str, priority: int, rank: int) -> Call | None:
        """The call that should give its place to such a job, if there is one."""
        count = self.count_of(tenant)
        last_calls = [
            call
            for other, calls in self._unstarted.items()
            if (call := calls[-1]).yields_to(tenant, priority, rank)
            or (priority == call.level and self.count_of(other) > count + 1)
        ]
        return min(last_calls, key=lambda call: (call.level, -self.count_of(call.tenant)), default=None)

    def start(self, call: Call, now_s: float) -> None:
        calls = self._unstarted.pop(call.tenant)
        calls.remove(call)
        if calls:
            self._unstarted[call.tenant] = calls  # last, so that tenants that hold as many slots take turns
        call.started_s = now_s
        self.in_flight[call.id] = call
        self._holding[call.tenant] += 1

    def take_back(self, call: Call) -> None:
        calls = self._unstarted[call.tenant]
        calls.remove(call)
        if not calls:
            del self._unstarted[call.tenant]
        self._size -= 1

    def end(self, call_id: str) -> Call:
        call = self.in_flight.pop(call_id)
        self._holding[call.tenant] -= 1
        if not self._holding[call.tenant]:
            del self._holding[call.tenant]
        self._size -= 1
        return call
