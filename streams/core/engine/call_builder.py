"""Choosing the next calls and recording them. Each then waits for its commit."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf

from msgspec import Struct

from streams.core.calls import Failure, Item
from streams.core.engine.attempt import DocumentAttempt, Wait
from streams.core.engine.budget import Charge
from streams.core.engine.calls import Call, Member
from streams.core.engine.documents import DocumentAttempts
from streams.core.engine.effects import PlanSegments
from streams.core.engine.holds import BUDGET_SPENT, Holds
from streams.core.engine.job_index import JobIndex
from streams.core.engine.memory import Memory, Recalled, sent_in
from streams.core.engine.ownership import Ownership
from streams.core.engine.partition import Partition
from streams.core.engine.planner import Allowance, Planner, planner_for, plans_alike
from streams.core.engine.provider import ProviderScheduler
from streams.core.engine.routes import Routes
from streams.core.engine.segments import Batch, SegmentPlan
from streams.core.engine.settings import EngineSettings
from streams.core.engine.turn import Turn
from streams.core.flow.backlog import Backlog, Queue
from streams.core.flow.room import Room
from streams.core.job import Job
from streams.core.lifecycle.calling import is_due
from streams.core.lifecycle.inputs import CallRecorded, Copied, RiskChanged, Unsendable
from streams.core.row import Part, Row
from streams.core.text.protection.patterns import OUT_OF_TIME

_SLICE = 500  # jobs of one provider in one turn
_PILED_UP_S = 0.25


class _Planning(Struct, frozen=True):
    partition: Partition
    key: str
    row: Row
    place_s: float  # its tenant's place in the backlog, which planning must not cost it


class CallBuilder:
    """For one provider. Texts and documents take turns, and documents get at most half of the slots."""

    def __init__(
        self,
        provider: ProviderScheduler,
        holds: Holds,
        settings: EngineSettings,
        ownership: Ownership,
        index: JobIndex,
        routes: Routes,
        documents: DocumentAttempts,
        memory: Memory,
        new_id: Callable[[], str],
    ) -> None:
        self.planning: dict[str, _Planning] = {}  # long texts, each of which counts as a call meanwhile
        self._provider, self._holds, self._settings = provider, holds, settings
        self._ownership, self._index, self._documents, self._new_id = ownership, index, documents, new_id
        self._routes, self._memory = routes, memory
        self._texts = index.backlog(provider.name)
        self._documents_first = True
        self._ran_out_of_time = False

    def record_calls(self, commit_s: float, turn: Turn) -> int:
        """Returns how many jobs it has looked at."""
        provider, left = self._provider, _SLICE
        if not (self._texts or self._documents.live) or self._holds.stopped():
            return 0
        if provider.starts_s > turn.s + _PILED_UP_S and provider.calls.first_committed():
            return 0  # a slow commit has piled calls up, and the rates would never let the pile shrink
        capacity = provider.capacity(commit_s, turn.s)
        planner = planner_for(provider.name, self._settings, self._holds.allowance())
        while turn.bytes_left > 0:
            if provider.records_s > turn.s:
                turn.wake_at(provider.records_s)
                break
            if left <= 0 or turn.recall_chars_left <= 0:
                turn.again()
                break
            looked_at = self._documents_first and self._record_for_document(capacity, planner, turn)
            looked_at = looked_at or self._record_for_texts(capacity, planner, turn)
            if not (looked_at := looked_at or self._record_for_document(capacity, planner, turn)):
                turn.wake_at(self._texts.unparks_s(turn.s))
                break
            left -= looked_at
        return _SLICE - left

    def planned(self, id: str, plan: SegmentPlan | Failure, turn: Turn) -> None:
        was = self.planning.pop(id)
        partition, key = was.partition, was.key
        row = partition.table.row(key) if partition.may_call else None
        is_current = row and is_due(row, turn.ms) and plans_alike(row, was.row)
        if is_current and (to_send := self._end_or_send(plan, partition, key, was.row, turn)):
            partition.plans[key] = to_send
        self._index.put(partition, key, turn)
        tenant = was.row.lane.tenant
        is_parked = self._provider.tenant_records_s(tenant) > turn.s
        # The tenant gets its place back, or every tenant's text would be planned before the first is called.
        if key in partition.plans and tenant in self._texts.tenants and not is_parked:
            self._texts.served(tenant, was.place_s)

    def _record_for_texts(self, capacity: int, planner: Planner, turn: Turn) -> int:
        """Returns how many jobs it has looked at, and 0 if there is no point in going on."""
        provider, backlog = self._provider, self._texts
        if not backlog or not capacity or self._holds.is_short(documents=False):
            return 0
        if (queue := backlog.next(turn.s, self._calls_of, capacity)) is None:
            return 0
        tenant, (priority, rank) = queue.lane.tenant, queue.urgency()
        if len(provider.calls) + len(self.planning) >= capacity:
            if (other := provider.calls.least_deserving(tenant, priority, rank)) is None:
                return 0
            provider.take_back([other])
        call = Call(self._new_id(), provider.name, queue.lane, backlog.highest_priority, rank)
        looked_at = self._fill(call, backlog, queue, planner, turn)
        if call.members:
            provider.record(call, self._ownership.share, turn.s)
            self._documents_first = True
        backlog.served(tenant, turn.s, provider.tenant_records_s(tenant))
        return looked_at

    def _calls_of(self, tenant: str) -> float:
        count = self._provider.calls.count_of(tenant)
        return count if count < self._provider.shares.most_calls(tenant, self._texts.tenants) else inf

    def _fill(self, call: Call, backlog: Backlog, queue: Queue, planner: Planner, turn: Turn) -> int:
        """From the front of a queue, as full as the provider and the budget allow."""
        room, looked_at = Room(planner.rules.limits, self._holds.budget_left(turn.ms)), 0
        planning = len(self.planning)
        most_jobs = min(queue.max_batch or _SLICE, self._provider.shares.most_jobs(call.tenant))
        if self._settings.policy.max_attempts == 1:  # a last attempt goes alone, so that no other job's text can end it
            most_jobs = 1
        while (
            queue.entries
            and room.texts
            and len(call.members) < most_jobs
            and looked_at < _SLICE
            and turn.bytes_left > 0
        ):
            looked_at += 1
            if (found := self._index.front(backlog, queue, turn)) is None:
                continue
            partition, key, row = found
            if (plan := self._plan(partition, key, row, planner, turn)) is None:
                backlog.pop(queue)
                if self._ran_out_of_time:  # a whole slice of such texts would stall the worker
                    self._ran_out_of_time = False
                    return _SLICE
                if len(self.planning) > planning:
                    break
                continue
            theirs = self._producer_key(plan)
            if call.members and not _may_join(call, plan, theirs):
                break
            batch = self._memory.take(plan, room, turn)
            if plan.left and not batch.segments:
                partition.plans[key] = plan
                if call.members or turn.recall_chars_left <= 0:
                    break
                self._holds.note_shortage(partition, key, len(plan.left[0].text), turn.s, document=False)
                return 0
            if not batch.segments and (plan.awaited or plan.hits):
                self._go_on_without_call(plan, partition, backlog, queue, turn)
                continue
            backlog.pop(queue)
            after = partition.apply(key, CallRecorded(call.id, batch.characters, call.provider), turn, plan.job)
            if after and after.state == "calling":  # else it has expired
                call.add(Member(partition, key, plan, batch, self._charge(batch, partition, turn)))
                call.items += [
                    Item(theirs, each.text) if theirs and each.text == plan.job.text else plan.item(each)
                    for each in batch.segments
                ]
                if not batch.segments:
                    break
            elif sent := sent_in(batch):
                self._memory.end(sent)
        return looked_at

    def _go_on_without_call(
        self, plan: SegmentPlan, partition: Partition, backlog: Backlog, queue: Queue, turn: Turn
    ) -> None:
        """All that the first job of the queue lacked is in the memory, or in flight."""
        if plan.awaited:
            partition.plans.pop(plan.job.key, None)  # any number of long texts may wait
            self._memory.in_flight.wait(plan.awaited[0].digest, (partition.number, plan.job.key))
            backlog.pop(queue)
        elif self._memory.finish(plan, partition, self._provider.name, turn):
            backlog.pop(queue)

    def _plan(self, partition: Partition, key: str, row: Row, planner: Planner, turn: Turn) -> SegmentPlan | None:
        """None if the job leaves its queue: for good, or until it has been planned off the loop."""
        plan = partition.plans.get(key)
        if plan and planner.can_go_on_with(plan, row):
            return plan
        job, parts = partition.table.job(key), partition.table.parts(key, row) if row.parts else ()
        if len(job.text) >= self._settings.long_text_chars:
            self.planning[plan_id := self._new_id()] = _Planning(
                partition, key, row, self._texts.place_s(row.lane.tenant)
            )
            turn.emit(PlanSegments(plan_id, partial(planner.plan_text, job, row, parts)))
            return None
        if row.lane.provider != planner.provider and self._is_ended_by_own_provider(partition, job, row, parts, turn):
            return None
        made = planner.plan_text(job, row, parts)
        self._ran_out_of_time = isinstance(made, Failure) and made.code == OUT_OF_TIME
        return self._end_or_send(made, partition, key, row, turn)

    def _is_ended_by_own_provider(
        self, partition: Partition, job: Job, row: Row, parts: Sequence[Part], turn: Turn
    ) -> bool:
        """A fallback is not paid for what the memory has from the job's own provider."""
        own = row.lane.provider
        plan = planner_for(own, self._settings, Allowance()).plan_text(job, row, parts)
        if isinstance(plan, Failure) or self._memory.recall(plan, turn) is not Recalled.TO_THE_END:
            return False
        return bool(plan.is_translated and plan.hits) and self._memory.finish(plan, partition, own, turn)

    def _end_or_send(
        self, plan: SegmentPlan | Failure, partition: Partition, key: str, row: Row, turn: Turn
    ) -> SegmentPlan | None:
        """A job that cannot be sent, or need not be, goes no further here."""
        name = self._provider.name
        if isinstance(plan, Failure):
            is_fallback = name != row.lane.provider and self._routes.has_other_than(name, row)
            partition.apply(key, Unsendable(plan, name if is_fallback and plan.reason == "too_large" else ""), turn)
        elif plan.copied:
            text = plan.text()
            ended = (
                Unsendable(text)
                if isinstance(text, Failure)
                else Copied(text, plan.copied, plan.repairs, plan.left_out)
            )
            partition.apply(key, ended, turn, plan.job)
        else:
            return plan
        return None

    def _producer_key(self, plan: SegmentPlan) -> str:
        """Not after a rollback: the provider would answer that key with the translation that was withdrawn."""
        is_reused = self._provider.rules.reuse_producer_key and plan.job.provider == self._provider.name
        return plan.job.idempotency_key if is_reused and not plan.key_epoch else ""

    def _charge(self, batch: Batch, partition: Partition, turn: Turn) -> Sequence[Charge]:
        budget = self._provider.budget
        return budget.charge(batch.characters, partition, self._ownership.staying(), turn.ms) if budget else ()

    def _record_for_document(self, capacity: int, planner: Planner, turn: Turn) -> int:
        provider, live = self._provider, self._documents.live
        if not live or len(provider.calls) >= capacity or self._holds.is_short(documents=True):
            return 0
        calls = sum(each.calls for each in live.values() if each.provider == provider.name)
        if calls >= (provider.slots(turn.s) + 1) // 2:
            return 0
        for attempt in sorted(self._documents.wanting_a_call(provider.name), key=lambda each: each.calls):
            tenant = attempt.row.lane.tenant
            if provider.tenant_records_s(tenant) > turn.s:
                turn.wake_at(provider.tenant_records_s(tenant))
            elif batch := self._next_batch(attempt, planner, turn):
                partition, key, plan = attempt.partition, attempt.job.key, attempt.plan
                call = Call(self._new_id(), provider.name, attempt.row.lane, attempt.level, attempt.rank, attempt.id)
                at_risk = attempt.at_risk + batch.characters
                partition.apply(key, RiskChanged(attempt.id, at_risk), turn, attempt.job)
                call.add(Member(partition, key, plan, batch, self._charge(batch, partition, turn)))
                call.items += map(plan.item, batch.segments) if plan else ()
                attempt.call_recorded(call.id)
                attempt.in_calls += batch.characters
                provider.record(call, self._ownership.share, turn.s)
                self._documents_first = False
                return len(call.items) or 1
        return 0

    def _next_batch(self, attempt: DocumentAttempt, planner: Planner, turn: Turn) -> Batch | None:
        left, plan = self._holds.budget_left(turn.ms), attempt.plan
        if plan and self._memory.recall(plan, turn) is not Recalled.TO_A_MISS:
            return None
        needed = attempt.upload if plan is None else len(plan.left[0].text)
        if needed <= left:
            return (
                Batch([], needed) if plan is None else self._memory.take(plan, Room(planner.rules.limits, left), turn)
            )
        if needed <= planner.allowance.worker:
            self._holds.note_shortage(attempt.partition, attempt.job.key, needed, turn.s, document=True)
        else:  # an upload cannot be cut; segments can, and the next attempt plans them for the share that it then has
            is_upload = attempt.waits_for is Wait.UPLOAD
            attempt.losses.stop(planner.allowance.refusal(needed) if is_upload else BUDGET_SPENT)
        return None


def _may_join(call: Call, plan: SegmentPlan, producer_key: str) -> bool:
    """Answers are matched by key. A job with nothing left to send must not share another job's failure."""
    first = call.members[0].plan
    if not plan.left or first is None or first.chosen.options != plan.chosen.options:
        return False
    return not (producer_key and any(item.key == producer_key for item in call.items))
