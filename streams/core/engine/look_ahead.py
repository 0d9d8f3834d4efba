"""Ending the waiting texts that the memory has, since they need neither a slot nor the provider."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import inf

from streams.core.calls import Failure
from streams.core.engine.effects import PlanSegments
from streams.core.engine.holds import PAUSED, Holds
from streams.core.engine.job_index import JobIndex
from streams.core.engine.memory import Memory, Recalled
from streams.core.engine.partition import Partition
from streams.core.engine.planner import Allowance, planner_for, plans_alike
from streams.core.engine.segments import SegmentPlan
from streams.core.engine.settings import EngineSettings
from streams.core.engine.turn import Turn
from streams.core.flow.in_flight import JobPlace
from streams.core.lifecycle.calling import is_due
from streams.core.row import Row
from streams.core.text.protection.patterns import OUT_OF_TIME

_SLICE, _SLICE_CHARS, _REST_S = 100, 30_000, 0.05
# Each job that is called takes so many out of the next slices. With many calls, CPU is short and hits get a turn.
_FEWER_FOR_A_CALL = 4
_MOST_CALLS_COUNTED = 250  # half a second of slices, since calls come in bursts
# While a provider works, a pass over its backlog is followed by a rest that grows with the work.
_REST_S_A_JOB, _REST_S_A_CHARACTER = 0.01, 0.0002


class LookAhead:
    """For one provider. It looks at each job as it arrives, and at all of them again once the memory has grown."""

    def __init__(
        self,
        provider: str,
        holds: Holds,
        settings: EngineSettings,
        partitions: Mapping[int, Partition],
        index: JobIndex,
        memory: Memory,
        new_id: Callable[[], str],
    ) -> None:
        self.planning: str | None = None  # the id under which a long text is planned off the loop
        self._provider, self._holds, self._settings, self._partitions = provider, holds, settings, partitions
        self._memory, self._new_id = memory, new_id
        self._backlog, self._arrived = index.backlog(provider), index.arrived(provider)
        self._looking_at: tuple[Partition, Row] | None = None
        self._plan: SegmentPlan | None = None
        self._pass: Iterator[JobPlace] | None = None
        self._answers_seen = self._called = 0
        self._has_missed_some = False
        self._next_s = self._next_pass_s = -inf

    def advance(self, called: int, turn: Turn) -> None:
        """`called` is how many jobs have been looked at for calls since the last time."""
        self._called += called
        if not self._backlog:
            self._arrived.clear()
            self._pass, self._called = None, 0
            self._answers_seen = self._memory.answers[self._provider]
        self._has_missed_some |= len(self._arrived) == self._arrived.maxlen
        if self._holds.stopped() is PAUSED:  # an operator may be about to roll its answers back
            return
        self._ask_memory(turn)
        if self._backlog and turn.s >= self._next_s:
            self._start_pass_if_due(turn)
            self._look_at_slice(_SLICE - _FEWER_FOR_A_CALL * self._called, turn)
            self._called = min(max(0, self._called - _SLICE // _FEWER_FOR_A_CALL), _MOST_CALLS_COUNTED)
            self._next_s = turn.s + _REST_S
        if self._arrived or self._pass:
            turn.wake_at(self._next_s)

    def planned(self, plan: SegmentPlan | Failure) -> None:
        self.planning = None
        if self._holds.held(documents=False):  # it has had its rest meanwhile
            self._next_s = -inf
        self._take_plan(plan)

    def _take_plan(self, plan: SegmentPlan | Failure) -> None:
        if isinstance(plan, SegmentPlan):
            self._plan = plan
        else:
            self._looking_at = None

    def _start_pass_if_due(self, turn: Turn) -> None:
        answers = self._memory.answers[self._provider]
        is_due = turn.s >= self._next_pass_s or self._holds.held(documents=False)
        if self._pass is None and is_due and (answers != self._answers_seen or self._has_missed_some):
            self._arrived.clear()
            self._pass, self._answers_seen, self._has_missed_some = self._backlog.jobs(), answers, False
            self._next_pass_s = turn.s + _REST_S_A_JOB * len(self._backlog)

    def _look_at_slice(self, most: int, turn: Turn) -> None:
        chars_left = _SLICE_CHARS
        for _ in range(most):
            if self._looking_at or chars_left <= 0 or turn.bytes_left <= 0 or (place := self._next_job()) is None:
                return
            partition, key = self._partitions.get(place[0]), place[1]
            row = partition.table.row(key) if partition and partition.may_call else None
            if partition and row and is_due(row, turn.ms) and not row.fresh:
                chars_left -= (planned := self._look_at(partition, key, row, turn))
                self._next_pass_s += _REST_S_A_CHARACTER * planned if self._pass else 0

    def _next_job(self) -> JobPlace | None:
        if self._arrived:
            return self._arrived.popleft()
        if self._pass and (place := next(self._pass, None)):
            return place
        self._pass = None
        return None

    def _look_at(self, partition: Partition, key: str, row: Row, turn: Turn) -> int:
        """Returns the characters that it has planned."""
        planner = planner_for(self._provider, self._settings, Allowance())
        self._looking_at = partition, row
        if (kept := partition.plans.get(key)) and planner.can_go_on_with(kept, row):
            self._plan = kept
            self._ask_memory(turn)
            return 0
        job, parts = partition.table.job(key), partition.table.parts(key, row)
        if len(job.text) >= self._settings.long_text_chars:
            self.planning = self._new_id()
            turn.emit(PlanSegments(self.planning, partial(planner.plan_text, job, row, parts)))
        else:
            self._take_plan(plan := planner.plan_text(job, row, parts))
            if isinstance(plan, Failure) and plan.code == OUT_OF_TIME:  # a slice of such texts would stall the worker
                return _SLICE_CHARS
            self._ask_memory(turn)
        return len(job.text)

    def _ask_memory(self, turn: Turn) -> None:
        """Looking up all of one text can take several turns."""
        if not (self._looking_at and (plan := self._plan)):
            return
        partition, was = self._looking_at
        row = partition.table.row(plan.job.key) if partition.may_call else None
        planner = planner_for(self._provider, self._settings, Allowance())
        if row and is_due(row, turn.ms) and plans_alike(row, was) and planner.can_go_on_with(plan, row):
            if self._memory.recall(plan, turn) is Recalled.OUT_OF_TIME:
                return
            if plan.is_translated and plan.hits and self._memory.finish(plan, partition, self._provider, turn):
                partition.interventions += 1  # its entry in the backlog is out of date
        self._looking_at = self._plan = None
