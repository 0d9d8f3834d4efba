"""The one transaction that an engine has under way, from its sealing to its end."""

from collections.abc import Iterable

from msgspec import Struct

from streams.core.engine.effects import Commit, PartitionCommit, Report
from streams.core.engine.events import CommitResult
from streams.core.engine.partition import Changes, Partition, Phase
from streams.core.engine.turn import Turn

MAX_BYTES = 2 << 20  # from here on a transaction takes nothing more in, so that a slow link can carry it in time

_RETRY_S = 0.05
_IDLE_COMMIT_S = 2.0  # how soon a position that only transaction markers have moved is committed
_SMOOTHING = 0.1


class Sealed(Struct, frozen=True):
    partition: Partition
    commit: PartitionCommit
    changes: Changes


class Transaction(Struct):
    parts: list[Sealed]
    sent_s: float
    retry_s: float | None = None  # set while it waits to be sent again


class Committer:
    def __init__(self, lease_s: float) -> None:
        self.commit_s = 0.0  # how long a commit takes, on average
        self.leased_until_s = float("-inf")  # until then, the group cannot have replaced this worker
        self._lease_s = lease_s
        self._open: Transaction | None = None
        self._last_s = float("-inf")

    @property
    def is_in_flight(self) -> bool:
        return self._open is not None and self._open.retry_s is None

    def may_write(self, number: int) -> bool:
        """Whether a commit in flight can still write this partition to the local table, even if it has gone since."""
        return self.is_in_flight and any(part.partition.number == number for part in self._parts())

    def send(self, partitions: Iterable[Partition], generation: bytes, turn: Turn) -> bool:
        """Commit what has changed, if anything has. After an abort, the same goes again for the partitions left."""
        if self.is_in_flight:
            return False
        if parts := [part for part in self._parts() if part.partition.phase is not Phase.GONE]:
            assert self._open is not None
            if self._open.retry_s is not None and self._open.retry_s > turn.s:
                turn.wake_at(self._open.retry_s)
                return False
        else:
            is_late = turn.s - self._last_s >= _IDLE_COMMIT_S
            changed = [each for each in partitions if each.has_changes or (is_late and each.moved_feeds())]
            parts = [Sealed(partition, *partition.seal()) for partition in changed]
        self._open = Transaction(parts, turn.s) if parts else None
        if parts:
            self._last_s = turn.s
            turn.emit(Commit([part.commit for part in parts], generation))
        return bool(parts)

    def ended(self, result: CommitResult, turn: Turn) -> None:
        transaction = self._open
        assert transaction is not None
        if result is CommitResult.ABORTED:
            transaction.retry_s = turn.s + _RETRY_S
            return
        self._open = None
        if result is CommitResult.UNKNOWN:
            return
        took_s = turn.s - transaction.sent_s
        self.commit_s += _SMOOTHING * (took_s - self.commit_s) if self.commit_s else took_s
        self.leased_until_s = transaction.sent_s + self._lease_s
        for part in transaction.parts:
            part.partition.committed += 1
            part.partition.table.committed()
            turn.effects += part.changes.then
        if events := [event for part in transaction.parts for event in part.changes.events]:
            turn.emit(Report(events))

    def _parts(self) -> list[Sealed]:
        return self._open.parts if self._open else []
