"""Why a provider is not called, which is derived from the table and the breaker; and what follows from a hold."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from streams.core import events
from streams.core.calls import Failure
from streams.core.engine.ownership import Ownership
from streams.core.engine.partition import Partition, Phase
from streams.core.engine.provider import ProviderScheduler
from streams.core.engine.segments import Allowance
from streams.core.engine.turn import Turn
from streams.core.row import OPEN

BUDGET_SPENT = Failure("quota", "daily_budget", "The daily budget is spent.")
PAUSED = Failure("rate_limited", "paused", "An operator has paused the provider.")
REPEAT_S = 60.0  # a hold that is not repeated has ended with its worker

_UNLIMITED = Allowance()
_WHY = {
    "auth": "The provider refuses the key or the address. Jobs wait until a probe passes.",
    "quota": "The provider's allowance is spent. Jobs wait until a probe passes.",
    "daily_budget": "The daily budget is spent. Jobs wait until midnight UTC, or for a higher budget.",
}
_OUTAGE = "The provider is down. Jobs wait until a probe passes."


class _Shortage(Struct, frozen=True):
    """The job whose next call was more than the budget had left."""

    partition: Partition
    key: str
    characters: int


class Holds:
    """Of one provider. A document that the budget cannot pay for holds only documents, and a text only texts."""

    def __init__(self, provider: ProviderScheduler, ownership: Ownership, new_id: Callable[[], str]) -> None:
        self._provider, self._ownership, self._new_id = provider, ownership, new_id
        self._shortages: dict[bool, _Shortage] = {}  # by whether the job is a document
        self._announced: tuple[str, float] | None = None  # the class of the hold, and when

    def stopped(self) -> Failure | None:
        """Why not even a call that is recorded and paid for may start."""
        name = self._provider.name
        for partition in self._ownership.partitions.values():
            if partition.table.provider(name).paused:
                return PAUSED
        return self._provider.breaker.held

    def is_short(self, *, documents: bool) -> bool:
        return documents in self._shortages

    def held(self, *, documents: bool | None = None) -> Failure | None:
        """Why no call is recorded, for documents, for texts, or for either."""
        is_short = bool(self._shortages) if documents is None else documents in self._shortages
        return self.stopped() or (BUDGET_SPENT if is_short else None)

    def allowance(self) -> Allowance:
        if (budget := self._provider.budget) is None:
            return _UNLIMITED
        return budget.allowance([*self._ownership.restoring, *(each.number for each in self._ownership.staying())])

    def budget_left(self, now_ms: int) -> float:
        budget = self._provider.budget
        return budget.left(self._ownership.staying(), now_ms) if budget else float("inf")

    def note_shortage(self, partition: Partition, key: str, characters: int, *, document: bool) -> None:
        if not self._ownership.restoring:  # else more of the budget is on its way
            self._shortages[document] = _Shortage(partition, key, characters)

    def forget_old_shortages(self, now_ms: int) -> None:
        """Texts simply try again, so that another tenant's may fit. A document would have to be parsed for that."""
        self._shortages.pop(False, None)
        if shortage := self._shortages.get(True):
            row = shortage.partition.table.row(shortage.key) if shortage.partition.may_call else None
            is_too_much = self.budget_left(now_ms) < shortage.characters <= self.allowance().worker
            if not (row and row.state in OPEN and is_too_much):
                del self._shortages[True]

    def set_age_clocks(self, now_ms: int) -> None:
        """A job does not age while its provider is paused, or while a quota or the budget is spent."""
        name, breaker = self._provider.name, self._provider.breaker
        out_of_money = bool(self._shortages) or (breaker.held is not None and breaker.held.failure_class == "quota")
        for partition in self._ownership.partitions.values():
            state = partition.table.provider(name)
            if out_of_money or state.paused:
                if not state.stopped_since_ms:
                    partition.table.put_provider(name, replace(state, stopped_since_ms=now_ms))
            # Until a new owner has tried to call, it cannot tell whether the money is still spent.
            elif state.stopped_since_ms and partition.phase is Phase.ACTIVE and not self._ownership.restoring:
                stopped_ms = state.stopped_ms + max(0, now_ms - state.stopped_since_ms)
                partition.table.put_provider(name, replace(state, stopped_since_ms=0, stopped_ms=stopped_ms))

    def announce(self, turn: Turn) -> None:
        """Tell the audit when a hold begins, that it lasts, and when it ends."""
        held, told = self.held(), self._announced
        if held is PAUSED or not (held or told) or not (staying := self._ownership.staying()):
            return  # a pause has its command's audit event
        if held and told and told[0] == held.failure_class and turn.s - told[1] < REPEAT_S:
            return
        event = events.notice("held" if held else "resumed", self._new_id(), turn.ms)
        event.provider, self._announced = self._provider.name, (held.failure_class, turn.s) if held else None
        if held:
            event.failure_class, event.error_code = held.failure_class, held.code
            event.detail = _WHY.get(held.code) or _WHY.get(held.failure_class, _OUTAGE)
        turn.log("warning", f"provider {event.kind}", provider=event.provider, code=event.error_code)
        staying[0].announce(event)
