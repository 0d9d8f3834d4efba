"""Going through the table for what time has done: jobs past `max_age`, and finished ones that can be forgotten."""

from collections import deque
from collections.abc import Mapping
from math import inf

from streams.core.engine.effects import FindLogStart
from streams.core.engine.partition import Partition, Phase
from streams.core.engine.settings import EngineSettings
from streams.core.engine.turn import Turn
from streams.core.lifecycle.expiry import can_forget, is_too_old
from streams.core.lifecycle.inputs import Sweep

_LONGEST_PAUSE_S, _FIRST_PAUSE_S, _SHORTEST_PAUSE_S = 3600.0, 300.0, 0.25
_MARGIN_S = 60.0  # for a classifier to commit what it has read
_SLICE, _REST_S = 200, 0.03  # so that a sweep takes about a twentieth of the loop's time


class Sweeper:
    def __init__(self, settings: EngineSettings, partitions: Mapping[int, Partition]) -> None:
        policy, self._partitions = settings.policy, partitions
        shortest_s = min(policy.max_age_ms, policy.dedupe_window_ms) / 1000
        self._pause_s = min(_LONGEST_PAUSE_S, max(_SHORTEST_PAUSE_S, shortest_s / 4))
        # A replayed event may have been read just before retention took it. After this long it is due in its tier.
        self._wait_s = policy.tiers[-1].delay_ms / 1000 + min(_MARGIN_S, self._pause_s / 2)
        self._log_starts: deque[tuple[float, Mapping[str, int]]] = deque()  # each with the time from which it is safe
        self._next_s: float | None = None
        self._left: list[tuple[Partition, Sweep]] = []
        self._after = ""

    def log_start_found(self, offsets: Mapping[str, int], turn: Turn) -> None:
        self._log_starts.append((turn.s + self._wait_s, offsets))
        while len(self._log_starts) > 1 and self._log_starts[1][0] <= turn.s:
            self._log_starts.popleft()
        safe_s, log_start = self._log_starts[0]
        for partition in self._partitions.values():
            is_safe = safe_s <= turn.s and all(feed.has_applied(safe_s) for feed in partition.feeds)
            self._left.append((partition, Sweep(log_start if is_safe else {})))
        self._next_s = turn.s if self._left else turn.s + self._pause_s

    def advance(self, turn: Turn) -> None:
        if self._next_s is None:
            self._next_s = turn.s + min(_FIRST_PAUSE_S, self._pause_s)
        if self._next_s <= turn.s and not self._left:
            self._next_s = inf
            turn.emit(FindLogStart())
        elif self._next_s <= turn.s:
            self._sweep_slice(turn)
            until_safe_s = self._log_starts[0][0] - turn.s  # above zero only at first
            pause_s = until_safe_s if 0 < until_safe_s < self._pause_s else self._pause_s
            self._next_s = turn.s + (_REST_S if self._left else pause_s)
        turn.wake_at(self._next_s)

    def _sweep_slice(self, turn: Turn) -> None:
        partition, sweep = self._left[-1]
        rows = list(partition.table.stored_rows(self._after, _SLICE)) if partition.phase is Phase.ACTIVE else []
        for key, row in rows:
            if turn.bytes_left <= 0:
                return
            self._after, at = key, partition.context(row.lane.provider, turn)
            # The stored row may be old, so this only picks candidates; `step` decides on the current one.
            if is_too_old(row, at) or can_forget(row, sweep.log_start, at):
                partition.apply(key, sweep, turn)
        if len(rows) < _SLICE:
            self._left.pop()
            self._after = ""
