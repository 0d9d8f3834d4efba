"""What has come of calls and document attempts, from its arrival until it is committed."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from streams.core.calls import Failure, Translated
from streams.core.engine.blame import FailedRequest, blame_of
from streams.core.engine.budget import Charge, part_of
from streams.core.engine.calls import Call, Member
from streams.core.engine.effects import DiscardArtifact
from streams.core.engine.memory import Memory, Sent, answered_in, sent_in
from streams.core.engine.partition import Partition, Phase
from streams.core.engine.provider import ProviderScheduler, SpentAttempt
from streams.core.engine.routes import Routes
from streams.core.engine.segments import Hit, SegmentPlan
from streams.core.engine.settings import EngineSettings
from streams.core.engine.turn import Turn
from streams.core.job import Job
from streams.core.lifecycle import failures
from streams.core.lifecycle.inputs import (
    Answered,
    AttemptGivenBack,
    Failed,
    Interrupted,
    Released,
    RemoteJobChanged,
    RiskChanged,
    SegmentsPaid,
)
from streams.core.row import Row

_SLICE = 1000
_KEPT_S = 86_400.0  # after its partition has gone
_FORBIDDEN = "The provider takes other texts, and forbids this one. Check its text and options, then redrive it."

CallInput: TypeAlias = Answered | Failed | Released | Interrupted | SegmentsPaid | RiskChanged | RemoteJobChanged


class Reply(Struct, gc=False):
    partition: int
    key: str
    input: CallInput
    job: Job | None = None  # saves reading the stored one
    refunds: Sequence[Charge] = ()
    request: FailedRequest | None = None  # set for a failure that may be the provider's
    plan: SegmentPlan | None = None  # of a text that needs further calls
    sent: Sent | None = None  # for the memory
    hits: Sequence[Hit] = ()  # that a finished translation has used
    was_stepped: bool = False
    is_in_flight: bool = True  # other jobs may still wait for what it sent


class _Mailbox:
    """The replies for one partition number. It outlasts an assignment."""

    def __init__(self) -> None:
        self.waiting: deque[Reply] = deque()
        self.awaiting_probe: list[tuple[Reply, ProviderScheduler, int]] = []  # with its count of results then
        self.stepped: deque[tuple[int, Reply]] = deque()  # each with the transaction that holds it
        self.gone_s = 0.0


class Replies:
    """A reply that was not committed is kept: if its partition comes back, it saves paying again.

    It counts only if its row is still in that call, so stepping it a second time is safe.
    """

    def __init__(
        self, partitions: Mapping[int, Partition], settings: EngineSettings, routes: Routes, memory: Memory
    ) -> None:
        self._partitions, self._settings, self._routes, self._memory = partitions, settings, routes, memory
        self._boxes = defaultdict[int, _Mailbox](_Mailbox)

    def add(self, reply: Reply) -> None:
        self._boxes[reply.partition].waiting.append(reply)

    def are_waiting(self, number: int) -> bool:
        return bool(self._boxes[number].waiting)

    def unstepped(self, number: int) -> list[Reply]:
        return [*self._boxes[number].waiting, *(reply for reply, _, _ in self._boxes[number].awaiting_probe)]

    def digests_in_flight(self) -> list[str]:
        """Of the segments that other jobs may still wait for."""
        stepped = (reply for box in self._boxes.values() for _, reply in box.stepped)
        replies = {id(reply): reply for reply in chain(stepped, *map(self.unstepped, self._boxes))}.values()
        return [digest for reply in replies if reply.sent and reply.is_in_flight for digest in reply.sent.digests]

    def concern(self, partition: Partition) -> bool:
        """Whether a reply that is not stepped yet is for one of its jobs, or has a refund for it."""
        return any(
            number == partition.number or any(charge.partition is partition for charge in reply.refunds)
            for number in self._partitions
            for reply in self.unstepped(number)
        )

    def call_taken_back(self, call: Call) -> None:
        for member in call.members:
            number, sent = member.partition.number, sent_in(member.batch)
            self.add(Reply(number, member.key, Released(call.id), refunds=member.charges, sent=sent))

    def call_ended(
        self, call: Call, provider: ProviderScheduler, result: Translated | Failure, took_s: float, turn: Turn
    ) -> bool:
        """Returns whether any job's answer has passed the checks."""
        first, is_sound = 0, False
        for member in call.members:
            self.add(reply := _reply(call, member, result, first, took_s, turn.ms))
            if isinstance(reply.input, Failed):
                reply.request = FailedRequest(provider, call.started_s, turn.s, call.is_forbidden_again)
            else:
                is_sound = True
            first += len(member.batch.segments)
        return is_sound

    def step(self, turn: Turn) -> None:
        left = _SLICE
        for partition in self._partitions.values():
            box = self._boxes[partition.number]
            self._forget_committed(box, partition)
            if box.awaiting_probe:
                box.waiting += (reply for reply, provider, seen in box.awaiting_probe if provider.results != seen)
                box.awaiting_probe = [each for each in box.awaiting_probe if each[1].results == each[2]]
            while box.waiting and turn.bytes_left > 0:
                if not left:
                    turn.again()
                    return
                self._step(box, partition, box.waiting[0], turn)
                box.waiting.popleft()  # only now, since a read of the table can fail
                left -= 1

    def give_back_attempts(self, provider: ProviderScheduler, turn: Turn) -> None:
        """The provider is down, so the failures since it last worked were not the jobs' own."""
        while provider.breaker.held and provider.spent_since_it_worked:
            spent = provider.spent_since_it_worked.pop()
            if spent.partition.phase is not Phase.GONE:
                spent.partition.apply(spent.key, spent.given_back, turn)

    def partition_gone(self, partition: Partition, now_s: float) -> None:
        box = self._boxes[partition.number]
        self._forget_committed(box, partition)
        box.waiting.extendleft(reply for _, reply in reversed(box.stepped))
        box.stepped, box.gone_s = deque(), now_s

    def forget_old(self, now_s: float) -> None:
        for number, box in list(self._boxes.items()):
            if number not in self._partitions:
                for reply in self.unstepped(number):
                    self._end_flight(reply)
                if now_s - box.gone_s > _KEPT_S:
                    del self._boxes[number]

    def _forget_committed(self, box: _Mailbox, partition: Partition) -> None:
        while box.stepped and box.stepped[0][0] <= partition.committed:
            self._end_flight(box.stepped.popleft()[1])

    def _end_flight(self, reply: Reply) -> None:
        if reply.sent and reply.is_in_flight:
            reply.is_in_flight = False
            self._memory.end(reply.sent)

    def _step(self, box: _Mailbox, partition: Partition, reply: Reply, turn: Turn) -> None:
        input_, row, after = reply.input, partition.table.row(reply.key), None
        if row and row.call == input_.call:
            if isinstance(input_, Failed) and row.state == "calling":
                if (blamed := self._blamed(input_, reply, box, partition, row, turn)) is None:
                    return
                input_ = blamed
            elif isinstance(input_, SegmentsPaid) and input_.number is None:
                input_ = reply.input = replace(input_, number=row.parts)
            elif isinstance(input_, Answered) and reply.hits and not self._memory.still_has(reply.hits):
                input_ = replace(input_, text=None, artifact=None)  # what it has paid for is kept, and it goes again
            after = partition.apply(reply.key, input_, turn, reply.job)
            if reply.sent and after is not row:
                self._memory.keep(reply.sent, partition, reply.key, row, turn)
            if reply.hits and after and after.state == "succeeded":
                self._memory.note_use(reply.hits, partition, reply.key, turn)
            box.stepped.append((partition.sealed + 1, reply))
            if reply.plan and after and after.state == "queued" and after.lane == row.lane:
                partition.plans[reply.key] = reply.plan
            reply.plan = None  # the next call takes segments out of it, so it is no longer the plan of this reply
        else:
            self._end_flight(reply)
        if reply.refunds:
            _refund(reply, partition, is_counted=after is not None)
        artifact = reply.input.artifact if isinstance(reply.input, Answered) and not reply.was_stepped else None
        if artifact and (after is None or after.state != "succeeded"):
            partition.next_commit()  # which ends the job's round for good, if that is not committed yet
            partition.changes.then.append(DiscardArtifact(artifact))
        reply.was_stepped = True

    def _blamed(
        self, failed: Failed, reply: Reply, box: _Mailbox, partition: Partition, row: Row, turn: Turn
    ) -> Failed | None:
        """None if the reply has been put aside until a probe is back."""
        if row.sent_to and self._routes.has_other_than(row.sent_to, row):
            failed = replace(failed, may_decline=True)
        if (request := reply.request) is None or reply.job is None:
            return failed
        provider = request.provider
        if (blame := blame_of(failed, request, row, reply.job, self._settings.policy, self._routes, turn.s)) is None:
            box.awaiting_probe.append((reply, provider, provider.results))
            return None
        failed = replace(failed, blame=blame)
        if request.is_forbidden_again and blame == "job":
            failed = replace(failed, failure=replace(failed.failure, failure_class="permanent", advice=_FORBIDDEN))
        if failures.spends_attempt(failed):
            given_back = AttemptGivenBack(failed.call, row.round)
            provider.spent_since_it_worked.append(SpentAttempt(partition, reply.key, given_back))
        return failed


def _refund(reply: Reply, partition: Partition, *, is_counted: bool) -> None:
    """A refund must never be made twice. One that cannot be shown to be the first is left out."""
    # A reply that ends its call counts in only one committed transaction, and so does a refund on the same partition.
    ends_call = is_counted and isinstance(reply.input, Answered | Failed | Released)
    for charge in reply.refunds:
        if ends_call and charge.partition.number == partition.number:
            charge.refund(partition)
        elif not reply.was_stepped and charge.partition.phase is not Phase.GONE:
            charge.refund(charge.partition)


def _reply(
    call: Call, member: Member, result: Translated | Failure, first: int, elapsed_s: float, now_ms: int
) -> Reply:
    plan, batch, number = member.plan, member.batch, member.partition.number
    assert plan is not None
    part, failure = (None, result) if isinstance(result, Failure) else plan.accept(batch, result, first)
    text = plan.text() if plan.is_translated and not failure else None
    if isinstance(text, Failure):  # its segments passed one by one, but nothing tells which of them is sound
        text, failure, sent = None, text, sent_in(batch)
    else:
        sent = answered_in(call, batch, failure, now_ms)
    characters = batch.billed(result, first)
    unbilled = part_of(member.charges, batch.characters - characters) if member.charges else ()
    if failure:
        failed = Failed(
            call=call.id,
            elapsed_s=elapsed_s,
            characters=characters,
            failure=failure,
            jobs=len(call.members),
            segments=len(batch.segments),
            size=batch.size,
            part=part,
            chosen=plan.chosen,
        )
        refunds = unbilled if failure.billed or failure.possibly_billed else member.charges
        return Reply(number, member.key, failed, plan.job, refunds, sent=sent)
    assert isinstance(result, Translated)
    answer = Answered(
        call=call.id,
        elapsed_s=elapsed_s,
        characters=characters,
        text=text,
        part=part,
        left_out=plan.left_out,
        repairs=plan.repairs,
        reused=plan.reused,
        detected=result.detected[first] if result.detected and batch.segments else None,
        chosen=plan.chosen,
    )
    if text is None:
        return Reply(number, member.key, answer, plan.job, unbilled, plan=plan, sent=sent)
    return Reply(number, member.key, answer, plan.job, unbilled, sent=sent, hits=plan.hits)
