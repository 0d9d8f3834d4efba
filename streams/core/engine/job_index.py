"""Where each job waits for its call: among the timers, in a backlog, or, when memory is full, only in the table."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import product
from math import inf
from typing import TypeAlias

from msgspec import Struct

from streams.core.calls import Failure
from streams.core.engine.partition import Partition, Phase
from streams.core.engine.provider import ProviderScheduler
from streams.core.engine.routes import Routes
from streams.core.engine.settings import EngineSettings
from streams.core.engine.turn import Turn
from streams.core.flow.backlog import Backlog, Queue, queue_key
from streams.core.flow.in_flight import JobPlace
from streams.core.flow.timers import Timers
from streams.core.lifecycle.calling import is_due
from streams.core.lifecycle.clock_steps import wait_ahead_ms
from streams.core.lifecycle.inputs import ClockSetBack, Unsendable
from streams.core.row import AWAITS_CALL, DOCUMENT, Lane, Row

_SLICE = 500  # rows in one turn
_RESERVED = 10  # past the bound, a provider may still index its share of a tenth of it, so none crowds out another
_RESCAN_S = 1.0
_SOON_MS = 1000
_MOST_ARRIVED = 20_000

_NO_PROVIDER = Failure("permanent", "unknown_provider", "The worker has no such provider.", reason="invalid")

IsHeld: TypeAlias = Callable[[str, bool], bool]  # given a provider, and whether its documents are meant


class Waiting:
    """The texts, or the documents, that go to one provider."""

    def __init__(self, provider: str, documents: bool, ageing_s: float) -> None:
        self.provider, self.documents = provider, documents
        self.backlog, self.timers = Backlog(ageing_s), Timers()
        self.arrived: deque[JobPlace] = deque(maxlen=_MOST_ARRIVED)  # the texts that came to the backlog last
        self.left_out: dict[int, int] = {}  # by partition, when the first job that is not in memory is due
        self.rescan_s = -inf
        self.interventions = 0  # of all partitions, when the fronts of the backlog were last found to be valid


class _Scan(Struct, eq=False):
    """A pass over one partition's unfinished rows."""

    partition: Partition
    waiting: Waiting | None  # None for a new owner's first pass, which takes all
    keys: list[str]  # next, last first
    after: str | None = ""  # None once the table has no more


class JobIndex:
    """An entry is only a pointer. Whoever takes one out looks at the row, and puts it where it belongs by now."""

    def __init__(
        self,
        settings: EngineSettings,
        partitions: Mapping[int, Partition],
        providers: Mapping[str, ProviderScheduler],
        routes: Routes,
    ) -> None:
        self._partitions, self._providers, self._routes = partitions, providers, routes
        self._most = settings.max_backlog
        self._reserved = max(1, settings.max_backlog // _RESERVED // len(settings.providers))
        self._waiting = dict[tuple[str, bool], Waiting]()
        self._ageing_s = settings.ageing_s
        self._scans: deque[_Scan] = deque()

    def __len__(self) -> int:
        return sum(len(each.backlog) + len(each.timers) for each in self._waiting.values())

    def backlog(self, provider: str, *, documents: bool = False) -> Backlog:
        return self._waiting_for(provider, documents).backlog

    def arrived(self, provider: str) -> deque[JobPlace]:
        return self._waiting_for(provider, False).arrived

    def wants_more(self, is_held: IsHeld, now_ms: int) -> bool:
        """Whether to read on in the tiers. Past the bound that is only for a provider that needs more texts."""
        return len(self) < self._most or any(
            not is_held(name, False) and self._is_running_out(self._waiting_for(name, False), now_ms)
            for name in self._providers
        )

    def first_due_ms(self, is_held: IsHeld) -> float:
        """A held provider does not look at the table, so it cannot tell whether it still has jobs there."""
        fronts = [due for each in self._waiting.values() for due in each.backlog.fronts_due_ms()]
        called = [each for each in self._waiting.values() if not is_held(each.provider, each.documents)]
        return min([inf, *fronts, *(due for each in called for due in each.left_out.values())])

    def take_new_jobs(self, turn: Turn) -> None:
        free = self._most - len(self)
        for partition in self._partitions.values():
            while partition.to_index and turn.bytes_left > 0:
                key, row = partition.to_index.popleft()
                if partition.may_call:  # else a new owner's first pass will find it
                    self._place(partition, key, row, turn, is_full=(free := free - 1) < 0)

    def put(self, partition: Partition, key: str, turn: Turn) -> None:
        """Put back a job whose entry was taken out."""
        row = partition.table.row(key) if partition.may_call else None
        if row and row.state in AWAITS_CALL:
            self._place(partition, key, row, turn, is_full=False)

    def put_each(self, jobs: deque[JobPlace], turn: Turn) -> None:
        """Take a slice of the jobs, and put them back."""
        for _ in range(min(len(jobs), 2 * _SLICE)):
            number, key = jobs.popleft()
            if partition := self._partitions.get(number):
                self.put(partition, key, turn)
        if jobs:
            turn.again()

    def front(self, backlog: Backlog, queue: Queue, turn: Turn) -> tuple[Partition, str, Row] | None:
        """The first job of a queue, which stays in it. An entry that is out of date is taken out, and gives None."""
        number, key = queue.peek()
        partition = self._partitions.get(number)
        row = partition.table.row(key) if partition and partition.may_call else None
        if partition and row and is_due(row, turn.ms) and queue_key(row) == queue.key:
            return partition, key, row
        backlog.pop(queue)
        if partition:
            self.put(partition, key, turn)
        return None

    def drop_outdated(self, is_held: IsHeld, turn: Turn) -> None:
        """Nothing takes from a held provider's backlog, so jobs that were moved or cancelled would stay overdue."""
        interventions, left = sum(each.interventions for each in self._partitions.values()), 4 * _SLICE
        for waiting in list(self._waiting.values()):
            if waiting.interventions != interventions and is_held(waiting.provider, waiting.documents):
                for queue in waiting.backlog.each_queue():
                    while left and queue.entries and not self.front(waiting.backlog, queue, turn):
                        left -= 1
                if left:
                    waiting.interventions = interventions

    def move_due_jobs(self, turn: Turn) -> None:
        is_full = len(self) > self._most
        for waiting in list(self._waiting.values()):
            for _ in range(2 * _SLICE):
                if turn.bytes_left <= 0:
                    return
                if (due := waiting.timers.pop_due(turn.ms)) is None:
                    break
                partition = self._partitions.get(due[0])
                row = partition.table.row(due[1]) if partition and partition.may_call else None
                if partition and row and row.state in AWAITS_CALL:
                    self._place(partition, due[1], row, turn, is_full=is_full)
            if (next_ms := waiting.timers.next_ms()) is not None:
                turn.wake_at(turn.s + max(0, next_ms - turn.ms) / 1000)

    def lanes(self, provider: str) -> list[Lane]:
        """Of the due jobs that go to it, or would but for a failover."""
        return [
            queue.lane
            for waiting in self._waiting.values()
            for queue in waiting.backlog.each_queue()
            if provider in (waiting.provider, queue.lane.provider)
        ]

    def follow_routes(self, turn: Turn) -> None:
        """Move the due jobs to the providers that they now go to. Those on disk are looked for by all."""
        for waiting in list(self._waiting.values()):
            for queue in waiting.backlog.each_queue():
                other = self._waiting_for(self._routes.provider_for(queue.lane, queue.restriction), waiting.documents)
                if other is not waiting:
                    waiting.backlog.hand_over(queue, other.backlog, turn.s)
        on_disk = {scan.partition.number for scan in self._scans if scan.waiting}
        on_disk.update(number for waiting in self._waiting.values() for number in waiting.left_out)
        for name, documents in product(self._providers, (False, True)):
            self._waiting_for(name, documents).left_out |= dict.fromkeys(on_disk, turn.ms)

    def clock_set_back(self) -> None:
        for waiting in self._waiting.values():
            waiting.timers.fire_all()
            waiting.left_out = dict.fromkeys(waiting.left_out, 0)

    def begin(self, partition: Partition) -> None:
        """Read a partition that has caught up. It becomes active once that is done."""
        partition.phase = Phase.INDEXING
        partition.to_index.clear()
        self._scans.append(_Scan(partition, None, partition.table.uncommitted_keys()))

    def scan(self, is_held: IsHeld, turn: Turn) -> Iterator[tuple[Partition, str, str]]:
        """Take a slice of one pass. Yields the jobs that a new owner finds in a call, each with that call."""
        free = self._most - len(self)

        def can_use(waiting: Waiting) -> bool:
            has_room = free > self._most // 2 or len(waiting.backlog) <= self._reserved // 2
            return has_room and not is_held(waiting.provider, waiting.documents)

        for waiting in self._waiting.values():
            if waiting.left_out and waiting.rescan_s <= turn.s and can_use(waiting):
                self._look_for_left_out(waiting, turn)
        for _ in range(len(self._scans)):
            self._scans.rotate(-1)
            scan = self._scans[-1]
            if scan.waiting is None or can_use(scan.waiting):
                yield from self._advance(scan, free, turn)
                turn.again()
                return

    def drop(self, numbers: Collection[int]) -> None:
        self._scans = deque(scan for scan in self._scans if scan.partition.number not in numbers)
        for waiting in self._waiting.values():
            waiting.backlog.drop(numbers)
            waiting.timers.drop(numbers)
            waiting.left_out = {number: due for number, due in waiting.left_out.items() if number not in numbers}

    def _waiting_for(self, provider: str, documents: bool) -> Waiting:
        if (waiting := self._waiting.get((provider, documents))) is None:
            waiting = self._waiting[provider, documents] = Waiting(provider, documents, self._ageing_s)
        return waiting

    def _waiting_of(self, row: Row) -> Waiting:
        return self._waiting_for(self._routes.provider_for(row.lane, row.restriction), row.lane.format == DOCUMENT)

    def _is_running_out(self, waiting: Waiting, now_ms: int) -> bool:
        if any(due <= now_ms + _SOON_MS for due in waiting.left_out.values()):
            return False
        return len(waiting.backlog) < self._reserved and not any(scan.waiting is waiting for scan in self._scans)

    def _place(self, partition: Partition, key: str, row: Row, turn: Turn, *, is_full: bool) -> None:
        lane = row.lane
        if not is_due(row, turn.ms) and wait_ahead_ms(row, partition.context(lane.provider, turn)):
            row = partition.apply(key, ClockSetBack(), turn) or row
        waiting = self._waiting_of(row)
        if not is_due(row, turn.ms):
            if not is_full or len(waiting.timers) < self._reserved:
                waiting.timers.push(partition.number, key, row.due_ms)
                turn.wake_at(turn.s + (row.due_ms - turn.ms) / 1000)
                return
        elif (provider := self._providers.get(waiting.provider)) is None:
            partition.apply(key, Unsendable(_NO_PROVIDER), turn)
            return
        elif not is_full or len(waiting.backlog) < self._reserved:
            # It is a document's calls that wait for its tenant's rate, not the document.
            parked_until_s = 0.0 if lane.format == DOCUMENT else provider.tenant_records_s(lane.tenant)
            waiting.backlog.push(partition.number, key, row, turn.s, parked_until_s)
            if not waiting.documents:
                waiting.arrived.append((partition.number, key))
            return
        due_ms = min(row.due_ms, turn.ms) if row.state == "queued" else row.due_ms
        waiting.left_out[partition.number] = min(due_ms, waiting.left_out.get(partition.number, due_ms))

    def _look_for_left_out(self, waiting: Waiting, turn: Turn) -> None:
        under_way = {scan.partition.number for scan in self._scans if scan.waiting is waiting}
        for number, due_ms in list(waiting.left_out.items()):
            if due_ms <= turn.ms and number not in under_way:
                partition, waiting.rescan_s = self._partitions[number], turn.s + _RESCAN_S
                del waiting.left_out[number]
                self._scans.append(_Scan(partition, waiting, partition.table.uncommitted_keys()))

    def _advance(self, scan: _Scan, free: int, turn: Turn) -> Iterator[tuple[Partition, str, str]]:
        partition, only = scan.partition, scan.waiting
        if not scan.keys and scan.after is not None:
            scan.keys = partition.table.stored_unfinished(scan.after, _SLICE)[::-1]
            scan.after = scan.keys[0] if len(scan.keys) == _SLICE else None
        for _ in range(min(_SLICE, len(scan.keys)) if partition.may_call else 0):
            if turn.bytes_left <= 0 or (only and free <= 0 and len(only.backlog) >= self._reserved):
                return  # until the next transaction, or until some of the backlog has been called
            key = scan.keys.pop()
            row = partition.table.row(key)
            if row and row.state in AWAITS_CALL:
                if only is None or only is self._waiting_of(row):
                    self._place(partition, key, row, turn, is_full=(free := free - 1) < 0)
            elif row and row.call and only is None:
                yield partition, key, row.call
        if not partition.may_call or (not scan.keys and scan.after is None):
            self._scans.remove(scan)
            if partition.phase is Phase.INDEXING and only is None:
                partition.phase = Phase.ACTIVE
                turn.log("info", "working", partition=partition.number, unfinished=partition.unfinished)
