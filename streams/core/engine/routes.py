"""Failover: which provider a job's next call goes to. Nothing of it is stored, so a job is never left at a fallback."""

from collections.abc import Mapping

from msgspec import Struct

from streams.core.engine.holds import PAUSED, Holds
from streams.core.engine.probes import Languages
from streams.core.engine.provider import ProviderScheduler
from streams.core.engine.turn import Turn
from streams.core.row import DOCUMENT, Lane, Restriction, Row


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

    def provider_for(self, lane: Lane, restriction: Restriction | None) -> str:
        if restriction and restriction.stays_with:
            return restriction.stays_with
        own = self._conditions.get((lane.provider, lane.format == DOCUMENT))
        if own is None or own.is_paused or not (able := self._able(lane, restriction)):
            return lane.provider
        first, condition = able[0]
        if not condition.is_overdue:
            return first
        return next((name for name, other in able[1:] if not other.is_held), first)

    def has_other_than(self, provider: str, row: Row) -> bool:
        """Whether another could take the job, now or once its hold or pause has ended."""
        return not row.remote and any(name != provider for name, _ in self._able(row.lane, row.restriction))

    def _able(self, lane: Lane, restriction: Restriction | None) -> list[tuple[str, _Condition]]:
        """Of the job's own provider and its fallbacks, not theirs: text goes only to vendors that were named."""
        documents, declined_by = lane.format == DOCUMENT, restriction.declined_by if restriction else ()
        own = self._conditions.get((lane.provider, documents))
        chain = [(name, self._conditions[name, documents]) for name in (lane.provider, *own.fallback)] if own else []
        return [(name, each) for name, each in chain if lane.languages not in each.lacking and name not in declined_by]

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
