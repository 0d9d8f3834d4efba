"""Failover: which provider a job's next call goes to. Nothing of it is stored, so a job is never left at a fallback."""

from collections.abc import Mapping

from msgspec import Struct

from streams.core.engine.holds import PAUSED, Holds
from streams.core.engine.probes import Languages
from streams.core.engine.provider import ProviderScheduler
from streams.core.engine.turn import Turn
from streams.core.row import DOCUMENT, Lane, Row


class _Condition(Struct, frozen=True):
    """Of one provider, for its texts or for its documents."""

    fallback: tuple[str, ...]
    is_paused: bool
    is_held: bool
    is_overdue: bool  # held for longer than its `fallback_after`
    lacking: frozenset[Languages]


class Routes:
    def __init__(self, providers: Mapping[str, ProviderScheduler], holds: Mapping[str, Holds]) -> None:
        self._providers, self._holds = providers, holds
        self._conditions: dict[tuple[str, bool], _Condition] = {}

    def update(self, turn: Turn) -> bool:
        """Look at the providers again. Returns whether any job may now go elsewhere than before."""
        before, self._conditions = (
            self._conditions,
            {
                (name, documents): self._condition(name, documents, turn.s)
                for name, provider in self._providers.items()
                if provider.rules.is_in_failover
                for documents in (False, True)
            },
        )
        if before == self._conditions:
            return False
        for (name, documents), now in self._conditions.items():
            was = before.get((name, documents))
            if now.fallback and not documents and now.is_overdue != bool(was and was.is_overdue):
                message = "jobs go to the fallback" if now.is_overdue else "jobs return from the fallback"
                turn.log("warning", message, provider=name, fallback=list(now.fallback))
        return True

    def forbids(self, lane: Lane, provider: str) -> bool:
        """Whether a call that is recorded at a fallback must not start any more."""
        own = self._conditions.get((lane.provider, False))
        return provider != lane.provider and (own is None or own.is_paused or provider not in own.fallback)

    def of_row(self, row: Row) -> str:
        """A remote document job is paid for, and only its provider has it."""
        return row.called if row.remote else self.of_lane(row.lane)

    def of_lane(self, lane: Lane) -> str:
        documents = lane.format == DOCUMENT
        own = self._conditions.get((lane.provider, documents))
        if own is None or own.is_paused:
            return lane.provider
        # Only the fallbacks of the job's own provider: its text goes to no vendor that was not named for it.
        chain = ((name, self._conditions[name, documents]) for name in (lane.provider, *own.fallback))
        able = [(name, condition) for name, condition in chain if lane.languages not in condition.lacking]
        if not able:
            return lane.provider
        first, condition = able[0]
        if not condition.is_overdue:
            return first
        return next((name for name, other in able[1:] if not other.is_held), first)

    def _condition(self, name: str, documents: bool, now_s: float) -> _Condition:
        provider, holds = self._providers[name], self._holds[name]
        held_s = holds.held_for_s(now_s, documents=documents)
        is_paused = holds.stopped() is PAUSED
        return _Condition(
            provider.rules.fallback,
            is_paused,
            is_paused or held_s is not None,
            not is_paused and held_s is not None and held_s >= provider.rules.fallback_after_s,
            provider.probes.lacking(now_s),
        )
