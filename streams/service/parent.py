"""The parent of `run --workers`: it starts, restarts and stops the children, and serves their metrics as one."""

import signal
import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from itertools import count
from queue import Empty, SimpleQueue
from time import monotonic

from streams import logs
from streams.config.reload import Reloaded, log_refusal
from streams.config.settings import Settings
from streams.errors import Crashed, RetranslateError
from streams.logs import log
from streams.monitoring import catalogue
from streams.monitoring.combined import Combined, Reading
from streams.monitoring.tally import Sample
from streams.service.children import ChildProcess
from streams.service.messages import SIGNALS, Reload, ReloadEnded, Start
from streams.service.restarts import Restarts, layout

_WATCH_S = 0.25  # a signal that another thread received is handled only once the main thread wakes


class Parent:
    def __init__(
        self, settings: Settings, roles: Collection[str], engine: str, read: Callable[[], Settings], workers: int
    ) -> None:
        self._layout = layout(roles, workers)
        settings.policy()  # a mistake in the configuration is told before a child starts
        self._settings, self._roles, self._engine, self._read = settings, roles, engine, read
        if workers > settings.topics.partitions:
            log.warning("some workers will be idle: there are fewer partitions", partitions=settings.topics.partitions)
        self._events = SimpleQueue[int | ReloadEnded | ChildProcess]()  # a signal's number, or a child that has ended
        self._running: dict[str, ChildProcess] = {}
        self._due_s = dict.fromkeys(self._layout, 0.0)  # when each of the others is to start
        self._restarts = {name: Restarts() for name in self._layout}
        self._combined = Combined(settings.metrics, roles)
        self._counting = threading.Lock()  # so that a child which ends is counted neither twice nor not at all
        self._reloaded: Reloaded | None = None
        self._unanswered: dict[int, Reload] = {}
        self._reload_numbers = count()
        self._is_stopping = False
        self._error: RetranslateError | None = None

    def run(self) -> None:
        for number in SIGNALS:
            signal.signal(number, lambda number, _: self._events.put(number))
        logs.guard()
        with ExitStack() as stack:
            if self._settings.metrics.address():
                from streams.monitoring.endpoint import Exporter, serving
                from streams.monitoring.usage import Usage

                usage = Usage(lambda: [child.process.pid for child in list(self._running.values())])
                exporter = Exporter(self._roles, [self._samples])
                stack.enter_context(serving(self._settings.metrics, self, exporter, usage))
            while self._running or self._due_s:
                for name in [name for name, due_s in self._due_s.items() if due_s <= monotonic()]:
                    self._start(name)
                with suppress(Empty):
                    self._handle(self._events.get(timeout=_WATCH_S))
        if self._error:
            raise self._error
        log.info("stopped")

    def stalled(self) -> list[str]:
        return self._combined.stalled(self._samples())

    def unready(self) -> list[str]:
        return self._combined.unready(self._samples())

    def _samples(self) -> list[Sample]:
        with self._counting:
            children = dict(self._running)
            for child in children.values():
                child.ask_for_report()
            readings = [
                children[name].reading() if name in children else Reading(role) for name, role in self._layout.items()
            ]
            restarts: list[Sample] = [(catalogue.RESTARTS, (name,), r.count) for name, r in self._restarts.items()]
            return self._combined.samples(readings) + restarts

    def _handle(self, event: int | ReloadEnded | ChildProcess) -> None:
        if isinstance(event, ChildProcess):
            self._ended(event)
        elif isinstance(event, ReloadEnded):
            self._reload_ended(event)
        elif event == signal.SIGHUP:
            self._reload()
        else:
            self._stop()

    def _start(self, name: str) -> None:
        if self._due_s.pop(name, None) is None:
            return
        start = Start(self._layout[name], self._engine, self._settings, self._reloaded)
        try:
            child = self._running[name] = ChildProcess(name, start, self._events.put)
        except OSError as error:
            self._stop(RetranslateError(f"Cannot start the process {name}: {error.strerror}."))
            return
        log.info("process started", process=name, pid=child.process.pid)
        for reload in self._unanswered.values() if child.role == "worker" else ():
            child.send(reload)

    def _ended(self, child: ChildProcess) -> None:
        name, status, restarts = child.name, child.process.returncode, self._restarts[child.name]
        with self._counting:
            self._combined.keep_counts(self._running.pop(name).reading().samples)
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        error = child.error or Crashed(f"The process {name} {how}.")
        if self._is_stopping:
            self._stop(error if status else None)
        elif restarts.ends_the_run(status, child.error, child.has_started):
            self._stop(error)
        else:
            wait_s = restarts.next_wait_s(monotonic() - child.began_s)
            log.error("a process ended, and is restarted", process=name, reason=str(error), after_seconds=wait_s)
            self._due_s[name] = monotonic() + wait_s
            restarts.count += 1

    def _reload(self) -> None:
        """Workers first: they may refuse, and a classifier must not name a provider that they lack."""
        try:
            reload = Reload(next(self._reload_numbers), self._read())
        except Exception as error:
            log_refusal(error)
            return
        self._unanswered[reload.number] = reload
        self._send("worker", reload)

    def _reload_ended(self, answer: ReloadEnded) -> None:
        if self._unanswered.pop(answer.number, None) and answer.reloaded:
            self._reloaded = answer.reloaded
            self._send("classifier", Reload(answer.number, answer.reloaded.for_new_jobs))

    def _send(self, role: str, reload: Reload) -> None:
        for child in self._running.values():
            if child.role == role:
                child.send(reload)

    def _stop(self, error: RetranslateError | None = None) -> None:
        self._error = self._error or error
        self._due_s.clear()
        if not self._is_stopping:
            self._is_stopping = True
            for child in self._running.values():
                child.process.terminate()
