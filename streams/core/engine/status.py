"""What an engine says of itself, for the gauges and the health checks."""

from typing import Literal, TypeAlias

from msgspec import Struct

from streams.core.calls import Failure
from streams.core.engine.holds import BUDGET_SPENT, PAUSED

ProviderCondition: TypeAlias = Literal["working", "throttled", "outage", "auth", "quota", "budget", "paused"]


class ProviderStatus(Struct, frozen=True):
    condition: ProviderCondition
    in_flight: int
    unstarted: int
    concurrency: int


class Status(Struct, frozen=True):
    partitions: int  # that are restored
    unfinished: int
    indexed: int  # the unfinished jobs that are held in memory
    overdue_s: float  # since the oldest job at the front of a queue, or of a tier, was due
    document_attempts: int
    segments_in_flight: int
    providers: dict[str, ProviderStatus]


def condition_of(held: Failure | None, *, is_throttled: bool) -> ProviderCondition:
    if held is None:
        return "throttled" if is_throttled else "working"
    if held is PAUSED:
        return "paused"
    if held is BUDGET_SPENT:
        return "budget"
    return "auth" if held.failure_class == "auth" else "quota" if held.failure_class == "quota" else "outage"
