"""The sink's metrics, from what its role last saw."""

from collections.abc import Iterator

from streams.clock import now_ms
from streams.core.delivery.entries import ACTIONS, CAUSES
from streams.monitoring import catalogue
from streams.monitoring.tally import Sample
from streams.sink.role import SinkRole


class SinkMetrics:
    def __init__(self, role: SinkRole) -> None:
        self._role, self._started_ms = role, now_ms()

    def samples(self) -> Iterator[Sample]:
        role = self._role
        yield catalogue.SINK_AGE, (), max(0, now_ms() - (role.current_ms or self._started_ms)) / 1000
        for action in ACTIONS:
            for result in ("written", *CAUSES):
                yield catalogue.SINK_STATEMENTS, (action, result), role.sink.results[action, result]
        if standing := role.standing:
            yield from ((catalogue.SINK_KEPT, (cause,), count) for cause, count in standing.kept.items())
        yield catalogue.SINK_LOST, (), role.sink.lost_offsets
