"""The answers that jobs have paid for, for any later job that would send the same. A miss only costs money."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from enum import Enum, auto

from msgspec import Struct

from streams.core.calls import REFUSALS, Failure
from streams.core.engine.calls import Call
from streams.core.engine.partition import Partition
from streams.core.engine.ports import Table
from streams.core.engine.segments import Batch, Hit, Segment, SegmentPlan
from streams.core.engine.turn import Turn
from streams.core.flow.in_flight import SegmentsInFlight
from streams.core.flow.room import Room
from streams.core.lifecycle.inputs import Reused, Unsendable
from streams.core.row import MemoryEntry, Row

_LOOK_UP_CHARS = 100  # a look-up takes about as long as checking so much text


class Recalled(Enum):
    """How far a look-up has got with a plan."""

    TO_A_MISS = auto()  # its next segment needs a call
    TO_THE_END = auto()  # each segment is translated, or in flight
    OUT_OF_TIME = auto()  # it goes on in the next turn


class Sent(Struct, gc=False):
    """One job's segments in one call, and those of their answers that passed the checks."""

    digests: list[str]
    entries: dict[str, MemoryEntry] = {}
    is_the_texts_fault: bool = False  # that the call failed


def sent_in(batch: Batch) -> Sent | None:
    return Sent(digests) if (digests := batch.digests()) else None


def answered_in(call: Call, batch: Batch, failure: Failure | None, now_ms: int) -> Sent | None:
    """After the plan has accepted what it could of the batch."""
    if sent := sent_in(batch):
        for segment in batch.segments:
            if entry := segment.as_entry(call.provider, now_ms):
                sent.entries[segment.digest] = entry
        if failure and (len(call.members) == 1 or failure.billed):
            sent.is_the_texts_fault = bool(failure.timeout) or failure.failure_class in REFUSALS
    return sent


class Memory:
    """An entry lives in the partition of the job that paid, so it is committed, restored and erased with that job."""

    def __init__(self, partitions: Mapping[int, Partition], table: Table) -> None:
        self.in_flight = SegmentsInFlight()
        self.answers: Counter[str] = Counter()  # by provider, how many it has been given
        self._partitions, self._table = partitions, table

    def recall(self, plan: SegmentPlan, turn: Turn) -> Recalled:
        """Fill in the plan's next segments, or put them off while they are in flight, up to one that needs a call."""
        while plan.scope and (plan.left or self._stop_waiting(plan)):
            segment = plan.left[0].named(plan.scope)
            if plan.is_fresh:
                break
            if turn.recall_chars_left <= 0:
                turn.again()
                return Recalled.OUT_OF_TIME
            if self.in_flight.must_wait(segment.digest):
                plan.put_off()
            elif not ((hit := self._newest(segment, plan.paid_after_ms)) and plan.reuse(hit)):
                break
            turn.recall_chars_left -= _LOOK_UP_CHARS + len(segment.text)
        return Recalled.TO_A_MISS if plan.left else Recalled.TO_THE_END

    def take(self, plan: SegmentPlan, room: Room, turn: Turn) -> Batch:
        """As many of the segments that need a call as there is room for. Each must then be given to `end`."""
        batch = Batch([])
        while self.recall(plan, turn) is Recalled.TO_A_MISS and (segment := plan.take(batch, room)):
            if segment.digest:
                self.in_flight.add(segment.digest)
        return batch

    def keep(self, sent: Sent, partition: Partition, key: str, row: Row, turn: Turn) -> None:
        """`row` is the job's as it was during the call."""
        for digest, entry in sent.entries.items():
            if row.key_epoch:  # an operator has asked for this answer in place of the earlier ones
                for owner, payer in self._payers(digest):
                    _erase_answer(owner, payer, digest, turn)
            partition.put_entry(key, digest, entry, turn)

    def end(self, sent: Sent) -> None:
        """Once what came of the call is committed, or never will be."""
        for entry in sent.entries.values():
            self.answers[entry.provider] += 1
        for digest in sent.digests:
            self.in_flight.end(digest, is_answered=digest in sent.entries, is_the_texts_fault=sent.is_the_texts_fault)

    def finish(self, plan: SegmentPlan, partition: Partition, provider: str, turn: Turn) -> bool:
        """End a text whose last segments came from the memory. False if it must be planned again."""
        key = plan.job.key
        if not self.still_has(plan.hits):
            partition.plans.pop(key, None)
            return False
        text = plan.text()
        if isinstance(text, Failure):
            partition.apply(key, Unsendable(text), turn, plan.job)
            return True
        hit = Reused(
            text=text,
            characters=plan.reused,
            provider=provider,
            repairs=plan.repairs,
            detected=plan.detected,
            left_out=plan.left_out,
        )
        if (after := partition.apply(key, hit, turn, plan.job)) and after.state == "succeeded":
            self.note_use(plan.hits, partition, key, turn)
        return True

    def still_has(self, hits: Iterable[Hit]) -> bool:
        """A rollback can come between a hit and the success that it is part of."""
        return all(
            (owner := self._partitions.get(hit.partition))
            and owner.may_call
            and owner.table.entry(hit.payer, hit.digest) == hit.entry
            for hit in hits
        )

    def note_use(self, hits: Iterable[Hit], partition: Partition, key: str, turn: Turn) -> None:
        """So that a rollback of this job finds the answers that it was given."""
        for hit in hits:
            if hit.payer != key:
                partition.put_entry(key, hit.digest, hit.entry.without_answer(), turn)

    def forget(self, digests: Set[str], partition: Partition, turn: Turn) -> None:
        """Erase the partition's answers for these segments."""
        entries = [each for each in partition.table.uncommitted_entries() if each[1] in digests]
        for digest in sorted(digests):
            entries += [(key, digest) for number, key in self._table.payers(digest) if number == partition.number]
        for key, digest in entries:
            _erase_answer(partition, key, digest, turn)

    def _stop_waiting(self, plan: SegmentPlan) -> bool:
        """Look again at the segments that were put off, once the first is in flight no more."""
        if plan.awaited and not self.in_flight.must_wait(plan.awaited[0].digest):
            plan.take_up_awaited()
        return bool(plan.left)

    def _newest(self, segment: Segment, paid_after_ms: int) -> Hit | None:
        newest = None
        for owner, payer in self._payers(segment.digest):
            entry = owner.table.entry(payer, segment.digest)
            if entry and entry.answer is not None and entry.paid_ms > paid_after_ms:
                newest, paid_after_ms = Hit(segment.digest, owner.number, payer, entry), entry.paid_ms
        return newest

    def _payers(self, digest: str) -> Sequence[tuple[Partition, str]]:
        """Only in partitions that follow `control`: any other may have missed a rollback."""
        if not (payers := self._table.payers(digest)):
            return ()
        return [(owner, key) for number, key in payers if (owner := self._partitions.get(number)) and owner.may_call]


def _erase_answer(partition: Partition, key: str, digest: str, turn: Turn) -> None:
    if (entry := partition.table.entry(key, digest)) and entry.answer is not None:
        partition.put_entry(key, digest, entry.without_answer(), turn)
