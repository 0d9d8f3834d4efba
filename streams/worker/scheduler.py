"""The in-memory index of the unfinished rows."""

from collections.abc import Collection, Mapping
from math import inf
from time import monotonic

from streams.clock import now_ms
from streams.core.calls import Failure
from streams.core.flow.timers import Timers
from streams.core.lifecycle.calling import is_due
from streams.core.lifecycle.inputs import Unsendable
from streams.core.row import DOCUMENT, Row
from streams.worker.calls import Reply
from streams.worker.line import Line
from streams.worker.shard import Shard

_NO_PROVIDER = Failure("permanent", "unknown_provider", "The worker has no such provider.", reason="invalid")


class Scheduler:
    """Where each unfinished row waits for its turn: among the timers, then in its provider's backlog."""

    def __init__(self, lines: Mapping[str, Line], shards: Mapping[int, Shard]) -> None:
        self._lines, self._shards = lines, shards
        self._timers = Timers()
        self.strays: list[Reply] = []  # of jobs whose provider is no longer configured

    def schedule(self, shard: Shard, key: str, row: Row) -> None:
        if shard.unscheduled is not None:
            shard.unscheduled.append(key)
        elif not is_due(row, now_ms()):
            self._timers.push(shard.number, key, row.due_ms)
        elif line := self._lines.get(row.lane.provider):
            backlog = line.documents if row.lane.format == DOCUMENT else line.texts
            backlog.push(shard.number, key, row, monotonic(), line.tenant_ready_s(row.lane.tenant))
        else:
            self.strays.append(Reply(shard.number, key, Unsendable(_NO_PROVIDER)))

    def wake(self, most: int) -> float:
        """Move due jobs on. Returns the seconds until the next is due."""
        now = now_ms()
        for _ in range(most):
            if (due := self._timers.pop_due(now)) is None:
                break
            shard = self._shards.get(due[0])
            if shard and (row := shard.row(due[1])) and is_due(row, now):
                self.schedule(shard, due[1], row)
        next_ms = self._timers.next_ms()
        return inf if next_ms is None else (next_ms - now) / 1000

    def drop(self, partitions: Collection[int]) -> None:
        self._timers.drop(partitions)
        for line in self._lines.values():
            line.texts.drop(partitions)
            line.documents.drop(partitions)
