"""How a sink is doing, as its database says. For `status`, and for the judgement of health."""

import threading

from msgspec import Struct

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.errors import RetranslateError
from streams.sink import reports
from streams.sink.reports import Standing
from streams.sink.role import STALE_AFTER_MS
from streams.sink.sink import Sink

_LOOK_EVERY_S = 5.0


class SinkState(Struct, frozen=True):
    name: str
    seen_ms: int
    standing: Standing = Standing()
    problem: str | None = None  # why its database could not be asked

    @property
    def is_behind(self) -> bool:
        current_ms = self.standing.current_ms
        return current_ms is None or self.seen_ms - current_ms > STALE_AFTER_MS


def look(settings: Settings) -> SinkState | None:
    """None if no sink is configured. A database that is down is a finding, not an error."""
    if settings.sink is None:
        return None
    name = settings.sink.full_name(settings.topics.prefix)
    try:
        with Sink(settings) as sink:
            return SinkState(name, now_ms(), reports.standing(sink))
    except RetranslateError as error:
        return SinkState(name, now_ms(), problem=str(error))


class SinkWatcher:
    """Looks on a thread of its own, so that a database which hangs holds up nothing else."""

    def __init__(self, settings: Settings) -> None:
        self.latest: SinkState | None = None
        self._settings, self._closed = settings, threading.Event()
        if settings.sink:
            threading.Thread(target=self._run, name="sink watcher", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        while not self._closed.is_set():
            self.latest = look(self._settings)
            self._closed.wait(_LOOK_EVERY_S)
