"""Whether the roles of this process are alive, and whether they are ready."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from time import monotonic
from typing import Protocol

from streams.monitoring import catalogue
from streams.monitoring.tally import Sample

# The worker's loop never waits for Kafka. The classifier's does, for several request timeouts in a row during an
# outage, which a restart would not cure.
STALLED_AFTER_S = {"worker": 30.0, "classifier": 120.0}


class Probes(Protocol):
    """The roles that fail /healthz, and those that fail /readyz."""

    def stalled(self) -> list[str]: ...
    def unready(self) -> list[str]: ...


@dataclass(frozen=True)
class _Watched:
    is_ready: Callable[[], bool]
    ticked_s: Callable[[], float] | None
    since_s: float


class Health:
    """A role that is not watched yet is starting: alive, and not ready."""

    def __init__(self, roles: Collection[str], clock: Callable[[], float] = monotonic) -> None:
        self._roles: dict[str, _Watched | None] = dict.fromkeys(roles)
        self._clock = clock

    def watch(self, role: str, is_ready: Callable[[], bool], ticked_s: Callable[[], float] | None = None) -> None:
        self._roles[role] = _Watched(is_ready, ticked_s, self._clock())

    def stalled(self) -> list[str]:
        return [role for role, age_s in self._ages_s().items() if age_s >= STALLED_AFTER_S[role]]

    def unready(self) -> list[str]:
        stalled = self.stalled()
        return [
            role for role, watched in self._roles.items() if role in stalled or not (watched and watched.is_ready())
        ]

    def samples(self) -> list[Sample]:
        unready = self.unready()
        return [
            *((catalogue.READY, (role,), role not in unready) for role in self._roles),
            *((catalogue.LOOP_AGE, (role,), age_s) for role, age_s in self._ages_s().items()),
        ]

    def _ages_s(self) -> dict[str, float]:
        return {
            role: max(0.0, self._clock() - max(watched.ticked_s(), watched.since_s))
            for role, watched in self._roles.items()
            if watched and watched.ticked_s
        }
