"""The worker's gauges. They are read when Prometheus asks, so they cost nothing in between."""

import asyncio
from concurrent.futures import Future

from streams.monitoring import catalogue as m
from streams.monitoring.tally import Sample
from streams.worker.line import BUDGET_SPENT, PAUSED, Line
from streams.worker.worker import Worker

PROVIDER_STATES = ("working", "throttled", "outage", "auth", "quota", "budget", "paused")

_ANSWER_S = 2.0


class WorkerGauges:
    def __init__(self, worker: Worker, partitions: int, max_backlog: int) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None  # the worker's, once it runs
        self._worker = worker
        self._fixed: list[Sample] = [(m.PARTITIONS, (), partitions), (m.BACKLOG_LIMIT, (), max_backlog)]

    def samples(self) -> list[Sample]:
        """Called on another thread. A loop that does not answer has no gauges, rather than old ones."""
        if self.loop is None:
            return self._fixed
        answer = Future[list[Sample]]()
        try:
            self.loop.call_soon_threadsafe(lambda: answer.set_result(self._read()))
            return self._fixed + answer.result(_ANSWER_S)
        except (TimeoutError, RuntimeError):  # stalled, or closed
            return self._fixed

    def _read(self) -> list[Sample]:
        worker = self._worker
        samples: list[Sample] = [
            (m.OVERDUE, (), worker.overdue_s()),
            (m.UNFINISHED, (), sum(shard.unfinished for shard in worker.shards.values())),
            (m.OWNED, (), len(worker.shards)),
        ]
        for name, line in worker.lines.items():
            now = _state(line)
            samples += [(m.PROVIDER_STATE, (name, state), state == now) for state in PROVIDER_STATES]
            samples.append((m.IN_FLIGHT, (name,), line.running))
            samples.append((m.IN_FLIGHT_LIMIT, (name,), line.provider.settings.concurrency))
        return samples


def _state(line: Line) -> str:
    held = line.held
    if held is None:
        return "working" if line.throttle.rate is None else "throttled"
    if held is PAUSED:
        return "paused"
    if held is BUDGET_SPENT:
        return "budget"
    return held.failure_class if held.failure_class in ("auth", "quota") else "outage"
