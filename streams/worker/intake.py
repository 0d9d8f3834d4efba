"""Taking due records from the tiers and `control` into the table."""

import re
from collections.abc import Collection, Mapping
from math import inf

from confluent_kafka import Message
from msgspec.structs import replace

from streams.clock import now_ms
from streams.core import events
from streams.core.intake.redact import redacted
from streams.core.job import Command, Job, Origin, Verdict, without_payload
from streams.core.keys import origin_key
from streams.core.lifecycle import commands
from streams.errors import RetranslateError
from streams.logs import log
from streams.wire import internal
from streams.wire.avro import UnknownSchema, schema
from streams.worker.inbox import Feed, Inbox
from streams.worker.line import Line
from streams.worker.shard import Shard
from streams.worker.stepper import Stepper

_JOB_KEY = re.compile(r"[0-9a-f]{64}")
_KEPT_BYTES = 16_384  # of a foreign record: what fits every topic
_TURN = 100  # records from one feed before the next has its turn


class Intake:
    def __init__(
        self, inbox: Inbox, shards: Mapping[int, Shard], stepper: Stepper, lines: Mapping[str, Line], max_backlog: int
    ) -> None:
        self.purged = False  # since the store was last compacted
        self._inbox, self._shards, self._stepper, self._lines, self._max_backlog = (
            inbox,
            shards,
            stepper,
            lines,
            max_backlog,
        )
        self._turns = 0

    def take(self, most: int, most_bytes: int) -> float:
        """Step up to `most` due records, `control` first. Returns the seconds until the next is due."""
        now, inbox = now_ms(), self._inbox
        inbox.full = sum(shard.unfinished for shard in self._shards.values()) >= self._max_backlog
        feeds = [(shard, feed) for shard in self._shards.values() if shard.active for feed in shard.feeds]
        for shard, feed in feeds:
            while feed.gaps:
                gap = events.gap(feed.topic, feed.number, *feed.gaps.pop(0), now)
                log.error("records lost to retention", detail=gap.detail)
                self._stepper.notice(shard, gap)
        if due := [(shard, feed) for shard, feed in feeds if inbox.is_open(feed, now)]:
            self._turns += 1
            turn = self._turns % len(due)
            for shard, feed in sorted(due[turn:] + due[:turn], key=lambda pair: pair[1].is_tier):
                for _ in range(min(_TURN, most)):
                    if not feed.is_due(now) or self._stepper.size >= most_bytes:
                        break
                    self._step(shard, feed, feed.pop())
                    most -= 1
        inbox.taken()  # also when nothing was: a table that has become full makes room for `control`
        waiting = [feed.records[0][0] for _, feed in feeds if feed.records and not (inbox.full and feed.is_tier)]
        return (min(waiting) - now) / 1000 if waiting else inf

    def _step(self, shard: Shard, feed: Feed, message: Message) -> None:
        try:
            record, payload = internal.decode_input(message.value() or b"")
        except ValueError as error:
            if isinstance(error, UnknownSchema) and _looks_ours(message, self._lines):
                raise RetranslateError(
                    f"Offset {message.offset()} of {feed.topic} partition {feed.number} is from a newer retranslate: "
                    "upgrade the workers first."
                ) from None
            record, payload = _foreign(feed, message), b""
        if not isinstance(record, Command):
            key = record.job.key if record.job else (message.key() or b"").decode()
            self._stepper.apply(shard, key, record, payload=payload)
        elif record.action in ("pause", "resume"):
            self._pause(shard, record)
        else:
            self._stepper.apply(shard, record.job_key or "", record)
            self.purged |= record.action == "purge"
        shard.must_commit = True

    def _pause(self, shard: Shard, order: Command) -> None:
        line = self._lines.get(order.provider or "")
        if line:
            name = line.provider.name
            state = replace(
                shard.provider(name), paused=order.action == "pause", operator=order.operator, note=order.note
            )
            shard.put_provider(name, state)
            line.review()
        detail = (order.note or None) if line else "The worker has no such provider."
        audit = events.notice("command", f"{order.id} {shard.number}", now_ms(), detail)
        audit.provider, audit.operator = order.provider, order.operator
        audit.command = commands.outcome(order, line is not None, partition=shard.number)
        self._stepper.notice(shard, audit)


def _looks_ours(message: Message, providers: Collection[str]) -> bool:
    key = (message.key() or b"").decode(errors="replace")
    return bool(key in providers or _JOB_KEY.fullmatch(key)) and not schema("failure").wrote(message.value() or b"")


def _foreign(feed: Feed, message: Message) -> Verdict:
    """Someone else has written to one of our topics. That is a dead letter like any unreadable record."""
    origin = Origin(topic=feed.topic, partition=feed.number, offset=message.offset() or 0)
    value = message.value() or b""
    job = Job(
        key=origin_key(origin, value),
        origin=origin,
        original=redacted({"key": None, "value": value, "headers": []}, {}),
    )
    if len(value) > _KEPT_BYTES:
        job = without_payload(job)
    cause = f"Only the pipeline may write to {feed.topic}: send failure events to the failures topic."
    return Verdict(job, "unreadable", "permanent", None, cause, now_ms())
