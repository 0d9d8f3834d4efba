"""Why a provider is not called, which is derived from the table and the breaker; and what follows from a hold."""

from collections.abc import Callable
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from streams.core import events
from streams.core.calls import REFUSALS, Failure
from streams.core.engine.ownership import Ownership
from streams.core.engine.partition import Partition, Phase
from streams.core.engine.planner import Allowance
from streams.core.engine.provider import ProviderScheduler
from streams.core.engine.turn import Turn
from streams.core.row import OPEN

BUDGET_SPENT = Failure("quota", "daily_budget", "The daily budget is spent.")
PAUSED = Failure("rate_limited", "paused", "An operator has paused the provider.")
REPEAT_S = 60.0  # the ledger takes a hold for ended if a running worker does not repeat it

_UNLIMITED = Allowance()
_WHY = {
    "auth": "The provider refuses the key or the address. Jobs wait until a probe passes.",
    "quota": "The provider's allowance is spent. Jobs wait until a probe passes.",
    "daily_budget": "The daily budget is spent. Jobs wait until midnight UTC, or for a higher budget.",
}
_REFUSES = "The provider refuses every request: `retranslate doctor` quotes it. Jobs wait until a probe passes."
_BAD_ANSWERS = "All the provider's answers fail the output checks. Jobs wait until a probe passes."
_NO_UPLOADS = "The provider's allowance for documents is spent. Uploads wait, and texts go on."
_OUTAGE = "The provider is down. Jobs wait until a probe passes."


class _Shortage(Struct, frozen=True):
    """The job whose next call was more than the budget had left."""

    partition: Partition
    key: str
    characters: int
    since_s: float


class Holds:
    """Of one provider. A document that the budget cannot pay for holds only documents, and a text only texts."""

    def __init__(self, provider: ProviderScheduler, ownership: Ownership, new_id: Callable[[], str]) -> None:
        self._provider, self._ownership, self._new_id = provider, ownership, new_id
        self._shortages: dict[bool, _Shortage] = {}  # by whether the job is a document
        self._announced_s = -inf  # when the audit was last told of a hold that it has not seen end
        self._asked_s: float | None = None  # when a probe was asked for, about a hold of an earlier owner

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

    def reported(self, now_s: float) -> Failure | None:
        """What operators are told of: any hold, also one of uploads alone."""
        return self.held() or self._provider.upload_quota.spent(now_s)

    def held_for_s(self, now_s: float, *, documents: bool) -> float | None:
        """For how long the provider has been unable to take texts, or documents. None if it can."""
        breaker, quota, shortage = self._provider.breaker, self._provider.upload_quota, self._shortages.get(documents)
        since_s = min(
            breaker.held_since_s if breaker.held else inf,
            shortage.since_s if shortage else inf,
            quota.spent_since_s if documents and quota.refusal(now_s) else inf,
        )
        return None if since_s == inf else now_s - since_s

    def allowance(self) -> Allowance:
        if (budget := self._provider.budget) is None:
            return _UNLIMITED
        return budget.allowance([*self._ownership.restoring, *(each.number for each in self._ownership.staying())])

    def budget_left(self, now_ms: int) -> float:
        budget = self._provider.budget
        return budget.left(self._ownership.staying(), now_ms) if budget else inf

    def note_shortage(self, partition: Partition, key: str, characters: int, now_s: float, *, document: bool) -> None:
        if not self._ownership.restoring:  # else more of the budget is on its way
            self._shortages[document] = _Shortage(partition, key, characters, now_s)

    def forget_old_shortages(self, turn: Turn) -> None:
        """Texts simply try again, so that another tenant's may fit.

        A document would have to be parsed for that, and with failover the jobs to try with may have gone elsewhere.
        """
        rules = self._provider.rules
        for is_document, shortage in list(self._shortages.items()):
            row = shortage.partition.table.row(shortage.key) if shortage.partition.may_call else None
            has_failed_over = rules.fallback and turn.s - shortage.since_s >= rules.fallback_after_s
            is_wanted = (is_document or rules.is_in_failover) and (has_failed_over or (row and row.state in OPEN))
            if not (is_wanted and self.budget_left(turn.ms) < shortage.characters <= self.allowance().worker):
                del self._shortages[is_document]

    def set_age_clocks(self, turn: Turn) -> None:
        """A job does not age while its provider is paused, or while a quota or the budget is spent."""
        provider, name, now_ms = self._provider, self._provider.name, turn.ms
        held = provider.breaker.held or provider.upload_quota.spent(turn.s)
        out_of_money = bool(self._shortages) or (held is not None and held.failure_class == "quota")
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
        """Tell the audit when a hold begins, that it lasts, and when it ends.

        Each partition stores what was last told of it, so that its next owner can tell of the end.
        """
        held, name, staying = self.reported(turn.s), self._provider.name, self._ownership.staying()
        if held is PAUSED or not staying:
            return  # a pause has its command's audit event
        cause = "" if held is None else held.code if held is BUDGET_SPENT else held.failure_class
        changed = [partition for partition in staying if partition.table.provider(name).held != cause]
        if held:
            is_told = turn.s - self._announced_s < REPEAT_S and not changed
        else:
            is_told = not changed or (self._announced_s == -inf and not self._has_earlier_hold_ended(changed, turn))
        if not changed:
            self._asked_s = None
        if is_told:
            return
        for partition in changed:
            partition.table.put_provider(name, replace(partition.table.provider(name), held=cause))
        event = events.notice("held" if held else "resumed", self._new_id(), turn.ms)
        event.provider, event.partitions = name, sorted(partition.number for partition in staying)
        self._announced_s, self._asked_s = turn.s if held else -inf, None
        if held:
            event.failure_class, event.error_code = held.failure_class, held.code
            event.detail = _why(held) if self.held() else _NO_UPLOADS
            if fallback := self._provider.rules.fallback:
                event.detail += f" If it lasts, they go to {' or '.join(fallback)}."
        turn.log("warning", f"provider {event.kind}", provider=event.provider, code=event.error_code)
        staying[0].announce(event)

    def _has_earlier_hold_ended(self, partitions: list[Partition], turn: Turn) -> bool:
        """One that these partitions' last owner told of. A restart alone is no sign of it, so a probe is asked for."""
        if not self._ownership.is_ready:  # until its jobs are indexed, it cannot tell whether the budget has enough
            return False
        if all(partition.table.provider(self._provider.name).held == BUDGET_SPENT.code for partition in partitions):
            return True
        if self._asked_s is None:
            self._asked_s = turn.s
            self._provider.breaker.ask(turn.s)
        return self._provider.breaker.worked_s >= self._asked_s


def _why(held: Failure) -> str:
    if held.failure_class in REFUSALS:
        return _BAD_ANSWERS if held.billed else _REFUSES
    return _WHY.get(held.code) or _WHY.get(held.failure_class, _OUTAGE)
