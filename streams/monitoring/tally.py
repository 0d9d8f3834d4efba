"""Counters and histograms, from the events of committed transactions: what was aborted is never counted.

They are plain dictionaries under one lock a commit. The client library's own take a lock and a label look-up for each
increment, which a busy worker would notice.
"""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import product
from typing import TypeAlias, get_args

from streams.config.monitoring import MetricsSettings
from streams.core.calls import FailureClass, Stage
from streams.core.events import AuditEvent, DeadLetterEvent, Event, SuccessEvent
from streams.core.job import Reason
from streams.core.policy import ProviderFacts
from streams.monitoring import catalogue as m
from streams.monitoring import labels
from streams.monitoring.catalogue import Metric

# A metric, its label values and its value; for a histogram, the count in each bucket and then the sum.
Sample: TypeAlias = tuple[Metric, tuple[str, ...], float | list[float]]


class Tally:
    def __init__(self, settings: MetricsSettings, providers: Mapping[str, ProviderFacts]) -> None:
        self._lock = threading.Lock()
        self._tenants = labels.Labels(settings.max_tenants, settings.tenants)
        self._providers = labels.Labels(0)
        self._facts: dict[str | None, ProviderFacts] = {}
        self._named_tenants = settings.tenants
        self._reported_codes, self._call_codes = labels.codes(), labels.codes()
        self._counts: dict[Metric, dict[tuple[str, ...], float]] = defaultdict(lambda: defaultdict(float))
        self._histograms: dict[tuple[Metric, tuple[str, ...]], list[float]] = {}
        self.add_providers(providers)

    def add_providers(self, providers: Mapping[str, ProviderFacts]) -> None:
        # increase() cannot see the first event of a series that did not start at zero, and alerts wait for that one.
        known: dict[str, Collection[str]] = {
            "provider": providers,
            "tenant": [labels.NONE, *self._named_tenants],
            "class": get_args(FailureClass),
            "result": ["ok", *get_args(FailureClass)],
            "outcome": ["success", "dlq", "discarded"],
            "reason": get_args(Reason),
            "stage": get_args(Stage),
            "cause": ["answer_lost", "interrupted"],
        }
        with self._lock:
            self._providers.update({name: name for name in providers})
            self._facts.update(providers.items())
            for metric in m.METRICS:
                for values in product(*(known.get(label, ()) for label in metric.labels)):
                    if metric.kind == "counter":
                        self._counts[metric].setdefault(values, 0)
                    elif metric.kind == "histogram":
                        self._histograms.setdefault((metric, values), [0] * (len(metric.buckets) + 2))

    def observe(self, events: Iterable[Event]) -> None:
        with self._lock:
            for event in events:
                if isinstance(event, AuditEvent):
                    self._audit(event)
                elif isinstance(event, SuccessEvent):
                    self._success(event)
                elif isinstance(event, DeadLetterEvent):
                    self._counts[m.FINISHED][self._tenants[event.tenant], "dlq"] += 1
                    self._counts[m.DEAD_LETTERS][event.reason,] += 1
                else:
                    self._counts[m.TIMEOUTS][event.stage,] += 1
                    self._counts[m.UNCONFIRMED_STOPS][event.stage,] += not event.stop_confirmed

    def samples(self) -> list[Sample]:
        with self._lock:
            return [
                *((metric, values, n) for metric, series in self._counts.items() for values, n in series.items()),
                *((metric, values, cells.copy()) for (metric, values), cells in self._histograms.items()),
            ]

    def _audit(self, event: AuditEvent) -> None:
        kind, counts = event.kind, self._counts
        if kind == "attempt":
            provider, failure_class = self._bill(event), event.failure_class
            counts[m.ATTEMPTS][provider, failure_class or "ok"] += 1
            if provider in self._providers and event.elapsed_s:  # a document's segments are not timed
                self._measure(m.CALL_SECONDS, (provider,), event.elapsed_s)
            if failure_class:
                counts[m.CALL_ERRORS][provider, self._call_codes[event.error_code]] += 1
                counts[m.POSSIBLY_BILLED][provider, "answer_lost"] += bool(event.possibly_billed)
        elif (kind == "scheduled" or kind == "verdict") and event.failure_class:  # one with `resolved` has none
            counts[m.FAILURES][self._tenants[event.tenant], event.failure_class] += 1
            counts[m.REPORTED_ERRORS][self._reported_codes[event.error_code],] += 1
        elif kind == "duplicate":
            counts[m.DUPLICATES][()] += 1
        elif kind == "reopened":
            counts[m.REOPENED][()] += 1
        elif kind == "interrupted":
            counts[m.POSSIBLY_BILLED][self._bill(event), "interrupted"] += 1
        elif kind == "discarded":
            counts[m.FINISHED][self._tenants[event.tenant], "discarded"] += 1
        elif kind == "gap":
            counts[m.GAPS][()] += 1
        elif kind == "registry_down":
            counts[m.REGISTRY_DOWN][()] += 1

    def _success(self, event: SuccessEvent) -> None:
        self._counts[m.FINISHED][self._tenants[event.tenant], "success"] += 1
        if event.reused:
            values, facts = (
                (self._tenants[event.tenant], self._providers[event.provider]),
                self._facts.get(event.provider),
            )
            self._counts[m.REUSED][values] += event.reused
            if facts and (worth := facts.cost(event.reused)):
                self._counts[m.SAVED][values] += worth
        if event.attempts:
            self._measure(m.ATTEMPTS_PER_SUCCESS, (), event.attempts)
        if event.failed_at is not None:
            self._measure(m.RECOVERY_SECONDS, (), max(0, event.occurred_at - event.failed_at) / 1000)

    def _bill(self, event: AuditEvent) -> str:
        """Count a call's characters and cost. Returns its provider's label."""
        values = self._tenants[event.tenant], self._providers[event.provider]
        self._counts[m.CHARACTERS][values] += event.characters or 0
        if event.cost:
            self._counts[m.COST][values] += event.cost
        return values[1]

    def _measure(self, metric: Metric, values: tuple[str, ...], amount: float) -> None:
        cells = self._histograms[metric, values]
        cells[bisect_left(metric.buckets, amount)] += 1
        cells[-1] += amount
