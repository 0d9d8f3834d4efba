"""Which partitions are this worker's, and the order in which their local copies are restored and wiped."""

from collections.abc import Callable, Collection, Iterable
from itertools import count

from streams.core.engine.effects import CancelRestore, HandOver, ResetTable, Restore, Stop, Wipe
from streams.core.engine.events import Assigned, Restored, Revoked
from streams.core.engine.overlay import Overlay
from streams.core.engine.partition import Partition, Phase
from streams.core.engine.ports import Codec, Table
from streams.core.engine.settings import EngineSettings
from streams.core.engine.transaction import Committer
from streams.core.engine.turn import Turn

_CACHED_ROWS = 20_000  # over all partitions
_WIPE_EVERY_S = 600.0  # a partition that comes back sooner need not be read from the start


class Ownership:
    def __init__(self, settings: EngineSettings, table: Table, codec: Codec, random: Callable[[], float]) -> None:
        self.partitions: dict[int, Partition] = {}  # restored, and not gone
        self.restoring: dict[int, int | None] = {}  # each one's epoch, once its restore has been asked for
        self.generation = b""
        self._settings, self._table, self._codec, self._random = settings, table, codec, random
        self._epochs = count(1)
        self._joined = self._stopping = self._has_stopped = False
        self._revoked: list[int] | None = None  # that the group waits for
        self._must_reset = self._must_erase = False
        self._wiped_s: float | None = None

    @property
    def is_ready(self) -> bool:
        all_active = not self.restoring and all(each.phase is Phase.ACTIVE for each in self.partitions.values())
        return self._joined and not self._stopping and all_active

    @property
    def share(self) -> float:
        """Of the fleet's rates."""
        return max(1, len(self.partitions)) / self._settings.partitions

    def staying(self) -> list[Partition]:
        return [partition for partition in self.partitions.values() if partition.phase < Phase.DRAINING]

    def assigned(self, event: Assigned, turn: Turn) -> None:
        self._joined, self.generation = True, event.generation
        if event.partitions and not self._stopping:
            turn.log("info", "assigned", partitions=list(event.partitions))
            self.restoring |= dict.fromkeys(event.partitions)

    def restored(self, event: Restored) -> None:
        number, settings = event.partition, self._settings
        if self.restoring.get(number) != event.epoch:
            return
        cache_size = max(200, _CACHED_ROWS // (len(self.partitions) + len(self.restoring)) // 2)
        overlay = Overlay(number, self._table, self._codec, cache_size)
        del self.restoring[number]
        self.partitions[number] = Partition(
            number, event.epoch, overlay, event.unfinished, settings, self._codec, self._random
        )

    def revoked(self, event: Revoked, turn: Turn) -> list[Partition]:
        self.generation, self._revoked = event.generation, list(event.partitions)
        return self._drain(event.partitions, turn)

    def stopping(self, turn: Turn) -> list[Partition]:
        self._stopping = True
        return self._drain([*self.restoring, *self.partitions], turn)

    def lost(self, turn: Turn) -> list[Partition]:
        turn.log("warning", "partitions lost; rejoining", partitions=sorted([*self.restoring, *self.partitions]))
        self._joined = False
        self._cancel_restores(list(self.restoring), turn)
        return self.drop(list(self.partitions.values()))

    def start_over(self, turn: Turn, *, reset_table: bool = False) -> list[Partition]:
        """Throw away all that is not committed, and restore every partition that stays."""
        numbers = [*self.restoring, *(partition.number for partition in self.staying())]
        self._cancel_restores(list(self.restoring), turn)
        self.restoring = dict.fromkeys(numbers)
        self._must_reset |= reset_table
        return self.drop(list(self.partitions.values()))

    def drop(self, partitions: list[Partition]) -> list[Partition]:
        for partition in partitions:
            del self.partitions[partition.number]
            partition.phase = Phase.GONE
        return partitions

    def want_erase(self) -> None:
        self._must_erase = True

    def advance(self, committer: Committer, turn: Turn) -> None:
        """A commit ends by storing its position. After a wipe or during a restore, that would claim rows it lacks."""
        if self._must_reset and not committer.is_in_flight:
            self._must_reset = False
            turn.emit(ResetTable())
        if not self._must_reset:
            self._restore(committer, turn)
            self._wipe(committer, turn)
        if self._revoked is not None and not any(number in self.partitions for number in self._revoked):
            turn.log("info", "revoked", partitions=self._revoked)
            self._revoked = None
            turn.emit(HandOver())
        if self._stopping and not self.partitions and not self._has_stopped:
            self._has_stopped = True
            turn.emit(Stop())

    def _drain(self, numbers: Collection[int], turn: Turn) -> list[Partition]:
        """Let the calls in flight end and commit their answers, for a bounded time: a deploy must not cost money."""
        self._cancel_restores(numbers, turn)
        leaving = [partition for partition in self.staying() if partition.number in numbers]
        for partition in leaving:
            partition.phase, partition.drain_until_s = Phase.DRAINING, turn.s + self._settings.drain_s
        return leaving

    def _cancel_restores(self, numbers: Iterable[int], turn: Turn) -> None:
        for number in numbers:
            if epoch := self.restoring.pop(number, None):
                turn.emit(CancelRestore(epoch))

    def _restore(self, committer: Committer, turn: Turn) -> None:
        waiting = [number for number, epoch in self.restoring.items() if epoch is None]
        if epochs := {number: next(self._epochs) for number in waiting if not committer.may_write(number)}:
            self.restoring |= epochs
            turn.emit(Restore(epochs))

    def _wipe(self, committer: Committer, turn: Turn) -> None:
        """Delete the local copy of partitions that others own by now, since a purge does not reach it."""
        if self._wiped_s is None:
            self._wiped_s = turn.s
        is_due = self._must_erase or turn.s - self._wiped_s >= _WIPE_EVERY_S
        if not is_due or not self._joined or self._stopping or self.restoring:
            return
        others = [number for number in range(self._settings.partitions) if number not in self.partitions]
        if not any(map(committer.may_write, others)):
            turn.emit(Wipe(others, self._must_erase))
            self._wiped_s, self._must_erase = turn.s, False
