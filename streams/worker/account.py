"""What the table remembers of a provider, over the shards that are ours: its pause, its spending, its age clock."""

from collections.abc import Mapping
from math import inf

from msgspec.structs import replace

from streams.clock import now_ms
from streams.config.providers import ProviderSettings
from streams.worker.shard import Shard

_DAY_MS = 86_400_000


class Account:
    """The daily budget is shared out by partitions, and spending is spread over them, so both move on a rebalance."""

    def __init__(self, name: str, settings: ProviderSettings, shards: Mapping[int, Shard], partitions: int) -> None:
        self._name, self._shards, self._partitions = name, shards, partitions
        for_cost = settings.daily_cost and settings.daily_cost * 1_000_000 / (settings.price_per_million_chars or 0)
        self._daily = min(settings.daily_characters or inf, for_cost or inf)
        self.paused = False

    @property
    def share(self) -> float:
        return max(1, len(self._shards)) / self._partitions

    def left(self) -> float:
        """The characters that this worker may still send today, UTC."""
        if self._daily == inf:
            return inf
        spent = self._spent()
        return self._daily * len(spent) / self._partitions - sum(spent.values())

    def affords(self, characters: int) -> bool:
        """A call that is larger than this worker's whole share may pass it, or it would wait for ever."""
        left = self.left()
        return characters <= left or (left > 0 and self._daily * self.share < characters <= self._daily)

    def charge(self, characters: int) -> None:
        """Made with the call's record, in its transaction. A negative charge gives back what was not billed."""
        if self._daily == inf or not (spent := self._spent()):
            return
        if characters < 0:
            for shard in sorted(spent, key=spent.__getitem__, reverse=True):
                if part := min(-characters, spent[shard]):
                    self._set(shard, spent[shard] - part)
                characters += part
            return
        allowance = int(self._daily / self._partitions)
        for shard in (order := sorted(spent, key=spent.__getitem__)):
            part = characters if shard is order[-1] else min(characters, max(0, allowance - spent[shard]))
            if part:
                self._set(shard, spent[shard] + part)
            characters -= part

    def review(self, *, out_of_money: bool) -> None:
        """Follow the shards' pause, and stop or start their age clocks."""
        self.paused, now = any(shard.provider(self._name).paused for shard in self._shards.values()), now_ms()
        for shard in self._shards.values():
            state = shard.provider(self._name)
            stands = out_of_money or state.paused
            if stands and not state.stopped_since_ms:
                shard.put_provider(self._name, replace(state, stopped_since_ms=now))
            elif not stands and state.stopped_since_ms and shard.unscheduled is None:  # else it is too early to tell
                stopped_ms = state.stopped_ms + max(0, now - state.stopped_since_ms)
                shard.put_provider(self._name, replace(state, stopped_since_ms=0, stopped_ms=stopped_ms))

    def _spent(self) -> dict[Shard, int]:
        today = now_ms() // _DAY_MS
        states = {shard: shard.provider(self._name) for shard in self._shards.values()}
        return {shard: state.characters if state.day >= today else 0 for shard, state in states.items()}

    def _set(self, shard: Shard, characters: int) -> None:
        state = replace(shard.provider(self._name), day=now_ms() // _DAY_MS, characters=characters)
        shard.put_provider(self._name, state)
