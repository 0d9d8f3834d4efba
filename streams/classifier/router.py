"""From one record on `failures` to the records that it leads to. Every engine runs this."""

from collections.abc import Iterable
from random import random
from typing import Any

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.events import Event
from streams.core.intake.classify import Decision, classify, too_large
from streams.core.intake.validate import Refused
from streams.core.job import Origin, Original, Retry
from streams.kafka.topology import CONTROL, Topology
from streams.kafka.transactions import ANY_PARTITION, Record, trace_headers
from streams.wire import failures, internal
from streams.wire.outcomes import OutcomeEncoder


class Router:
    def __init__(self, settings: Settings, topology: Topology) -> None:
        self._policy, self._rules, self._topology = settings.policy(), settings.classifier_rules(), topology
        self._outcomes = OutcomeEncoder(settings.topics.format, topology.limits)
        name = settings.topics.name
        self._tiers = [name(tier.name) for tier in self._policy.tiers]
        self._control, self._audit = name(CONTROL), name("audit")

    def route(
        self, origin: Origin, key: bytes | None, value: bytes | None, headers: Iterable[tuple[str, Any]] | None
    ) -> tuple[Decision, list[Record]]:
        original: Original = {
            "key": key,
            "value": value,
            "headers": [{"key": name, "value": header} for name, header in headers or ()],
        }
        event: dict[str, Any] | Refused
        try:
            event = failures.decode(value, self._topology.job_limit)
        except Refused as refused:
            event = refused
        decision, payload = self._fitted(
            classify(event, origin, original, self._policy, self._rules, now_ms(), random())
        )
        job, record = decision.job, decision.record
        topic = self._tiers[record.tier] if isinstance(record, Retry) else self._control
        key, trace = job.key.encode(), trace_headers(job.traceparent)
        return decision, [
            (topic, internal.encode_input(record, payload), key, self._topology.partition_of(job.key), trace),
            (self._audit, self._outcomes.encode(*decision.audit), key, ANY_PARTITION, trace),
        ]

    def notice(self, event: Event) -> Record:
        return self._audit, self._outcomes.encode(*event), event[1]["event_id"].encode(), ANY_PARTITION, None

    def _fitted(self, decision: Decision) -> tuple[Decision, bytes]:
        """One record that does not fit would abort everyone's transaction, for ever."""
        limit, candidate = self._topology.job_limit, decision
        for keep_original in (True, False):
            try:
                return candidate, internal.encode_job(candidate.job, limit)
            except internal.TooLarge:
                candidate = too_large(decision, keep_original=keep_original)
        return candidate, internal.encode_job(candidate.job, limit)
