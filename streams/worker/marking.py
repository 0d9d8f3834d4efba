"""Choosing the next calls and recording them: the rows become `calling`, and the calls wait for the commit."""

import asyncio
from collections.abc import Callable, Mapping

from streams.clock import now_ms
from streams.core.calls import Failure, Item
from streams.core.flow.backlog import Queue
from streams.core.flow.room import Room
from streams.core.job import Job
from streams.core.keys import item_key
from streams.core.lifecycle.calling import is_due
from streams.core.lifecycle.inputs import CallRecorded, Unsendable
from streams.core.row import Part, Row
from streams.core.text.mask import Masker
from streams.worker import planner
from streams.worker.calls import Call, Member
from streams.worker.line import Line
from streams.worker.planner import Plan
from streams.worker.shard import Shard
from streams.worker.stepper import Stepper
from streams.worker.tasks import Tasks

_MOST_SKIPPED = 200  # entries that one turn may pass over, so that a run of them does not hold the loop


def first_due(queue: Queue, shards: Mapping[int, Shard]) -> tuple[Shard, str, Row] | None:
    """The first job of a queue, which stays in it. An entry that is out of date is dropped, and gives None."""
    number, key = queue.peek()
    shard = shards.get(number)
    row = shard.row(key) if shard and shard.active else None
    if shard and row and is_due(row, now_ms()) and (row.lane, row.max_batch) == (queue.lane, queue.max_batch):
        return shard, key, row
    queue.pop()
    return None


def _producer_key(call: Call, job: Job, row: Row) -> str:
    """Not after a rollback: the provider would answer that key with the translation that was withdrawn."""
    return job.idempotency_key if call.line.provider.settings.reuse_producer_key and not row.key_epoch else ""


class Marker:
    def __init__(
        self,
        shards: Mapping[int, Shard],
        stepper: Stepper,
        masker: Masker,
        tasks: Tasks,
        schedule: Callable[[Shard, str, Row], None],
    ) -> None:
        self._shards, self._stepper, self._masker, self._tasks, self._schedule = (
            shards,
            stepper,
            masker,
            tasks,
            schedule,
        )

    def mark(self, line: Line, queue: Queue, now_s: float) -> Call | None:
        """One call from the front of a queue, as full as the provider and the budget allow."""
        call, room, skipped = Call(line, now_s), Room(line.provider.limits, line.budget()), 0
        while queue.entries and room.texts and skipped < _MOST_SKIPPED:
            found = first_due(queue, self._shards)
            plan = found and self._plan(line, queue, *found)
            if not found or not plan:
                skipped += 1 if found is None or line.claimed < line.capacity(now_s) else _MOST_SKIPPED
                continue
            shard, key, row = found
            member = self._fit(call, room, shard, row, plan)
            if member is None:
                break
            queue.pop()
            after = self._stepper.apply(shard, key, CallRecorded(call.id), plan.job)
            if after and after.state == "calling":
                self._join(call, member, row)
            if len(call.members) == queue.max_batch or not member.spans:
                break
        return call if call.members else None

    def _fit(self, call: Call, room: Room, shard: Shard, row: Row, plan: Plan) -> Member | None:
        """As many of the job's next segments as there is room for. With a size of its own, they go one by one."""
        text, member = plan.prepared.masked.text, Member(shard, plan, [], 0, 0)
        wanted = plan.left[: 1 if row.max_text else room.texts]
        if (key := _producer_key(call, plan.job, row)) and any(item.key == key for item in call.items):
            return None  # the producer gave several texts one key, and answers are matched by key
        for begin, end in wanted:
            if not (size := room.take(text[begin:end])):
                break
            member.spans.append((begin, end))
            member.size, member.characters = max(member.size, size), member.characters + end - begin
        if wanted and not member.spans:
            if not call.members:
                call.line.needs = wanted[0][1] - wanted[0][0]
            return None
        if not wanted and call.members:
            return None  # nothing of it is left to send, so it must not share another job's failure
        return member

    def _join(self, call: Call, member: Member, row: Row) -> None:
        job, text = member.plan.job, member.plan.prepared.masked.text
        theirs = _producer_key(call, job, row)
        for begin, end in member.spans:
            segment = text[begin:end]
            key = theirs if theirs and segment == job.text else item_key(job, row.key_epoch, begin, segment)
            call.items.append(Item(key, segment))
        call.members.append(member)
        call.characters += member.characters
        if len(member.spans) < len(member.plan.left):
            member.shard.plans[job.key] = member.plan

    def _plan(self, line: Line, queue: Queue, shard: Shard, key: str, row: Row) -> Plan | None:
        """None if the job has left the queue: for good, or until a thread has planned it."""
        plan = shard.plans.get(key)
        if plan and plan.is_for(row):
            return plan
        job, parts = shard.job(key), shard.parts(key, row) if row.parts else []
        if len(job.text) >= planner.LONG_CHARS:
            queue.pop()
            line.claimed += 1
            self._tasks.spawn(self._plan_aside(line, shard, job, row, parts))
            return None
        made = planner.plan(job, row, parts, line.provider, self._masker)
        if isinstance(made, Failure):
            queue.pop()
            self._stepper.apply(shard, key, Unsendable(made), job)
            return None
        return made

    async def _plan_aside(self, line: Line, shard: Shard, job: Job, row: Row, parts: list[Part]) -> None:
        made = await asyncio.to_thread(planner.plan, job, row, parts, line.provider, self._masker)
        line.claimed -= 1
        now = shard.row(job.key) if shard.active else None
        if now is None or not is_due(now, now_ms()):
            return
        if (now.round, now.parts, now.max_text) == (row.round, row.parts, row.max_text):
            if isinstance(made, Failure):
                self._stepper.apply(shard, job.key, Unsendable(made), job)
                return
            shard.plans[job.key] = made
        self._schedule(shard, job.key, now)
