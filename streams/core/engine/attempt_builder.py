"""Choosing the next documents and recording an attempt at each."""

from collections.abc import Callable, Mapping

from streams.core.engine.attempt import DocumentAttempt
from streams.core.engine.documents import DocumentAttempts
from streams.core.engine.holds import Holds
from streams.core.engine.job_index import JobIndex
from streams.core.engine.turn import Turn
from streams.core.flow.backlog import Backlog, Queue
from streams.core.lifecycle.inputs import CallRecorded
from streams.core.lifecycle.moves import reported_remote_job

_SLICE = 500  # entries in one turn


class AttemptBuilder:
    """Providers take turns, so that one's documents do not shut out another's."""

    def __init__(
        self,
        most: int,
        holds: Mapping[str, Holds],
        index: JobIndex,
        documents: DocumentAttempts,
        new_id: Callable[[], str],
    ) -> None:
        self._most, self._holds, self._index, self._documents, self._new_id = most, holds, index, documents, new_id
        self._turns: list[str] = []  # the provider that has waited longest is first

    def record_attempts(self, turn: Turn) -> None:
        if len(self._turns) < len(self._holds):
            self._turns += [name for name in self._holds if name not in self._turns]
        for _ in range(_SLICE):
            if len(self._documents.live) >= self._most or turn.bytes_left <= 0:
                return
            name = next(filter(self._has_work, self._turns), None)
            if name is None:
                return
            backlog = self._index.backlog(name, documents=True)
            if queue := backlog.next(turn.s, self._attempts_of, self._most):
                self._record(name, backlog, queue, turn)
                backlog.served(queue.lane.tenant, turn.s)
            self._turns.remove(name)
            self._turns.append(name)
        turn.again()

    def _has_work(self, name: str) -> bool:
        return bool(self._index.backlog(name, documents=True)) and not self._holds[name].held(documents=True)

    def _attempts_of(self, tenant: str) -> float:
        return sum(each.row.lane.tenant == tenant for each in self._documents.live.values())

    def _record(self, provider: str, backlog: Backlog, queue: Queue, turn: Turn) -> None:
        if (found := self._index.front(backlog, queue, turn)) is None:
            return
        (partition, key, row), (_, rank), level = found, queue.urgency(), backlog.highest_priority
        backlog.pop(queue)
        attempt_id, job = self._new_id(), partition.table.job(key)
        after = partition.apply(key, CallRecorded(attempt_id, 0, provider), turn, job)
        if after and after.state == "calling":
            remote = row.remote or (reported_remote_job(job) if provider == job.provider else None)
            self._documents.live[attempt_id] = DocumentAttempt(
                attempt_id, partition, job, provider, row, level, rank, remote, partition.next_commit()
            )
