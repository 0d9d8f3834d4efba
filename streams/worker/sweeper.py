"""Going through the table for what time has done: jobs past `max_age`, and finished ones that can be forgotten."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from time import monotonic

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.lifecycle.expiry import can_forget, is_too_old
from streams.core.lifecycle.inputs import Sweep
from streams.core.table import ROW
from streams.errors import RetranslateError
from streams.kafka import reading
from streams.wire import internal
from streams.worker.shard import Shard
from streams.worker.stepper import Stepper
from streams.worker.store import Store

_LONGEST_PAUSE_S, _FIRST_PAUSE_S, _SHORTEST_PAUSE_S = 3600.0, 300.0, 0.25
_MARGIN_S = 60.0  # for a classifier to commit what it has read
_REST = 19  # times as long as it works, so that a sweep takes a twentieth of the loop's time


class Sweeper:
    def __init__(
        self,
        settings: Settings,
        admin: AdminClient,
        store: Store,
        shards: Mapping[int, Shard],
        stepper: Stepper,
        has_room: Callable[[], bool],
    ) -> None:
        self._failures = settings.topics.name("failures")
        self._admin, self._store, self._shards, self._stepper, self._has_room = admin, store, shards, stepper, has_room
        shortest_s = min(settings.retry.max_age, settings.retry.dedupe_window)
        self._pause_s = min(_LONGEST_PAUSE_S, max(_SHORTEST_PAUSE_S, shortest_s / 4))
        self._longest_tier_ms = settings.retry.tiers[-1].ms
        self._log_starts: deque[tuple[int, dict[str, int]]] = deque()

    async def run(self) -> None:
        await asyncio.sleep(min(_FIRST_PAUSE_S, self._pause_s))
        while True:
            log_start = await asyncio.to_thread(self._log_start)
            # A replayed event may have been read just before retention took it. By this time it is due in its tier.
            self._log_starts.append(
                (now_ms() + self._longest_tier_ms + round(min(_MARGIN_S, self._pause_s / 2) * 1000), log_start)
            )
            while len(self._log_starts) > 1 and self._log_starts[1][0] <= now_ms():
                self._log_starts.popleft()
            due_ms, log_start = self._log_starts[0]
            for shard in list(self._shards.values()):
                is_safe = due_ms <= now_ms() and all(feed.has_applied(due_ms) for feed in shard.feeds)
                await self._sweep(shard, Sweep(log_start if is_safe else {}))
            until_safe_s = (due_ms + 1 - now_ms()) / 1000  # above zero only at first
            await asyncio.sleep(until_safe_s if 0 < until_safe_s < self._pause_s else self._pause_s)

    def _log_start(self) -> dict[str, int]:
        try:
            starts = reading.start_offsets(self._admin, reading.partitions_of(self._admin, self._failures))
        except (KafkaException, RetranslateError):
            return {}  # nothing is forgotten this time
        return {str(number): offset for (_, number), offset in starts.items()}

    async def _sweep(self, shard: Shard, sweep: Sweep) -> None:
        after = b""
        while shard.active and (rows := self._store.scan(shard.number, ROW, after, 200)):
            started_s = monotonic()
            for key, value in rows:
                if not self._has_room():
                    break
                after, row = key, internal.decode_row(value)
                at = self._stepper.moment(shard, row.lane.provider)
                # The store may lag, so this only picks candidates; `step` decides on the current row.
                if is_too_old(row, at) or can_forget(row, sweep.log_start, at):
                    self._stepper.apply(shard, key.decode(), sweep)
            await asyncio.sleep(max(0.005, _REST * (monotonic() - started_s)))
