"""Counters and histograms, from the events of committed transactions: what was aborted is never counted.

They are plain dictionaries under one lock a commit. The client library's own take a lock and a label look-up for each
increment, which a busy worker would notice.
"""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import product
from typing import TypeAlias, get_args

from streams.config.monitoring import MetricsSettings
from streams.core.calls import FailureClass, Stage
from streams.core.events import Event, Fields
from streams.core.job import Reason
from streams.monitoring import catalogue as m
from streams.monitoring import labels
from streams.monitoring.catalogue import Metric

# A metric, its label values and its value; for a histogram, the count in each bucket and then the sum.
Sample: TypeAlias = tuple[Metric, tuple[str, ...], float | list[float]]


class Tally:
    def __init__(self, settings: MetricsSettings, providers: Collection[str]) -> None:
        self._lock = threading.Lock()
        self._tenants = labels.Labels(settings.max_tenants, settings.tenants)
        self._providers = labels.Labels(0, providers)
        self._reported_codes, self._call_codes = labels.codes(), labels.codes()
        self._counts: dict[Metric, dict[tuple[str, ...], float]] = defaultdict(lambda: defaultdict(float))
        self._histograms: dict[tuple[Metric, tuple[str, ...]], list[float]] = {}

        # increase() cannot see the first event of a series that did not start at zero, and alerts wait for that one.
        known: dict[str, Collection[str]] = {
            "provider": providers,
            "tenant": [labels.NONE, *settings.tenants],
            "class": get_args(FailureClass),
            "result": ["ok", *get_args(FailureClass)],
            "outcome": ["success", "dlq", "discarded"],
            "reason": get_args(Reason),
            "stage": get_args(Stage),
            "cause": ["answer_lost", "interrupted"],
        }
        for metric in m.METRICS:
            for values in product(*(known.get(label, ()) for label in metric.labels)):
                if metric.kind == "counter":
                    self._counts[metric][values] = 0
                elif metric.kind == "histogram":
                    self._histograms[metric, values] = [0] * (len(metric.buckets) + 2)

    def observe(self, events: Iterable[Event]) -> None:
        with self._lock:
            for topic, fields in events:
                if topic == "audit":
                    self._audit(fields)
                elif topic == "success":
                    self._success(fields)
                elif topic == "dlq":
                    self._counts[m.FINISHED][self._tenants[fields["tenant"]], "dlq"] += 1
                    self._counts[m.DEAD_LETTERS][fields["reason"],] += 1
                else:
                    self._counts[m.TIMEOUTS][fields["stage"],] += 1
                    self._counts[m.UNCONFIRMED_STOPS][fields["stage"],] += not fields["stop_confirmed"]

    def samples(self) -> list[Sample]:
        with self._lock:
            return [
                *((metric, values, n) for metric, series in self._counts.items() for values, n in series.items()),
                *((metric, values, cells.copy()) for (metric, values), cells in self._histograms.items()),
            ]

    def _audit(self, fields: Fields) -> None:
        kind, counts = fields["kind"], self._counts
        if kind == "attempt":
            provider, failure_class = self._bill(fields), fields.get("failure_class")
            counts[m.ATTEMPTS][provider, failure_class or "ok"] += 1
            if provider in self._providers and fields["elapsed_s"]:  # a document's segments are not timed
                self._measure(m.CALL_SECONDS, (provider,), fields["elapsed_s"])
            if failure_class:
                counts[m.CALL_ERRORS][provider, self._call_codes[fields["error_code"]]] += 1
                counts[m.POSSIBLY_BILLED][provider, "answer_lost"] += fields["possibly_billed"]
        elif kind == "scheduled" or kind == "verdict":
            counts[m.FAILURES][self._tenants[fields["tenant"]], fields["failure_class"]] += 1
            counts[m.REPORTED_ERRORS][self._reported_codes[fields["error_code"]],] += 1
        elif kind == "duplicate":
            counts[m.DUPLICATES][()] += 1
        elif kind == "reopened":
            counts[m.REOPENED][()] += 1
        elif kind == "interrupted":
            counts[m.POSSIBLY_BILLED][self._bill(fields), "interrupted"] += 1
        elif kind == "discarded":
            counts[m.FINISHED][self._tenants[fields["tenant"]], "discarded"] += 1
        elif kind == "gap":
            counts[m.GAPS][()] += 1
        elif kind == "registry_down":
            counts[m.REGISTRY_DOWN][()] += 1

    def _success(self, fields: Fields) -> None:
        self._counts[m.FINISHED][self._tenants[fields["tenant"]], "success"] += 1
        if fields["attempts"]:
            self._measure(m.ATTEMPTS_PER_SUCCESS, (), fields["attempts"])
        if fields["failed_at"] is not None:
            self._measure(m.RECOVERY_SECONDS, (), max(0, fields["occurred_at"] - fields["failed_at"]) / 1000)

    def _bill(self, fields: Fields) -> str:
        """Count a call's characters and cost. Returns its provider's label."""
        values = self._tenants[fields["tenant"]], self._providers[fields["provider"]]
        self._counts[m.CHARACTERS][values] += fields["characters"]
        if fields["cost"]:
            self._counts[m.COST][values] += fields["cost"]
        return values[1]

    def _measure(self, metric: Metric, values: tuple[str, ...], amount: float) -> None:
        cells = self._histograms[metric, values]
        cells[bisect_left(metric.buckets, amount)] += 1
        cells[-1] += amount
