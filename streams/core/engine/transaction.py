"""The one transaction that an engine has under way, from its sealing to its end."""

from collections.abc import Iterable

from msgspec import Struct

from streams.core.engine.effects import Commit, PartitionCommit, Report
from streams.core.engine.partition import Changes, Partition, Phase
from streams.core.engine.turn import Turn
from streams.core.flow.byte_limit import ByteLimit
from streams.core.flow.pace import commit_gap_s
from streams.core.table import CommitResult

_RETRY_S = 0.05
_SMALL_BYTES = 65_536  # a transaction of this size does not fail for its size
_IDLE_COMMIT_S = 2.0  # how soon a position that only transaction markers have moved is committed
_MOST_GAP_S = 0.07  # a job that falls due waits so long at most for the commit that records its call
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
    def __init__(self, lease_s: float, timeout_s: float) -> None:
        self.limit = ByteLimit(timeout_s)
        self.commit_s = 0.0  # how long a commit takes, on average, with half of the wait for the next
        self.next_s = float("-inf")  # until then, work is gathered
        self.leased_until_s = float("-inf")  # until then, the group cannot have replaced this worker
        self._lease_s = lease_s
        self._open: Transaction | None = None
        self._last_s = float("-inf")
        self._slow_failures = 0  # in a row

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
        elif turn.s < self.next_s:
            turn.wake_at(self.next_s)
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

    def ended(self, result: CommitResult, turn: Turn) -> bool:
        """False if the transaction is given up, so that the engine must start over from the changelog."""
        transaction = self._open
        assert transaction is not None
        took_s, size = turn.s - transaction.sent_s, sum(part.changes.size for part in transaction.parts)
        if result is not CommitResult.COMMITTED:
            return self._failed(transaction, result, size if took_s >= self.limit.quick_s else 0, turn)
        self._open, self._slow_failures = None, 0
        self.limit.committed(size, took_s)
        gap_s = commit_gap_s(sum(len(part.changes.records) for part in transaction.parts), _MOST_GAP_S)
        self.next_s, counted_s = transaction.sent_s + gap_s, max(took_s, (took_s + gap_s) / 2)
        self.commit_s += _SMOOTHING * (counted_s - self.commit_s) if self.commit_s else counted_s
        self.leased_until_s = transaction.sent_s + self._lease_s
        if took_s >= self._lease_s:
            turn.log("warning", "a commit was too slow for calls to start on it", seconds=round(took_s, 1))
        for part in transaction.parts:
            part.partition.committed += 1
            part.partition.table.committed()
            turn.effects += part.changes.then
        if events := [event for part in transaction.parts for event in part.changes.events]:
            turn.emit(Report(events))
        return True

    def _failed(self, transaction: Transaction, result: CommitResult, slow_bytes: int, turn: Turn) -> bool:
        if slow_bytes > _SMALL_BYTES:
            self._slow_failures += 1
            self.limit.failed(slow_bytes)
        if result is CommitResult.UNKNOWN:
            turn.log("warning", "a commit had no answer; reading the table again")
        elif self._slow_failures > 1 and slow_bytes > _SMALL_BYTES:  # a sealed transaction cannot be split
            turn.log("warning", "a commit is too large for the link to Kafka; reading the table again", size=slow_bytes)
        else:
            transaction.retry_s = turn.s + _RETRY_S
            return True
        self._open = None
        return False

    def _parts(self) -> list[Sealed]:
        return self._open.parts if self._open else []
