"""Reading `control` and the tiers, and taking their due records into the table."""

from collections.abc import Collection, Iterator, Mapping
from itertools import count

from msgspec.structs import replace

from streams.core import events
from streams.core.engine.effects import Fetch, ReadFrom
from streams.core.engine.events import InputRecord, RecordsFetched
from streams.core.engine.feed import Feed
from streams.core.engine.memory import Memory
from streams.core.engine.partition import Partition, Phase
from streams.core.engine.ports import Codec
from streams.core.engine.turn import Turn
from streams.core.events import AuditEvent
from streams.core.intake.redact import redacted
from streams.core.job import Command, Job, Origin, Retry, Verdict, without_payload
from streams.core.keys import origin_key
from streams.core.lifecycle import commands

_SLICE = 200  # records of `control`, and of the tiers, in one turn
_FROM_ONE_FEED = 100  # before the next has its turn
_FEED_BYTES = 1 << 20  # held for one feed that is not taken from; past it the feed is not fetched
_ALL_FEEDS_BYTES = 64 << 20  # which is less for each where there are many
_DUE_BYTES = 4 << 20  # held of due records; past it nothing is fetched until they are taken
_WAIT_FOR_OTHERS_S = 30.0
_KEPT_BYTES = 16_384  # of a foreign record: what fits every topic


class Intake:
    def __init__(
        self, partitions: Mapping[int, Partition], providers: Collection[str], memory: Memory, codec: Codec
    ) -> None:
        self._partitions, self._providers, self._memory, self._codec = partitions, providers, memory, codec
        self._waits_since_s: float | None = None  # for the other new partitions
        self._is_fetching = False
        self._takes_tiers = True
        self._control_turns, self._tier_turns = count(), count()

    def fetched(self, event: RecordsFetched, turn: Turn) -> None:
        self._is_fetching = False
        for batch in event.batches:
            if (partition := self._partitions.get(batch.partition)) and partition.epoch == batch.epoch:
                next(feed for feed in partition.feeds if feed.topic.name == batch.topic).add(batch, turn)

    def fetch(self, turn: Turn) -> None:
        if self._is_fetching:
            return
        inputs, due_bytes = [], 0
        most = min(_FEED_BYTES, _ALL_FEEDS_BYTES // max(1, sum(len(each.feeds) for each in self._partitions.values())))
        for partition in self._partitions.values():
            takes_tiers = self._takes_tiers and partition.phase is Phase.ACTIVE
            for feed in partition.feeds if partition.phase < Phase.DRAINING else ():
                if (takes_tiers or feed is partition.control) and feed.is_due(turn.s):
                    feed.paused, due_bytes = False, due_bytes + feed.size
                else:
                    feed.paused = feed.size > (most // 2 if feed.paused else most)
                if not feed.paused:
                    inputs.append(ReadFrom(feed.topic.name, partition.number, partition.epoch, feed.fetched))
        if inputs and due_bytes <= _DUE_BYTES:
            self._is_fetching = True
            turn.emit(Fetch(inputs))

    def take_commands(self, turn: Turn) -> None:
        """Nothing keeps `control` from being read."""
        feeds = [(each, each.control) for each in self._partitions.values() if each.phase < Phase.DRAINING]
        self._take(feeds, self._control_turns, turn)

    def take_retries(self, turn: Turn, *, wanted: bool) -> None:
        self._takes_tiers = wanted
        if wanted:
            active = [each for each in self._partitions.values() if each.phase is Phase.ACTIVE]
            self._take([(each, feed) for each in active for feed in each.tiers], self._tier_turns, turn)

    def caught_up(self, restoring: int, wait_for_all: bool, turn: Turn) -> list[Partition]:
        """Those that have read all that `control` held when they were assigned, and may now begin to call.

        With `wait_for_all`, new partitions begin together, or else one would pay for what another has in its memory.
        """
        new = [each for each in self._partitions.values() if each.phase is Phase.CATCHING_UP]
        ready = [each for each in new if (end := each.control.first_end) is not None and each.control.position >= end]
        if wait_for_all and ready and len(ready) < len(new) + restoring:
            if self._waits_since_s is None:
                self._waits_since_s = turn.s
            return ready if turn.s - self._waits_since_s >= _WAIT_FOR_OTHERS_S else []
        self._waits_since_s = None
        return ready

    def _take(self, feeds: list[tuple[Partition, Feed]], turns: Iterator[int], turn: Turn) -> None:
        feeds = [(partition, feed) for partition, feed in feeds if feed.records or feed.gaps]
        if not feeds:
            return
        first, left = next(turns) % len(feeds), _SLICE
        for partition, feed in feeds[first:] + feeds[:first]:
            while feed.gaps:
                gap = events.gap(feed.topic.name, partition.number, *feed.gaps.pop(0), turn.ms)
                turn.log("error", "records lost to retention", detail=gap.detail)
                partition.announce(gap)
            for _ in range(min(_FROM_ONE_FEED, left)):
                if not feed.is_due(turn.s) or turn.bytes_left <= 0:
                    break
                self._step(partition, feed, feed.pop(), turn)
                left -= 1
            if feed.records and turn.bytes_left > 0:
                turn.wake_at(max(turn.s, feed.records[0][0]))

    def _step(self, partition: Partition, feed: Feed, stored: InputRecord, turn: Turn) -> None:
        try:
            record, encoded = self._codec.decode_input(stored.value)
        except ValueError as error:
            origin = Origin(topic=feed.topic.name, partition=partition.number, offset=stored.offset)
            self._codec.refuse_if_newer(error, origin, stored.key, stored.value)
            record, encoded = _foreign(origin, stored.value, turn.ms), b""
        if feed is partition.control and isinstance(record, Retry):
            record = replace(record, is_copy=True)
        partition.interventions += not isinstance(record, Retry)
        if not isinstance(record, Command):
            partition.apply(record.job.key if record.job else stored.key.decode(), record, turn, encoded=encoded)
        elif record.action in ("pause", "resume"):
            self._pause_or_resume(partition, record, turn.ms)
        elif record.action == "forget":
            self._memory.forget(set(record.segments), partition, turn)
            partition.announce(_answer(partition, record, True, None, turn.ms))
        else:
            partition.apply(record.job_key or "", record, turn)
        partition.changes.is_wanted = True  # for the offset, whatever else has changed

    def _pause_or_resume(self, partition: Partition, command: Command, now_ms: int) -> None:
        name = command.provider or ""
        if is_known := name in self._providers:
            state, paused = partition.table.provider(name), command.action == "pause"
            partition.table.put_provider(
                name, replace(state, paused=paused, operator=command.operator, note=command.note)
            )
        detail = (command.note or None) if is_known else "The worker has no such provider."
        partition.announce(_answer(partition, command, is_known, detail, now_ms))


def _answer(partition: Partition, command: Command, applied: bool, detail: str | None, now_ms: int) -> AuditEvent:
    """To a command that every partition gets."""
    audit = events.notice("command", f"{command.id} {partition.number}", now_ms, detail)
    audit.provider, audit.operator = command.provider, command.operator
    audit.command = commands.outcome(command, applied, partition=partition.number)
    return audit


def _foreign(origin: Origin, value: bytes, now_ms: int) -> Verdict:
    """Someone else has written to one of our topics. That is a dead letter like any unreadable record."""
    original = redacted({"key": None, "value": value, "headers": []}, {})
    job = Job(key=origin_key(origin, value), origin=origin, original=original)
    if len(value) > _KEPT_BYTES:
        job = without_payload(job)
    cause = f"Only the pipeline may write to {origin['topic']}: send failure events to the failures topic."
    return Verdict(job, "unreadable", "permanent", None, cause, now_ms)
