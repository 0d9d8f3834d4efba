"""The worker's loop: it reads the clocks, hands events to the engine, and carries out the effects."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from random import random
from secrets import token_hex
from time import monotonic
from typing import assert_never

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.engine import effects as do
from streams.core.engine.engine import Engine
from streams.core.engine.events import EngineEvent, EraseWanted, LogStartFound, Reconfigured, SegmentsPlanned, Stopping
from streams.core.engine.settings import EngineSettings
from streams.core.engine.status import Status
from streams.core.engine.turn import Now
from streams.core.events import Event
from streams.documents.runner import Documents
from streams.errors import RetranslateError
from streams.kafka import reading
from streams.kafka.topology import CHANGELOG, Topology
from streams.logs import log
from streams.providers.client import Provider
from streams.state import LockedStateDir
from streams.wire.codec import AvroCodec
from streams.wire.outcomes import OutcomeEncoder
from streams.wire.registry import outcome_headers
from streams.worker.calls import Caller
from streams.worker.documents import DocumentTasks
from streams.worker.inputs import Inputs
from streams.worker.membership import Membership
from streams.worker.providers import Providers, build
from streams.worker.settings import engine_settings
from streams.worker.storage import Storage
from streams.worker.tasks import Tasks

_WATCH_S = 0.25  # between two looks for a signal or a request to erase
_STATUS_S = 2.0


class Worker:
    def __init__(self, settings: Settings, topology: Topology, admin: AdminClient) -> None:
        self.observers: list[Callable[[list[Event]], None]] = []  # are given the events of each commit
        self.ticked_s = 0.0
        self.ready = False

        self._topology, self._masker = topology, settings.masker()
        self._tasks = tasks = Tasks()
        self._providers = Providers(build(settings, {}), settings.documents.timeout, tasks)
        self._latest = dict(providers := self._providers.current)  # also those of a reload that is not taken yet
        self._reloads = deque[tuple[dict[str, Provider], EngineSettings]]()
        for_engine = engine_settings(settings, topology, providers, self._masker)
        outcomes = OutcomeEncoder(settings.topics.format, topology.limits, outcome_headers(settings))
        codec = AvroCodec(outcomes, topology.limits[CHANGELOG], providers)
        self._state_dir = state_dir = LockedStateDir(settings, "worker")
        self._storage = Storage(settings, topology, admin, state_dir.path, state_dir.transactional_id, tasks)
        self._engine = Engine(for_engine, self._storage.store, codec, token_hex(6), random)
        self._caller = Caller(providers, tasks)
        self._files = Documents(settings.documents, state_dir.path / "scratch")
        self._documents = DocumentTasks(self._files, providers, tasks)
        # Not the default pool, where a burst of long texts would hold up files and name look-ups.
        self._planning = ThreadPoolExecutor(2, "planning")
        self._inputs = Inputs(settings)
        self._membership = Membership(settings, topology.partitions, state_dir)
        self._log_start = partial(_log_start, admin, settings.topics.name("failures"))
        self._loop: asyncio.AbstractEventLoop | None = None
        self._has_stopped = False

    async def run(self, stop: threading.Event) -> None:
        """Until `stop` is set and the calls in flight have been drained."""
        self._loop = loop = asyncio.get_running_loop()

        def post(event: EngineEvent) -> None:
            loop.call_soon_threadsafe(self._tasks.post, event)

        member = loop.run_in_executor(ThreadPoolExecutor(1, "membership"), self._membership.run, post)
        self._tasks.spawn(self._watch(stop))
        try:
            while not self._has_stopped and not member.done():
                events = await self._tasks.next_events(self._engine.wake_s - monotonic())
                while self._reloads:
                    providers, settings = self._reloads.popleft()
                    self._providers.replace(providers)
                    events.append(Reconfigured(settings))
                now = Now(now_ms(), monotonic())
                for effect in self._engine.handle(events, now):
                    self._carry_out(effect)
                self.ticked_s, self.ready = now.s, self._engine.is_ready
        finally:
            self.ready = False
            await self._tasks.cancel()
            self._membership.leave()
            try:
                await member
            finally:
                await self._providers.close()
                self._inputs.close()
                self._storage.close()

    def reconfigure(self, settings: Settings) -> None:
        """For another thread. Raises ConfigError, having changed nothing, if the settings cannot be used."""
        masker = self._masker if (read := settings.masker()).made_from == self._masker.made_from else read
        providers = build(settings, self._latest)
        self._reloads.append((providers, engine_settings(settings, self._topology, providers, masker)))
        self._latest, self._masker = providers, masker

    def status(self) -> Status | None:
        """For another thread. A loop that does not answer has no status, rather than an old one."""
        if self._loop is None:
            return None
        answer = Future[Status]()
        try:
            self._loop.call_soon_threadsafe(lambda: answer.set_result(self._engine.status(Now(now_ms(), monotonic()))))
            return answer.result(_STATUS_S)
        except (TimeoutError, RuntimeError):  # stalled, or closed
            return None

    def _carry_out(self, effect: do.Effect) -> None:
        spawn = self._tasks.spawn
        match effect:
            case do.StartCall():
                self._caller.call(effect)
            case do.Fetch():
                spawn(self._fetch(effect))
            case do.Commit():
                spawn(self._storage.commit(effect))
            case do.Report():
                for observe in self.observers:
                    observe(effect.events)
            case do.Log():
                getattr(log, effect.level)(effect.message, **effect.fields)
            case do.Probe():
                self._caller.probe(effect)
            case do.PlanSegments():
                spawn(self._plan(effect))
            case do.StartDocument():
                self._documents.start(effect)
            case do.ResumeDocument():
                self._documents.resume(effect)
            case do.CancelDocument():
                self._documents.cancel(effect.attempt)
            case do.DiscardArtifact():
                spawn(asyncio.to_thread(self._files.discard, effect.artifact))
            case do.Restore() | do.ResetTable():
                self._storage.change(effect)
            case do.Wipe():
                self._storage.change(effect)
                spawn(asyncio.to_thread(self._files.sweep))
            case do.CancelRestore():
                self._storage.cancel_restore(effect.epoch)
            case do.FindLogStart():
                spawn(self._find_log_start())
            case do.HandOver():
                self._membership.hand_over()
            case do.Stop():
                self._has_stopped = True
            case _:
                assert_never(effect)

    async def _fetch(self, fetch: do.Fetch) -> None:
        self._tasks.post(await self._inputs.fetch(fetch))

    async def _plan(self, plan: do.PlanSegments) -> None:
        planned = await asyncio.get_running_loop().run_in_executor(self._planning, plan.work)
        self._tasks.post(SegmentsPlanned(plan.id, planned))

    async def _find_log_start(self) -> None:
        self._tasks.post(LogStartFound(await asyncio.to_thread(self._log_start)))

    async def _watch(self, stop: threading.Event) -> None:
        while not stop.is_set():
            if self._storage.wants_erase():
                self._tasks.post(EraseWanted())
            await asyncio.sleep(_WATCH_S)
        self._tasks.post(Stopping())


def _log_start(admin: AdminClient, topic: str) -> Mapping[str, int]:
    try:
        starts = reading.start_offsets(admin, reading.partitions_of(admin, topic))
    except (KafkaException, RetranslateError):
        return {}  # nothing is forgotten this time
    return {str(number): offset for (_, number), offset in starts.items()}
