"""One partition for as long as one assignment of it lasts: where it stands, and what `step` has done to it."""

from collections import deque
from collections.abc import Callable
from enum import IntEnum, auto
from math import inf

from msgspec import Struct

from streams.core.engine.effects import Effect, OutputRecord, PartitionCommit
from streams.core.engine.feed import Feed
from streams.core.engine.overlay import Overlay
from streams.core.engine.ports import Codec
from streams.core.engine.segments import SegmentPlan
from streams.core.engine.settings import EngineSettings
from streams.core.engine.turn import Turn
from streams.core.events import AuditEvent, Event
from streams.core.job import Job, Retry
from streams.core.lifecycle.arrivals import with_corrections
from streams.core.lifecycle.inputs import Input, Oversize
from streams.core.lifecycle.moves import Step, StepContext
from streams.core.lifecycle.step import step
from streams.core.row import AWAITS_CALL, MemoryEntry, Part, Row
from streams.core.table import TooLarge

_ROW_BYTES = 200
_ENTRY_KEY_BYTES = 100


class Phase(IntEnum):
    """A partition is restored first, and then only ever moves down this list."""

    CATCHING_UP = auto()  # reads `control` to its end: no call may overtake a pause, a purge or a verdict
    INDEXING = auto()  # reads its unfinished rows, and calls those that it has found
    ACTIVE = auto()
    DRAINING = auto()  # takes no input, starts no call and is charged for none
    GONE = auto()  # nothing more of it is committed


_CALLING = Phase.INDEXING, Phase.ACTIVE


class Changes(Struct):
    """A partition's part of one transaction, beside the writes in its overlay."""

    records: list[OutputRecord] = []
    events: list[Event] = []  # what those records say
    then: list[Effect] = []  # to be carried out once it is committed
    size: int = 0
    is_wanted: bool = False  # even if it holds nothing


class Partition:
    def __init__(
        self,
        number: int,
        epoch: int,
        overlay: Overlay,
        unfinished: int,
        settings: EngineSettings,
        codec: Codec,
        random: Callable[[], float],
    ) -> None:
        self.number, self.epoch, self.table, self.unfinished = number, epoch, overlay, unfinished
        self.phase = Phase.CATCHING_UP
        self.drain_until_s = inf
        self.control = Feed(settings.control, overlay.offsets.get(settings.control.id, 0))
        self.tiers = [Feed(tier, overlay.offsets.get(tier.id, 0)) for tier in settings.tiers]
        self.feeds = [self.control, *self.tiers]
        self.changes = Changes()
        self.sealed = self.committed = 0  # counts of its transactions
        self.interventions = 0  # commands and verdicts: nothing else takes a text out of a call that has not started
        self.to_index: deque[tuple[str, Row]] = deque()  # jobs that have begun to wait for a call
        self.plans: dict[str, SegmentPlan] = {}  # of long texts, between their calls
        self._settings, self._codec, self._random = settings, codec, random

    @property
    def may_call(self) -> bool:
        return self.phase in _CALLING

    @property
    def has_changes(self) -> bool:
        return self.changes.is_wanted or bool(self.changes.records) or self.table.has_writes

    def is_in_call(self, key: str, call: str) -> bool:
        """False once the partition is leaving, or a verdict or a command has ended the job's round."""
        row = self.table.row(key) if self.may_call else None
        return row is not None and row.state == "calling" and row.call == call

    def next_commit(self) -> int:
        """What `committed` will have reached once all that has happened so far is committed."""
        self.changes.is_wanted = True
        return self.sealed + 1

    def context(self, provider: str, turn: Turn) -> StepContext:
        age_clock_ms = self.table.provider(provider).age_clock_ms(turn.ms)
        return StepContext(self._settings.policy, turn.ms, age_clock_ms, self._random())

    def apply(self, key: str, input_: Input, turn: Turn, job: Job | None = None, encoded: bytes = b"") -> Row | None:
        """Returns the row afterwards. `job` saves reading the stored one; `encoded` is the input's own job."""
        row = self.table.row(key)
        if row and job is None and (row.state == "dead" or not isinstance(input_, Retry)):
            job = self.table.job(key)
        brought: Job | None = getattr(input_, "job", None)
        provider = brought.provider if brought else row.lane.provider if row else ""
        at = self.context(getattr(input_, "provider", None) or provider, turn)
        if brought and job and job.moved_from:  # its age is counted on the clock of the provider that it will have
            at = self.context(with_corrections(brought, job, at).provider, turn)
        result = step(row, job, input_, at)
        try:
            size = self._write(key, row, result, brought or job, encoded if result.job is brought else b"")
        except TooLarge:
            result = step(row, job, Oversize(input_, self._fits(getattr(input_, "part", None))), at)
            size = self._write(key, row, result, job, b"")
        self.changes.size += size
        turn.bytes_left -= size
        return result.row

    def put_entry(self, key: str, digest: str, entry: MemoryEntry, turn: Turn) -> None:
        """One that does not fit the changelog is left out, which only costs money."""
        try:
            value = self._codec.encode_entry(entry)
        except TooLarge:
            return
        self.table.put_entry(key, digest, value)
        self.changes.size += (size := _ENTRY_KEY_BYTES + len(value))
        turn.bytes_left -= size

    def announce(self, event: AuditEvent) -> None:
        """Emit an event that no job's step has made."""
        key, value = (event.provider or event.event_id).encode(), self._codec.encode_event(event)
        self.changes.records.append(OutputRecord(self._settings.outcomes["audit"], key, value))
        self.changes.events.append(event)

    def moved_feeds(self) -> list[Feed]:
        """Those whose position is past what is stored, if only by a transaction marker."""
        offsets = self.table.offsets
        return [feed for feed in self.feeds if feed.position != offsets.get(feed.topic.id, 0)]

    def seal(self) -> tuple[PartitionCommit, Changes]:
        if moved := self.moved_feeds():
            self.table.put_offsets({feed.topic.id: feed.position for feed in moved})
        # The offset of `control` goes with every transaction, because an offset is what the broker fences.
        offsets = {feed.topic.name: feed.position for feed in (self.control, *moved)}
        changes, self.changes = self.changes, Changes()
        self.sealed += 1
        return PartitionCommit(self.number, changes.records, self.table.seal(), offsets), changes

    def _fits(self, part: Part | None) -> bool:
        try:
            return bool(part and self._codec.encode_part(part))
        except TooLarge:
            return False

    def _write(self, key: str, before: Row | None, result: Step, job: Job | None, encoded: bytes) -> int:
        # Whatever may not fit is encoded first, so that a step is written whole or not at all.
        codec, changes, size = self._codec, self.changes, 0
        values = [codec.encode_event(event) for event in result.events] if result.events else ()
        part = codec.encode_part(result.part) if result.part else None
        if result.job:
            encoded = codec.encode_job(result.job, encoded)
            self.table.put_job(result.job, encoded)
            size += len(encoded)
        if values or result.retry:
            raw_key, trace = key.encode(), job.traceparent if job else ""
            for event, value in zip(result.events, values, strict=True):
                changes.records.append(OutputRecord(self._settings.outcomes[event.topic], raw_key, value, None, trace))
                size += len(value)
            changes.events += result.events
            if retry := result.retry:
                tier = self._settings.tiers[retry.tier].name
                changes.records.append(OutputRecord(tier, raw_key, codec.encode_input(retry), self.number, trace))
        if result.erases_memory:
            size += _ENTRY_KEY_BYTES * self.table.erase_entries(key)
        if result.row is not before:
            self._write_row(key, before, result.row, part)
            size += _ROW_BYTES + len(part or b"")
        return size

    def _write_row(self, key: str, before: Row | None, row: Row | None, part: bytes | None) -> None:
        if before:
            self.unfinished -= before.is_unfinished
            for number in range(row.parts if row else 0, before.parts):
                self.table.put_part(key, number, None)
        if self.plans and not (row and row.state == "queued" and before and before.lane == row.lane):
            self.plans.pop(key, None)
        if row is None:
            self.table.forget(key)
            return
        self.unfinished += row.is_unfinished
        if part:
            self.table.put_part(key, row.parts - 1, part)
        self.table.put_row(key, row)
        if row.state in AWAITS_CALL and not (before and _is_indexed_alike(before, row)):
            self.to_index.append((key, row))


def _is_indexed_alike(before: Row, row: Row) -> bool:
    """Whether the entry that `before` has in the index still serves: not once the job is moved, declined or hurried."""
    is_hurried = row.state == "queued" and row.due_ms < before.due_ms
    is_routed_alike = (before.lane, before.declined_by) == (row.lane, row.declined_by)
    return before.state in AWAITS_CALL and is_routed_alike and not is_hurried
