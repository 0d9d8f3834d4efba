"""From one record on `failures` to the records that it leads to. Every engine runs this."""

from collections.abc import Iterable, Mapping
from math import inf
from random import random
from time import monotonic
from typing import Any, NamedTuple

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core import events
from streams.core.events import Event
from streams.core.intake.classify import Decision, classify, too_large
from streams.core.intake.mapping import with_header_error
from streams.core.intake.validate import Refused
from streams.core.job import Origin, Original, Retry
from streams.core.table import TooLarge
from streams.kafka.topology import CONTROL, Topology
from streams.kafka.transactions import ANY_PARTITION, Record, trace_headers
from streams.logs import log
from streams.wire import failures, internal
from streams.wire.outcomes import OutcomeEncoder
from streams.wire.registry import Held, Registry, outcome_headers

_ALERT_EVERY_S = 60.0


class Routed(NamedTuple):
    """What one target of a record leads to."""

    decision: Decision
    records: list[Record]


class Router:
    def __init__(self, settings: Settings, topology: Topology) -> None:
        self.reconfigure(settings)
        self._topology = topology
        self._outcomes = OutcomeEncoder(settings.topics.format, topology.limits, outcome_headers(settings))
        self._mapping = settings.input.mapping()
        self._registry = Registry(settings.registry) if settings.registry else None
        self._alerted_s = -inf
        name = settings.topics.name
        self._tiers = [name(tier.name) for tier in settings.policy().tiers]
        self._control, self._audit = name(CONTROL), name("audit")

    def reconfigure(self, settings: Settings) -> None:
        """Take the providers and the rules. Any thread may call it: `route` reads both at once, for a whole record."""
        self._deciding = settings.policy(), settings.classifier_rules()

    def route(
        self,
        origin: Origin,
        key: bytes | None,
        value: bytes | None,
        headers: Iterable[tuple[str, Any]] | None,
        timestamp_ms: int | None = None,
    ) -> list[Routed]:
        """Raises Held if the schema registry must answer first: the same record is to be offered again."""
        original: Original = {
            "key": key,
            "value": value,
            "headers": [{"key": name, "value": header} for name, header in headers or ()],
        }
        event: Mapping[str, Any] | Refused
        try:
            event = failures.decode(value, self._topology.job_limit, self._registry)
            if self._mapping is not None:
                event = self._mapping.apply(event, original)
            if headers:
                event = with_header_error(event, original["headers"])
        except Refused as refused:
            event = refused
        policy, rules = self._deciding
        decisions = classify(event, origin, original, policy, rules, now_ms(), random(), timestamp_ms)
        return [self._routed(decision) for decision in decisions]

    def notice(self, event: Event) -> Record:
        return self._audit, self._outcomes.encode(event), event.event_id.encode(), ANY_PARTITION, None

    def alert(self, held: Held, origin: Origin) -> Event | None:
        """The audit event of an outage that holds a record, once a minute."""
        if held.outage is None or monotonic() - self._alerted_s < _ALERT_EVERY_S:
            return None
        self._alerted_s, now = monotonic(), now_ms()
        detail = f"Records wait for the schema registry: {held.outage}."
        log.error("schema registry is down", detail=detail)
        event = events.notice("registry_down", f"{origin} {now}", now, detail)
        event.origin = origin
        return event

    def gap(self, topic: str, partition: int, expected: int, start: int) -> Event:
        event = events.gap(topic, partition, expected, start, now_ms())
        log.error("records lost to retention", detail=event.detail)
        return event

    def close(self) -> None:
        if self._registry:
            self._registry.close()

    def _routed(self, decision: Decision) -> Routed:
        decision, payload = self._fitted(decision)
        job, record = decision.job, decision.record
        topic = self._tiers[record.tier] if isinstance(record, Retry) else self._control
        key, trace = job.key.encode(), trace_headers(job.traceparent)
        records: list[Record] = [
            (topic, internal.encode_input(record, payload), key, self._topology.partition_of(job.key), trace),
            (self._audit, self._outcomes.encode(decision.audit), key, ANY_PARTITION, trace),
        ]
        return Routed(decision, records)

    def _fitted(self, decision: Decision) -> tuple[Decision, bytes]:
        """One record that does not fit would abort everyone's transaction, for ever."""
        limit, candidate = self._topology.job_limit, decision
        for keep_original in (True, False):
            try:
                return candidate, internal.encode_job(candidate.job, limit)
            except TooLarge:
                candidate = too_large(decision, keep_original=keep_original)
        return candidate, internal.encode_job(candidate.job, limit)
