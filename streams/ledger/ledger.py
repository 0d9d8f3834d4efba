"""The ledger of one pipeline: its database, and the ways to bring it up to date."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from time import monotonic

from confluent_kafka.admin import AdminClient
from msgspec import Struct
from sqlalchemy import select

from streams import progress
from streams.clock import now_ms
from streams.errors import ConfigError, RetranslateError
from streams.kafka import clients
from streams.kafka.errors import explain_errors
from streams.kafka.groups import GroupWatcher
from streams.ledger import activity
from streams.ledger.database import Database
from streams.ledger.projecting import binding, pruning
from streams.ledger.projecting.projector import Projector
from streams.ledger.tables import pipeline
from streams.logs import log
from streams.sink.watching import SinkState, SinkWatcher

_REFRESH_EVERY_S, _PRUNE_EVERY_S, _RETRY_S = 2.0, 60.0, 2.0
_GATHER_S = 0.2  # each transaction has a fixed cost, and writes every page that it touches
_WATCH_AFTER_PROBLEM_S = 10.0  # each try may wait for seconds, during which nothing is projected
_STALE_AFTER_MS = 15_000


class Freshness(Struct, frozen=True):
    stale: bool
    as_of_ms: int | None  # it has every outcome that was committed by then; none until it has once caught up
    problem: str | None  # why this process could not read on


class Ledger(Database):
    """Opening one needs no Kafka. The reads are the functions of `overview`, `jobs`, `dead_letters` and `timeouts`."""

    _problem: str | None = None
    groups_problem: str | None = None  # why this process could not ask which roles are running

    @cached_property
    def admin(self) -> AdminClient:
        return clients.admin(self.settings)

    @contextmanager
    def projector(self, *, afresh: bool = False) -> Iterator[Projector]:
        with (
            explain_errors("read the outcomes from Kafka"),
            closing(Projector(self, self.admin, afresh=afresh)) as opened,
        ):
            yield opened

    def catch_up(self, *, stale_ok: bool = False) -> Freshness:
        """Project every outcome that is committed by now. With `stale_ok`, a failure to is reported, not raised."""
        try:
            self._read_to_end(afresh=False)
            if self.freshness().stale:  # the reading took long, and reached only what there was when it began
                self._read_to_end(afresh=False)
        except RetranslateError as error:
            if not stale_ok or isinstance(error, ConfigError):
                raise
            self._problem = str(error)
            with self.read() as connection:
                binding.require_prefix(self, binding.position_of(connection))
        freshness = self.freshness()
        return Freshness(self._problem is not None, freshness.as_of_ms, self._problem)

    def watch_groups(self, watcher: GroupWatcher) -> None:
        """Store which roles are running now. A failure to find out does not stop the ledger."""
        try:
            groups = watcher.look()
        except RetranslateError as error:
            if str(error) != self.groups_problem:
                log.warning("it is not known which roles are running", problem=str(error))
            self.groups_problem = str(error)
            return
        with self.write() as connection:
            activity.save(connection, groups)
        self.groups_problem = None

    def note_sink(self, sink: SinkState | None) -> None:
        if sink:
            with self.write() as connection:
                activity.save_sink(connection, sink)

    def rebuild(self) -> None:
        """Empty the ledger, whoever it belonged to, and fill it from the dedupe table and the outcome topics."""
        self._read_to_end(afresh=True)
        self.truncate_log()

    def follow(self, stop: threading.Event) -> None:
        """Keep it current and pruned until `stop` is set, through outages of Kafka or the database.

        Raises only a ConfigError, because trying again would not help.
        """
        while not stop.is_set():
            try:
                self._follow(stop)
            except RetranslateError as error:
                if str(error) != self._problem:
                    log.warning("the ledger cannot be kept current", problem=str(error))
                self._problem = str(error)
                if isinstance(error, ConfigError):
                    raise
                stop.wait(_RETRY_S)

    def freshness(self) -> Freshness:
        """Asks only the database."""
        with self.read() as connection:
            as_of_ms = connection.scalar(select(pipeline.c.current_ms))
        old = as_of_ms is None or now_ms() - as_of_ms > _STALE_AFTER_MS
        return Freshness(old or self._problem is not None, as_of_ms, self._problem)

    def _read_to_end(self, *, afresh: bool) -> None:
        with progress.task("Bringing the ledger up to date") as task:
            with self.projector(afresh=afresh) as projector:
                task.total = was_behind = projector.behind
                while projector.behind:
                    projector.step(0.2)
                    task.done = max(0, was_behind - projector.behind)
            if was_behind:  # where no role runs, this is all the pruning that there is
                pruning.prune(self, now_ms())
        self._problem = None

    def _follow(self, stop: threading.Event) -> None:
        with (
            self.projector() as projector,
            closing(GroupWatcher(self.settings, self.admin)) as watcher,
            closing(SinkWatcher(self.settings)) as sink,
        ):
            refresh_at, prune_at, watch_at = monotonic() + _REFRESH_EVERY_S, 0.0, 0.0
            while not stop.is_set():
                projector.step(0.2)
                if monotonic() >= watch_at:
                    self.watch_groups(watcher)
                    self.note_sink(sink.latest)
                    watch_at = monotonic() + (_WATCH_AFTER_PROBLEM_S if self.groups_problem else _REFRESH_EVERY_S)
                if projector.behind:
                    continue
                self._problem = None
                if monotonic() >= refresh_at:
                    projector.refresh_ends()
                    refresh_at = monotonic() + _REFRESH_EVERY_S
                if monotonic() >= prune_at and pruning.prune(self, now_ms()) < pruning.BATCH:
                    prune_at = monotonic() + _PRUNE_EVERY_S
                stop.wait(_GATHER_S)  # lets a batch gather, and another writer have its turn
