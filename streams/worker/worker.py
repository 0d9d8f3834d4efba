"""The worker's loop: record first, act second."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from time import monotonic
from typing import Any

from confluent_kafka.admin import AdminClient
from msgspec.structs import replace

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.events import Event
from streams.documents.runner import Documents
from streams.kafka import clients
from streams.kafka.topology import Topology
from streams.kafka.transactions import Result
from streams.logs import log
from streams.providers.client import Provider
from streams.state import LockedStateDir
from streams.worker.account import Account
from streams.worker.committer import Committer
from streams.worker.dispatcher import Dispatcher
from streams.worker.documents import DocumentDispatcher
from streams.worker.holds import Holds
from streams.worker.inbox import Inbox
from streams.worker.intake import Intake
from streams.worker.line import Line
from streams.worker.marking import Marker
from streams.worker.membership import Membership
from streams.worker.ownership import Ownership
from streams.worker.planner import masker_of
from streams.worker.replies import Replies
from streams.worker.restore import Restorer
from streams.worker.scheduler import Scheduler
from streams.worker.shard import Shard
from streams.worker.stepper import Stepper
from streams.worker.store import Store
from streams.worker.sweeper import Sweeper
from streams.worker.takeover import Takeover
from streams.worker.tasks import Tasks

_SLICE = 200  # inputs of one kind between two turns of the event loop
_BATCH_BYTES = 2 << 20  # from here on a transaction takes no more records in; answers always go in
_GATHER_S = 0.01  # between two passes while a commit is under way
_TICK_S = 0.25
_IDLE_COMMIT_S = 2.0  # how soon a position that only transaction markers have moved is committed
_TIDY_S, _PURGE_S = 600.0, 5.0


class Worker:
    def __init__(self, settings: Settings, topology: Topology, admin: AdminClient) -> None:
        providers = {name: Provider(name, provider) for name, provider in settings.providers.items()}
        policy, masker = settings.policy(), masker_of(settings.masking)
        facts = {name: replace(policy.providers[name], parameters=providers[name].parameters) for name in providers}
        self._seat = seat = LockedStateDir(settings, "worker")
        self._store = store = Store(seat.path / "table")
        self._tasks = tasks = Tasks()
        self.shards: dict[int, Shard] = {}
        shards = self.shards
        self.lines = {
            name: Line(p, Account(name, p.settings, shards, topology.partitions), settings.retry.priority_ageing)
            for name, p in providers.items()
        }
        self._scheduler = Scheduler(self.lines, shards)
        self._stepper = stepper = Stepper(
            settings, replace(policy, providers=facts), topology, self._scheduler.schedule
        )
        self._replies = replies = Replies(shards, stepper)
        marker = Marker(shards, stepper, masker, tasks, self._scheduler.schedule)
        self._calls = Dispatcher(shards, marker, replies, tasks, lease_s=clients.session_timeout_s(settings) / 2)
        documents = Documents(settings.documents, seat.path / "scratch")
        guards_text = bool(settings.masking.kinds or settings.masking.patterns or settings.masking.deny)
        self._documents = DocumentDispatcher(
            documents, settings.documents, shards, stepper, replies, masker, tasks, guards_text
        )
        self._inbox = Inbox(settings, tasks.wake)
        self._intake = Intake(self._inbox, shards, stepper, self.lines, settings.worker.max_backlog)
        self._committer = Committer(settings, topology, seat.transactional_id, store)
        self._sweeper = Sweeper(settings, admin, store, shards, stepper, self._has_room)
        self._holds = Holds()
        self._takeover = Takeover(store, self._inbox, self._scheduler, stepper, replies, self._known_calls)
        self.ownership = owner = Ownership(
            settings,
            topology,
            shards,
            self,
            store=store,
            restorer=Restorer(settings, topology, admin, store),
            committer=self._committer,
            inbox=self._inbox,
            tasks=tasks,
        )
        self._membership = Membership(settings, *map(self._from_thread, (owner.assigned, owner.revoked, owner.lost)))
        self.observers: list[Callable[[list[Event]], None]] = []  # are given the events of each commit
        self.ticked_s = self._committed_s = 0.0

    async def run(self, stop: threading.Event) -> None:
        """Until `stop` is set and the calls in flight have been drained."""
        self._loop, tasks, left = asyncio.get_running_loop(), self._tasks, threading.Event()
        for work in (self._inbox.run(), self._sweeper.run(), self._tidy()):
            tasks.spawn(work)
        member = self._loop.run_in_executor(None, self._membership.run, left)
        commit = leaving = None
        try:
            while not (leaving and leaving.done()) and not member.done():
                if stop.is_set() and leaving is None:
                    leaving = tasks.spawn(self.ownership.leave())
                wait_s = self._take_in()
                if commit is None or commit.done():
                    commit = self._begin_commit()
                if commit and (wait_s > 0 or not self._has_room()):
                    await asyncio.wait([commit], timeout=_GATHER_S)
                await tasks.rest(min(wait_s, _TICK_S))
        finally:
            self.ownership.abandon()
            await tasks.cancel()
            left.set()
            try:
                await member
            finally:
                await self._close()

    def _take_in(self) -> float:
        """Step 1: step answers, due records and free slots. Returns the seconds until there is more to step."""
        now_s, replies = monotonic(), self._replies
        if now_s - self.ticked_s >= _TICK_S or any(shard.draining for shard in self.shards.values()):
            self._tick(now_s)
        replies.queue += self._scheduler.strays
        self._scheduler.strays.clear()
        replies.take(_SLICE * 5)
        waits = [self._intake.take(_SLICE, _BATCH_BYTES), self._scheduler.wake(_SLICE * 5)]
        for line in self.lines.values():
            replies.settle(line)
            self._documents.fill(line)
            waits.append(self._calls.fill(line))
        return 0 if replies.queue or self._scheduler.strays else min(waits)

    def _begin_commit(self) -> asyncio.Task[None] | None:
        is_late = monotonic() - self._committed_s >= _IDLE_COMMIT_S
        batch = [shard.seal() for shard in self.shards.values() if shard.dirty or (is_late and shard.has_read_on())]
        calls, attempts, waiting = self._calls.marked, self._documents.marked, self._documents.awaiting_commit
        if not (batch or calls or attempts or waiting):
            return None
        self._calls.marked, self._documents.marked, self._documents.awaiting_commit = [], [], []
        events, self._stepper.events, self._stepper.size = self._stepper.events, [], 0

        async def commit() -> None:
            began_s = self._committed_s = monotonic()
            result = await self._committer.commit(batch, lambda: self._membership.group)  # steps 2 and 3
            if result is Result.UNKNOWN:
                log.warning("a commit had no answer; reading the table again")
                self.ownership.reload()
            for changes in batch:
                changes.shard.committing = None
            # Step 4. What was not committed belongs to a shard that is no longer ours, and so is taken back.
            self._calls.committed(calls, began_s if result is Result.COMMITTED else None)
            for attempt in attempts:
                self._documents.start(attempt)
            for future in waiting:
                if not future.done():
                    future.set_result(None)
            for observe in self.observers if result is Result.COMMITTED else ():
                observe(events)

        return self._tasks.spawn(commit())

    def _tick(self, now_s: float) -> None:
        self.ticked_s = now_s
        self._replies.prune(now_s)
        self._documents.stop_unwanted()
        shard = next((shard for shard in self.shards.values() if shard.active), None)
        for line in self.lines.values():
            line.tick(now_s)
            self._calls.release_blocked(line)
            if shard and (event := self._holds.news(line, now_s)):
                log.warning(f"provider {event.kind}", provider=line.provider.name, code=event.error_code)
                self._stepper.notice(shard, event)

    def _has_room(self) -> bool:
        return self._stepper.size < _BATCH_BYTES

    async def take_over(self, shard: Shard) -> None:
        for line in self.lines.values():
            line.review()
        await self._takeover.run(shard)

    def _known_calls(self) -> set[str]:
        return {*self._calls.live, *self._documents.live, *self._replies.calls(self.lines.values())}

    def overdue_s(self) -> float:
        """How long ago the oldest job at the front of a queue, or of a tier, was due. Call it on the loop."""
        fronts = [feed.records[0][0] for shard in self.shards.values() for feed in shard.feeds if feed.records]
        backlogs = [backlog for line in self.lines.values() for backlog in (line.texts, line.documents)]
        due_ms = min([now := now_ms(), *fronts, *(due for backlog in backlogs for due in backlog.fronts_due_ms())])
        return (now - due_ms) / 1000

    def is_busy(self, shard: Shard) -> bool:
        waiting = [*self._replies.queue, *(reply for line in self.lines.values() for reply in line.doubted)]
        return bool(
            shard.dirty
            or shard.committing
            or any(reply.partition == shard.number for reply in waiting)
            or any(member.shard is shard for call in self._calls.live.values() for member in call.members)
            or any(attempt.shard is shard for attempt in self._documents.live.values())
        )

    def let_go(self, shards: list[Shard]) -> None:
        for shard in shards:
            self._replies.orphan([*(shard.committing.replies if shard.committing else ()), *shard.replies])
        self._scheduler.drop({shard.number for shard in shards})
        self._documents.stop_unwanted()

    async def _tidy(self) -> None:
        tidied_s = monotonic()
        while True:
            await asyncio.sleep(_PURGE_S)
            if self._intake.purged or monotonic() - tidied_s >= _TIDY_S:
                purged, self._intake.purged, tidied_s = self._intake.purged, False, monotonic()
                await asyncio.sleep(_PURGE_S if purged else 0)  # for the purge to reach the store
                await self.ownership.tidy(compact=purged)
                await asyncio.to_thread(self._documents.documents.sweep)

    def _from_thread(self, change: Callable[[list[int]], Coroutine[Any, Any, None]]) -> Callable[[list[int]], None]:
        return lambda numbers: asyncio.run_coroutine_threadsafe(change(numbers), self._loop).result()

    async def _close(self) -> None:
        for line in self.lines.values():
            await line.provider.aclose()
        for part in (self.ownership, self._inbox, self._committer, self._store):
            part.close()
