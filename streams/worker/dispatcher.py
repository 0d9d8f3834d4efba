"""Step 4 of the loop: calls are started once their record is committed, and as slots come free."""

from collections.abc import Mapping
from math import inf
from time import monotonic

from streams.core.calls import Failure, Translated
from streams.worker.calls import Call
from streams.worker.line import Line
from streams.worker.marking import Marker
from streams.worker.replies import Replies
from streams.worker.shard import Shard
from streams.worker.tasks import Tasks

_PILED_UP_S = 0.25
_MARKING_S = 0.02  # of one line in one pass, after which answers get their turn


class Dispatcher:
    def __init__(
        self, shards: Mapping[int, Shard], marker: Marker, replies: Replies, tasks: Tasks, lease_s: float
    ) -> None:
        self.live: dict[str, Call] = {}  # recorded, and not yet replied to
        self.marked: list[Call] = []  # since the last seal
        self._shards, self._marker, self._replies, self._tasks = shards, marker, replies, tasks
        self._lease_s, self._leased_until_s = lease_s, 0.0

    def fill(self, line: Line) -> float:
        """Record calls for the line's free capacity. Returns the seconds until time alone could allow another."""
        started_s = now_s = monotonic()
        wait_s = self._probe(line, now_s)
        self._start_ready(line, now_s)
        if held := line.held:
            while line.requests:
                if not (granted := line.requests.popleft().granted).done():
                    granted.set_result(held)
            return wait_s
        if line.ready and line.starts_s > now_s:
            wait_s = min(wait_s, line.starts_s - now_s)
            if now_s - line.ready[0].marked_s > _PILED_UP_S:
                return wait_s  # or the pile would never shrink, and an urgent job would wait behind it
        while (line.texts or line.requests) and now_s - started_s < _MARKING_S:
            if line.ready_s > now_s:
                return min(wait_s, line.ready_s - now_s)
            granted_first = line.documents_first and self._grant(line, now_s)
            if not (granted_first or self._mark(line, now_s) or self._grant(line, now_s)):
                parked = [line.texts.unparks_s() or 0, *(line.tenant_ready_s(r.tenant) for r in line.requests)]
                return min([wait_s, *(until_s - now_s for until_s in parked if until_s > now_s)])
            now_s = monotonic()
        return 0 if line.texts or line.requests else wait_s

    def committed(self, calls: list[Call], began_s: float | None) -> None:
        """The broker has accepted our membership at `began_s` or later; None if the commit failed."""
        now_s = monotonic()
        if began_s is not None:
            self._leased_until_s = began_s + self._lease_s
        for line in {call.line for call in calls}:
            line.committed(now_s - next(call.marked_s for call in calls if call.line is line))
        for call in calls:
            call.line.ready.append(call)

    def is_leased(self, now_s: float) -> bool:
        """False, and a commit is asked for, if we may have been frozen for long enough to have been replaced."""
        if now_s >= self._leased_until_s and (shard := next(iter(self._shards.values()), None)):
            shard.must_commit = True
            self._tasks.wake()
        return now_s < self._leased_until_s

    def release(self, call: Call) -> None:
        """Take back a call that was never started."""
        call.line.account.charge(-call.characters)
        call.line.claimed -= 1
        del self.live[call.id]
        self._replies.queue += call.released()

    def release_blocked(self, line: Line) -> None:
        """Take back the committed calls that must not start: their provider is held, or they are no longer wanted."""
        for _ in range(len(line.ready)):
            call = line.ready.popleft()
            if line.account.paused or line.breaker.held or not call.is_wanted():
                self.release(call)
            else:
                line.ready.append(call)

    def _mark(self, line: Line, now_s: float) -> bool:
        if line.claimed >= line.capacity(now_s) or (queue := line.texts.next(now_s)) is None:
            return False
        tenant, call = queue.lane.tenant, self._marker.mark(line, queue, now_s)
        if call:
            line.pay(tenant, call.characters, now_s)
            line.claimed += 1
            line.documents_first = True
            self.live[call.id] = call
            self.marked.append(call)
        line.texts.served(tenant, now_s, line.tenant_ready_s(tenant))
        return call is not None or line.held is None

    def _grant(self, line: Line, now_s: float) -> bool:
        """Give a slot to a document. Documents get at most half of them, so that texts are never shut out."""
        if not line.requests or line.for_documents >= (line.slots(now_s) + 1) // 2 or line.running >= line.slots(now_s):
            return False
        request = next((r for r in line.requests if r.granted.done() or line.tenant_ready_s(r.tenant) <= now_s), None)
        if request is None or not self.is_leased(now_s):
            return False
        if not request.granted.done():
            if not line.account.affords(request.characters):
                line.needs = request.characters
                return False
            line.pay(request.tenant, request.characters, now_s)
            line.lend(+1)
            line.documents_first = False
            request.granted.set_result(None)
        line.requests.remove(request)
        return True

    def _start_ready(self, line: Line, now_s: float) -> None:
        slots = line.slots(now_s)
        if line.requests and line.documents_first and line.ready_s <= now_s:
            self._grant(line, now_s)
        while line.ready and line.running < slots and line.starts_s <= now_s and self.is_leased(now_s):
            call = line.ready.popleft()
            if call.is_wanted():
                line.starting.take(call.characters, line.account.share, now_s)
                line.running += 1
                self._tasks.spawn(self._call(call))
            else:
                self.release(call)

    async def _call(self, call: Call) -> None:
        line, started_s = call.line, monotonic()
        result: Translated | Failure = await line.provider.call(call.request()) if call.items else Translated([])
        now_s = monotonic()
        line.running -= 1
        line.claimed -= 1
        if call.items:
            line.ended(
                result, (member.plan.job.key for member in call.members), call.characters, now_s - started_s, now_s
            )
        del self.live[call.id]
        self._replies.queue += call.replies(result, started_s, now_s - started_s)
        self._start_ready(line, now_s)

    def _probe(self, line: Line, now_s: float) -> float:
        due_s = line.breaker.probe_due_s
        if due_s is None or line.probing or not self._shards:
            return inf
        if due_s > now_s:
            return due_s - now_s
        line.probing = True
        self._tasks.spawn(self._send_probe(line))
        return inf

    async def _send_probe(self, line: Line) -> None:
        line.breaker.probed(await line.provider.probe(), monotonic())
        line.probing = False
        if not line.breaker.held:
            line.refunds.clear()
