"""Taking what effects report to `step`, also across the loss of a partition."""

from collections import deque
from collections.abc import Iterable, Mapping
from time import monotonic

from msgspec.structs import replace

from streams.core.lifecycle import failures
from streams.core.lifecycle.inputs import Answered, Failed, Refund, Released
from streams.core.row import Row
from streams.worker.calls import Reply
from streams.worker.line import Line
from streams.worker.shard import Shard
from streams.worker.stepper import Stepper

_ORPHAN_LIFE_S = 86_400.0


class Replies:
    """An answer that could not be committed is kept: if its partition comes back, it saves paying again."""

    def __init__(self, shards: Mapping[int, Shard], stepper: Stepper) -> None:
        self.queue: deque[Reply] = deque()
        self._shards, self._stepper = shards, stepper
        self._orphans: dict[int, tuple[float, list[Reply]]] = {}

    def take(self, most: int) -> None:
        for _ in range(min(most, len(self.queue))):
            self.step(self.queue.popleft())

    def orphan(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            if not isinstance(reply.input, Refund):  # the one input that would count twice
                self._orphans.setdefault(reply.partition, (monotonic(), []))[1].append(reply)

    def adopt(self, shard: Shard) -> None:
        for reply in self._orphans.pop(shard.number, (0, []))[1]:
            self.step(reply)

    def calls(self, lines: Iterable[Line]) -> set[str]:
        """The ids of the calls whose reply is here, but not stepped."""
        waiting = [*self.queue, *(reply for line in lines for reply in line.doubted)]
        return {reply.input.call for reply in waiting if isinstance(reply.input, Answered | Failed | Released)}

    def prune(self, now_s: float) -> None:
        self._orphans = {n: kept for n, kept in self._orphans.items() if now_s - kept[0] < _ORPHAN_LIFE_S}

    def settle(self, line: Line) -> None:
        """Act on what has become known of a provider since its jobs failed."""
        if line.breaker.held and line.refunds:
            self.queue += line.refunds
            line.refunds.clear()
        if line.doubted:
            doubted, line.doubted = line.doubted, []
            for reply in doubted:
                self.step(reply)

    def step(self, reply: Reply) -> None:
        shard = self._shards.get(reply.partition)
        if shard is None:
            self.orphan([reply])
            return
        input_, row = reply.input, shard.row(reply.key)
        if row and isinstance(input_, Failed) and reply.line and row.call == input_.call:
            if self._is_doubted(reply, reply.line, row, input_):
                return
            input_ = replace(input_, outage=reply.line.breaker.held is not None)
            if failures.spends_attempt(input_):
                reply.line.refunds.append(Reply(reply.partition, reply.key, Refund(input_.call, row.round)))
        self._stepper.apply(shard, reply.key, input_, reply.job)
        shard.replies.append(reply)

    def _is_doubted(self, reply: Reply, line: Line, row: Row, failed: Failed) -> bool:
        """No job is dead-lettered for a failure while nothing shows that its provider has worked since it was sent."""
        if line.breaker.held or line.breaker.vouched_s >= reply.started_s:
            return False
        if not (reply.job and failures.would_end(row, reply.job, failed, self._stepper.policy)):
            return False
        line.doubted.append(reply)
        line.breaker.ask(monotonic())
        return True
