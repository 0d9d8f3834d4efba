"""Running `step` against a shard: read the row, and turn the result into records and table writes."""

from collections.abc import Callable
from random import random

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.events import OUTCOMES, Event
from streams.core.job import Job, Retry
from streams.core.lifecycle.inputs import Input, Oversize
from streams.core.lifecycle.moves import Step, StepContext
from streams.core.lifecycle.step import step
from streams.core.policy import Policy
from streams.core.row import OPEN, Row
from streams.core.table import TooLarge
from streams.kafka.topology import CHANGELOG, Topology
from streams.kafka.transactions import ANY_PARTITION, Record, trace_headers
from streams.wire import internal
from streams.wire.outcomes import OutcomeEncoder
from streams.wire.registry import outcome_headers
from streams.worker.shard import Shard


class Stepper:
    def __init__(
        self, settings: Settings, policy: Policy, topology: Topology, schedule: Callable[[Shard, str, Row], None]
    ) -> None:
        self.policy = policy
        self.events: list[Event] = []  # since the last seal
        self.size = 0  # in bytes, of what was written since then
        self._schedule = schedule
        self._outcomes = OutcomeEncoder(settings.topics.format, topology.limits, outcome_headers(settings))
        self._topics = {name: settings.topics.name(name) for name in OUTCOMES}
        self._tiers = [settings.topics.name(tier.name) for tier in policy.tiers]
        self._limit = topology.limits[CHANGELOG]

    def moment(self, shard: Shard, provider: str) -> StepContext:
        now = now_ms()
        return StepContext(self.policy, now, shard.provider(provider).age_clock_ms(now), random())

    def apply(self, shard: Shard, key: str, input_: Input, job: Job | None = None, payload: bytes = b"") -> Row | None:
        """Returns the row afterwards. `job` saves reading the stored one; `payload` is the input's own job, encoded."""
        row = shard.row(key)
        if row and job is None and not isinstance(input_, Retry):
            job = shard.job(key)
        brought: Job | None = getattr(input_, "job", None)
        provider = getattr(input_, "provider", None) or (
            brought.provider if brought else row.lane.provider if row else ""
        )
        at = self.moment(shard, provider)
        result = step(row, job, input_, at)
        try:
            self._write(shard, key, row, result, brought or job, payload)
        except TooLarge:
            result = step(row, job, Oversize(input_), at)
            self._write(shard, key, row, result, job, b"")
        return result.row

    def notice(self, shard: Shard, event: Event) -> None:
        """Emit an event that no job's step has made."""
        key = (event.provider or event.event_id).encode()
        shard.records.append((self._topics[event.topic], self._outcomes.encode(event), key, ANY_PARTITION, None))
        self.events.append(event)

    def _write(self, shard: Shard, key: str, before: Row | None, result: Step, job: Job | None, payload: bytes) -> None:
        # Whatever may not fit is encoded first, so that a step is written whole or not at all.
        raw_key, trace = key.encode(), trace_headers(job.traceparent) if job else None
        records: list[Record] = []
        size = 0
        for event in result.events:
            value = self._outcomes.encode(event)
            records.append((self._topics[event.topic], value, raw_key, ANY_PARTITION, trace))
            size += len(value)
        part = internal.encode_part(result.part) if result.part else None
        if part and len(part) > self._limit:
            raise TooLarge
        if result.job:
            payload = payload or internal.encode_job(result.job, self._limit)
            if len(payload) > self._limit:  # the topics' limits have been lowered since the classifier started
                raise TooLarge
            shard.put_job(result.job, payload)
            self.size += len(payload)
        if result.retry:
            records.append(
                (self._tiers[result.retry.tier], internal.encode_input(result.retry), raw_key, shard.number, trace)
            )
        if records:
            shard.records += records
            self.events += result.events
            self.size += size
        if result.row is not before:
            self._write_row(shard, key, before, result.row, part)

    def _write_row(self, shard: Shard, key: str, before: Row | None, row: Row | None, part: bytes | None) -> None:
        was, state = before.state if before else "", row.state if row else ""
        for number in range(row.parts if row else 0, before.parts if before else 0):
            shard.put_part(key, number, None)
        shard.unfinished += (state in OPEN) - (was in OPEN)
        self.size += 200
        if shard.plans and state not in ("queued", "calling"):
            shard.plans.pop(key, None)
        if row is None:
            shard.forget(key)
            return
        if part:
            shard.put_part(key, row.parts - 1, part)
            self.size += len(part)
        shard.put_row(key, row)
        # A row that was queued or waiting is in an index already.
        if state in ("queued", "waiting") and was not in ("queued", "waiting"):
            self._schedule(shard, key, row)
