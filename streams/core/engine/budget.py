"""A provider's daily budget. Each partition has its own part of it, so no rebalance can make the fleet overshoot."""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from streams.core.engine.partition import Partition, Phase
from streams.core.engine.planner import Allowance

_DAY_MS = 86_400_000
_SKEW_MS = 60_000  # by how much the clock of a partition's last owner may have reached midnight first


class Charge(Struct, frozen=True, gc=False):
    """Made in the transaction that records a call."""

    provider: str
    partition: Partition
    day: int
    characters: int

    def refund(self, partition: Partition) -> None:
        """`partition` is the one that was charged, or a later assignment of it."""
        state = partition.table.provider(self.provider)
        if state.day == self.day:
            characters = max(0, state.characters - self.characters)
            partition.table.put_provider(self.provider, replace(state, characters=characters))


def part_of(charges: Iterable[Charge], characters: int) -> list[Charge]:
    """So many characters of a call's charges, to be refunded."""
    parts = []
    for charge in charges:
        if characters > 0:
            parts.append(replace(charge, characters=min(characters, charge.characters)))
        characters -= charge.characters
    return parts


class DailyBudget:
    def __init__(self, provider: str, characters: int, partitions: int) -> None:
        self._provider, self._characters, self._partitions = provider, characters, partitions

    def allowance(self, numbers: Iterable[int]) -> Allowance:
        return Allowance(self._characters, sum(map(self._part, numbers)))

    def left(self, partitions: Iterable[Partition], now_ms: int) -> int:
        """The characters that these partitions may still be charged today, UTC."""
        return sum(self._part(each.number) - self._spent(each, now_ms)[1] for each in partitions)

    def charge(self, characters: int, own: Partition, partitions: Collection[Partition], now_ms: int) -> list[Charge]:
        """To the job's own partition as far as its part goes, then to the others. Any rest goes to its own."""
        charges = []
        for partition in (own, *(each for each in partitions if each is not own)):
            if not characters:
                break
            if (part := min(characters, self.left([partition], now_ms))) > 0:
                charges.append(self._add(partition, part, now_ms))
                characters -= part
        return [*charges, self._add(own, characters, now_ms)] if characters else charges

    def follow_clock(self, partitions: Iterable[Partition], now_ms: int) -> None:
        """What was spent while a clock was days ahead counts as today's, or it would count until that day had come."""
        for partition in partitions:
            state = partition.table.provider(self._provider)
            if state.day > (now_ms + _SKEW_MS) // _DAY_MS and partition.phase is Phase.ACTIVE:
                partition.table.put_provider(self._provider, replace(state, day=now_ms // _DAY_MS))

    def _part(self, number: int) -> int:
        equal, rest = divmod(self._characters, self._partitions)
        return equal + (number < rest)

    def _spent(self, partition: Partition, now_ms: int) -> tuple[int, int]:
        state, today = partition.table.provider(self._provider), now_ms // _DAY_MS
        return (state.day, state.characters) if state.day >= today else (today, 0)

    def _add(self, partition: Partition, characters: int, now_ms: int) -> Charge:
        day, spent = self._spent(partition, now_ms)
        state = replace(partition.table.provider(self._provider), day=day, characters=spent + characters)
        partition.table.put_provider(self._provider, state)
        return Charge(self._provider, partition, day, characters)
