"""The standard `process_` metrics for a parent and its children together."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from prometheus_client import ProcessCollector
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector

_CPU = "process_cpu_seconds"
_ADDED = {_CPU, "process_resident_memory_bytes", "process_virtual_memory_bytes"}


class Usage(Collector):
    def __init__(self, children: Callable[[], Iterable[int]]) -> None:
        self._children, self._lock = children, threading.Lock()
        self._cpu_s = 0.0

    def collect(self) -> Iterator[Family]:
        with self._lock:
            times = os.times()
            totals = defaultdict[str, float](float)
            totals[_CPU] = times.children_user + times.children_system  # those that have ended
            for pid in self._children():
                for family in _of(pid):
                    totals[family.name] += family.samples[0].value
            families = _of("self")
            for family in families:
                if family.name in _ADDED:
                    value = family.samples[0].value + totals[family.name]
                    if family.name == _CPU:  # a child that ends between the two readings is in neither
                        value = self._cpu_s = max(value, self._cpu_s)
                    family.samples[0] = family.samples[0]._replace(value=value)
        return iter(families)


def _of(pid: int | str) -> list[Family]:
    return list(ProcessCollector(pid=lambda: pid, registry=None).collect())
