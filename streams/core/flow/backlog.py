"""The index of a provider's due jobs: by priority with ageing, and then the tenant that has the fewest calls.

An entry is 46 bytes that sort in calling order, so that a million fit in memory. It is only a pointer: whoever takes
one checks it against the table, and an entry that is out of date is simply dropped.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from heapq import heapify, heappop, heappush
from itertools import chain, count
from math import inf
from struct import Struct
from typing import TypeAlias

from streams.core.row import Lane, Restriction, Row

_ENTRY = Struct(">QiH32s")  # rank, priority, partition, job key
_RANK_ZERO = 2**62

QueueKey: TypeAlias = tuple[Lane, int, Restriction | None]


def queue_key(row: Row) -> QueueKey:
    return row.lane, row.max_batch, row.restriction


class Queue:
    """Jobs that may share a call."""

    __slots__ = ("entries", "key", "lane", "max_batch", "restriction")

    def __init__(self, key: QueueKey) -> None:
        self.lane, self.max_batch, self.restriction = self.key = key
        self.entries: list[bytes] = []

    def peek(self) -> tuple[int, str]:
        """The partition and the key of the first job."""
        _, _, partition, key = _ENTRY.unpack(self.entries[0])
        return partition, key.hex()

    def urgency(self) -> tuple[int, int]:
        """The first job's priority, and its rank, which is lower the sooner it is to be called."""
        rank, priority, _, _ = _ENTRY.unpack(self.entries[0])
        return priority, rank


class _Tenant:
    __slots__ = ("level", "priority", "queues", "since_s", "ticket")

    def __init__(self, now_s: float) -> None:
        self.queues: dict[QueueKey, Queue] = {}
        self.since_s = now_s  # when it was last served
        self.priority = 0  # of its first job
        self.level = 0  # that priority, lifted by age
        self.ticket: int | None = None  # of its valid entry among the turns; None while it is parked

    def first(self) -> Queue:
        queues = self.queues.values()
        return next(iter(queues)) if len(queues) == 1 else min(queues, key=lambda queue: queue.entries[0])


class Backlog:
    """One level of priority is worth `ageing_s` of waiting, both within a tenant and for a tenant's turn."""

    def __init__(self, ageing_s: float) -> None:
        self._ageing_s, self._ageing_ms = ageing_s, round(ageing_s * 1000)
        self._tenants: dict[str, _Tenant] = {}
        self._turns: list[tuple[float, int, str]] = []
        self._parked: list[tuple[float, str]] = []
        self._tickets = count()
        self._size = 0
        self._priorities: Counter[int] = Counter()  # of the tenants' first jobs
        self._latest_ms = 0  # the latest due time so far, which a job's age is counted up to

    def __len__(self) -> int:
        return self._size

    @property
    def tenants(self) -> Collection[str]:
        return self._tenants.keys()

    @property
    def highest_priority(self) -> int:
        return max(self._priorities)

    def push(self, partition: int, key: str, row: Row, now_s: float, parked_until_s: float = 0.0) -> None:
        name = row.lane.tenant
        is_new = name not in self._tenants
        tenant, queue = self._place_for(queue_key(row), now_s)
        if row.due_ms > self._latest_ms:
            self._latest_ms = row.due_ms
        rank = min(max(0, _RANK_ZERO + row.due_ms - row.priority * self._ageing_ms), 2 * _RANK_ZERO)
        heappush(queue.entries, _ENTRY.pack(rank, row.priority, partition, bytes.fromhex(key)))
        self._size += 1
        if is_new:
            self.served(name, now_s, parked_until_s)
        elif tenant.ticket is not None and row.priority > tenant.priority:
            self._line_up(name, tenant, row.priority, row.priority)

    def hand_over(self, queue: Queue, other: "Backlog", now_s: float) -> None:
        """Move a whole queue that `each_queue` has given. Its jobs keep their ranks."""
        entries, queue.entries = queue.entries, []
        self._size -= len(entries)
        other._adopt(queue, entries, self._latest_ms, now_s)

    def next(self, now_s: float, calls_of: Callable[[str], float], capacity: int) -> Queue | None:
        """The queue to take from. `calls_of` is infinite for a tenant that may have no more. Call `served` after it.

        Tenants are asked in turn, and the first that has less than an equal part of `capacity` is taken.
        """
        while self._parked and self._parked[0][0] <= now_s:
            self._rejoin(heappop(self._parked)[1])
        asked, best, fewest = [], None, inf
        while self._turns and fewest * len(self._tenants) >= capacity:
            _, ticket, name = turn = heappop(self._turns)
            if (tenant := self._tenants.get(name)) is None or tenant.ticket != ticket:
                continue
            asked.append(turn)
            if best and tenant.level < best.level:
                break
            if (calls := calls_of(name)) < fewest:
                best, fewest = tenant, calls
        for turn in asked:
            heappush(self._turns, turn)
        return best.first() if best else None

    def pop(self, queue: Queue) -> None:
        heappop(queue.entries)
        self._size -= 1

    def served(self, name: str, now_s: float, parked_until_s: float = 0.0) -> None:
        """Send a tenant to the back of the line, once `parked_until_s` has come."""
        self._tenants[name].since_s = now_s
        if parked_until_s <= now_s:
            self._rejoin(name)
        elif tenant := self._drop_empty_queues(name):
            tenant.ticket = None
            heappush(self._parked, (parked_until_s, name))

    def place_s(self, name: str) -> float:
        """What `served` takes for the time, to put the tenant back where it is now, and before its equals."""
        return self._tenants[name].since_s - 0.001

    def jobs(self) -> Iterator[tuple[int, str]]:
        """The partition and the key of each that it holds now, however it changes afterwards."""
        entries = [[*queue.entries] for tenant in self._tenants.values() for queue in tenant.queues.values()]
        return ((partition, key.hex()) for _, _, partition, key in map(_ENTRY.unpack, chain.from_iterable(entries)))

    def fronts_due_ms(self) -> Iterator[int]:
        for tenant in self._tenants.values():
            for queue in tenant.queues.values():
                rank, priority, _, _ = _ENTRY.unpack(queue.entries[0])
                yield rank - _RANK_ZERO + priority * self._ageing_ms

    def unparks_s(self, now_s: float) -> float:
        """When the next tenant's rate lets it be called again, if that is still to come."""
        return self._parked[0][0] if self._parked and self._parked[0][0] > now_s else inf

    def drop(self, partitions: Collection[int]) -> None:
        for name, tenant in list(self._tenants.items()):
            for queue in tenant.queues.values():
                kept = [entry for entry in queue.entries if _ENTRY.unpack(entry)[2] not in partitions]
                heapify(kept)
                self._size -= len(queue.entries) - len(kept)
                queue.entries = kept
            self._drop_empty_queues(name)

    def each_queue(self) -> Iterator[Queue]:
        """The caller may `pop` from them, and must take them all."""
        for name, tenant in list(self._tenants.items()):
            yield from list(tenant.queues.values())
            self._drop_empty_queues(name)

    def _place_for(self, key: QueueKey, now_s: float) -> tuple[_Tenant, Queue]:
        if (tenant := self._tenants.get(name := key[0].tenant)) is None:
            tenant = self._tenants[name] = _Tenant(now_s)
            self._priorities[tenant.priority] += 1
        if (queue := tenant.queues.get(key)) is None:
            queue = tenant.queues[key] = Queue(key)
        return tenant, queue

    def _adopt(self, like: Queue, entries: list[bytes], latest_ms: int, now_s: float) -> None:
        _, queue = self._place_for(like.key, now_s)
        self._size, self._latest_ms = self._size + len(entries), max(self._latest_ms, latest_ms)
        fewer, queue.entries = sorted((entries, queue.entries), key=len)
        for entry in fewer:
            heappush(queue.entries, entry)
        self.served(like.lane.tenant, now_s)

    def _drop_empty_queues(self, name: str) -> _Tenant | None:
        tenant = self._tenants.get(name)
        if tenant is None:
            return None
        for empty in [key for key, queue in tenant.queues.items() if not queue.entries]:
            del tenant.queues[empty]
        if not tenant.queues:
            self._forget(self._tenants.pop(name).priority)
            return None
        return tenant

    def _rejoin(self, name: str) -> None:
        if tenant := self._drop_empty_queues(name):
            rank, priority, _, _ = _ENTRY.unpack(tenant.first().entries[0])
            self._line_up(name, tenant, priority, (self._latest_ms - rank + _RANK_ZERO) // self._ageing_ms)

    def _line_up(self, name: str, tenant: _Tenant, priority: int, aged: int) -> None:
        """Age lifts a tenant as far as the highest priority that anyone has, so an old flood still only takes turns."""
        if priority != tenant.priority:
            self._forget(tenant.priority)
            self._priorities[priority] += 1
        tenant.priority, tenant.ticket = priority, next(self._tickets)
        tenant.level = priority if aged <= priority else min(aged, max(self._priorities))
        heappush(self._turns, (tenant.since_s - tenant.level * self._ageing_s, tenant.ticket, name))

    def _forget(self, priority: int) -> None:
        self._priorities[priority] -= 1
        if not self._priorities[priority]:
            del self._priorities[priority]
