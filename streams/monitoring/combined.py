"""One set of metrics, and one answer to each probe, from those of several processes."""

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from streams.config.monitoring import MetricsSettings
from streams.monitoring import catalogue as m
from streams.monitoring import labels
from streams.monitoring.catalogue import Metric
from streams.monitoring.health import STALLED_AFTER_S
from streams.monitoring.tally import Sample

_Series: TypeAlias = dict[tuple[Metric, tuple[str, ...]], float | list[float]]

# Every other metric is added up.
_NOT_ADDED: dict[Metric, Callable[[float, float], float]] = {
    m.OVERDUE: max,
    m.PROVIDER_STATE: max,
    m.PARTITIONS: max,
    m.LOOP_AGE: max,
    m.READY: min,
}


@dataclass(frozen=True)
class Reading:
    """The last that is known of one process."""

    role: str
    samples: Sequence[Sample] = ()
    is_current: bool = False
    silent_s: float = 0.0  # for how long it has owed an answer


class Combined:
    def __init__(self, settings: MetricsSettings, roles: Collection[str]) -> None:
        self._roles = roles
        self._of_ended: _Series = {}
        # Each process bounds its own labels. Without a bound here too, every restart could add as many again.
        self._tenants = labels.Labels(settings.max_tenants, [*settings.tenants, labels.NONE, labels.OTHER])
        self._codes = {metric: labels.codes(labels.NONE, labels.OTHER) for metric in (m.REPORTED_ERRORS, m.CALL_ERRORS)}

    def keep_counts(self, samples: Iterable[Sample]) -> None:
        """Of a process that has ended, so that no counter goes back."""
        self._add(self._of_ended, (sample for sample in samples if sample[0].kind != "gauge"))

    def samples(self, readings: Iterable[Reading]) -> list[Sample]:
        series = dict(self._of_ended)
        for reading in readings:
            if reading.is_current and reading.samples:
                self._add(series, reading.samples)
            else:
                self._add(series, _without_gauges(reading))
        return [(metric, values, value) for (metric, values), value in series.items()]

    def stalled(self, samples: Iterable[Sample]) -> list[str]:
        ages_s = _by_role(samples, m.LOOP_AGE)
        return [role for role, age_s in ages_s.items() if age_s >= STALLED_AFTER_S[role]]

    def unready(self, samples: Iterable[Sample]) -> list[str]:
        ready = _by_role(samples, m.READY)
        return [role for role in self._roles if not ready[role]]

    def _add(self, series: _Series, samples: Iterable[Sample]) -> None:
        for metric, values, value in samples:
            key = metric, tuple(self._bounded(metric, *each) for each in zip(metric.labels, values, strict=True))
            known = series.get(key)
            if known is None:
                series[key] = value
            elif isinstance(known, list) and isinstance(value, list):
                series[key] = list(map(operator.add, known, value))
            elif not isinstance(known, list) and not isinstance(value, list):
                series[key] = _NOT_ADDED.get(metric, operator.add)(known, value)

    def _bounded(self, metric: Metric, label: str, value: str) -> str:
        if label == "tenant":
            return self._tenants[value]
        return self._codes[metric][value] if label == "code" else value


def _without_gauges(reading: Reading) -> list[Sample]:
    """A process that is starting, gone or silent is not ready, and its loop has not turned for all we know."""
    return [
        *(sample for sample in reading.samples if sample[0].kind != "gauge"),
        (m.READY, (reading.role,), 0),
        *([(m.LOOP_AGE, (reading.role,), reading.silent_s)] if reading.role in STALLED_AFTER_S else []),
    ]


def _by_role(samples: Iterable[Sample], wanted: Metric) -> dict[str, float]:
    return {values[0]: value for metric, values, value in samples if metric is wanted and not isinstance(value, list)}
