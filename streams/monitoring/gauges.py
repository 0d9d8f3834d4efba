"""The worker's gauges. They are read when Prometheus asks, so they cost nothing in between."""

from collections.abc import Callable
from typing import get_args

from streams.core.engine.status import ProviderCondition, Status
from streams.monitoring import catalogue as m
from streams.monitoring.tally import Sample

PROVIDER_STATES: tuple[str, ...] = get_args(ProviderCondition)


def worker_gauges(status_of: Callable[[], Status | None], partitions: int, max_backlog: int) -> list[Sample]:
    samples: list[Sample] = [(m.PARTITIONS, (), partitions), (m.BACKLOG_LIMIT, (), max_backlog)]
    if (status := status_of()) is None:
        return samples
    samples += [
        (m.OVERDUE, (), status.overdue_s),
        (m.UNFINISHED, (), status.unfinished),
        (m.OWNED, (), status.partitions),
    ]
    for name, provider in status.providers.items():
        samples += [(m.PROVIDER_STATE, (name, state), state == provider.condition) for state in PROVIDER_STATES]
        samples += [(m.IN_FLIGHT, (name,), provider.in_flight), (m.IN_FLIGHT_LIMIT, (name,), provider.concurrency)]
    return samples
