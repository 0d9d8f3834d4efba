"""The roles of one process, each on a thread, until a signal or a failure stops them all."""

import gc
import sys
import threading
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Protocol, TypeAlias

from confluent_kafka.admin import AdminClient

from streams import logs
from streams.config.reload import Reloaded, log_refusal, reloaded
from streams.config.settings import Settings
from streams.core.events import Event
from streams.errors import Crashed, RetranslateError
from streams.kafka import clients, topology
from streams.kafka.topology import Topology
from streams.logs import log
from streams.monitoring.health import Health
from streams.monitoring.job_logs import JobLogs
from streams.monitoring.tally import Sample, Tally
from streams.version import __version__

Role: TypeAlias = Callable[[threading.Event], None]  # runs until the event is set
Observer: TypeAlias = Callable[[list[Event]], None]

_WATCH_S = 0.2  # between two looks for SIGHUP


class Engine(Protocol):
    """What runs the classifier."""

    @property
    def observers(self) -> list[Observer]: ...
    @property
    def ticked_s(self) -> float: ...
    @property
    def ready(self) -> bool: ...
    def run(self, stop: threading.Event) -> None: ...
    def reconfigure(self, settings: Settings) -> None: ...


def _run(name: str, role: Role, stop: threading.Event) -> None:
    try:
        role(stop)
    except RetranslateError:
        raise
    except Exception as error:
        log.error("crashed", role=name, exc_info=error)
        raise Crashed(
            f"The {name} stopped on an unexpected error ({logs.summary(error)}); the log says where."
        ) from None


class Roles:
    """Makes the roles and connects them to monitoring. Each imports its own code, so that start-up stays short."""

    def __init__(self, settings: Settings, names: Collection[str], reloaded: Reloaded | None = None) -> None:
        """`reloaded` is for a process that replaces one which had reloaded `settings`."""
        self._reloaded = reloaded or Reloaded(settings, settings, [])
        self.health = Health(names)
        self.sources: list[Callable[[], Iterable[Sample]]] = [self.health.samples]
        self._settings, self._names = settings, names
        self._roles: dict[str, Role] = {}
        self._reconfigure: list[Callable[[Reloaded], None]] = []  # first those that may refuse
        self._is_pipeline = bool({"classifier", "worker"} & set(names))
        if self._is_pipeline:
            settings.policy()  # a mistake in the configuration is told before Kafka is asked
        self._tally: Tally | None = None
        if settings.metrics.address():
            self._tally = Tally(settings.metrics, self._reloaded.for_unfinished_jobs.provider_facts())
            self.sources.append(self._tally.samples)

    def make(self, engine: str) -> None:
        if self._is_pipeline:
            admin = clients.admin(self._settings)
            topics = topology.inspect(self._settings, admin)
            if "classifier" in self._names:
                self._roles["classifier"] = self._classifier(topics, engine)
            if "worker" in self._names:
                self._roles["worker"] = self._worker(topics, admin)
        if "ledger" in self._names:
            self._roles["ledger"] = self._ledger()
        if "sink" in self._names:
            self._roles["sink"] = self._sink()

    def run(self, stop: threading.Event, between_waits: Callable[[], None]) -> None:
        """Until `stop` is set, or one role ends."""
        _tune_interpreter()
        log.info("started", roles=list(self._names), version=__version__)
        with ThreadPoolExecutor(len(self._roles), "role") as threads:
            running = [threads.submit(_run, name, role, stop) for name, role in self._roles.items()]
            while not wait(running, _WATCH_S, FIRST_COMPLETED).done:
                between_waits()
            stop.set()
        for role in running:
            role.result()

    def reload(self, read_settings: Callable[[], Settings]) -> Reloaded | None:
        """All of the change, or none of it and None."""
        try:
            new = reloaded(self._settings, self._reloaded, read_settings())
            if self._tally:
                self._tally.add_providers(new.for_new_jobs.provider_facts())
            for reconfigure in self._reconfigure:
                reconfigure(new)
        except Exception as error:
            log_refusal(error)
            return None
        self._reloaded = new
        log.info("configuration reloaded")
        if new.left:
            log.warning("some changes need a restart", changes=new.left)
        return new

    def _observers(self) -> list[Observer]:
        return [JobLogs(self._settings.log.level).observe, *([self._tally.observe] if self._tally else [])]

    def _classifier(self, topics: Topology, engine: str) -> Role:
        agent: Engine
        if engine == "faust":
            from streams.classifier.faust_agent import FaustClassifier

            agent = FaustClassifier(self._reloaded.for_new_jobs, topics)
        else:
            from streams.classifier.agent import Classifier

            agent = Classifier(self._reloaded.for_new_jobs, topics)
        agent.observers.extend(self._observers())
        self._reconfigure.append(lambda new: agent.reconfigure(new.for_new_jobs))
        self.health.watch("classifier", lambda: agent.ready, lambda: agent.ticked_s)
        return agent.run

    def _worker(self, topics: Topology, admin: AdminClient) -> Role:
        import uvloop

        from streams.monitoring.gauges import worker_gauges
        from streams.worker.loop import Worker

        worker = Worker(self._reloaded.for_unfinished_jobs, topics, admin)
        worker.observers.extend(self._observers())
        self._reconfigure.insert(0, lambda new: worker.reconfigure(new.for_unfinished_jobs))
        self.sources.append(lambda: worker_gauges(worker.status, topics.partitions, self._settings.worker.max_backlog))
        self.health.watch("worker", lambda: worker.ready, lambda: worker.ticked_s)
        return lambda stop: uvloop.run(worker.run(stop))

    def _ledger(self) -> Role:
        from streams.ledger.role import run
        from streams.monitoring.ledger_gauges import LedgerGauges

        gauges = LedgerGauges(self._settings)
        self.sources.append(gauges.samples)
        self.health.watch("ledger", gauges.is_current)
        return lambda stop: run(self._settings, stop)

    def _sink(self) -> Role:
        from streams.monitoring.sink import SinkMetrics
        from streams.sink.role import SinkRole

        role = SinkRole(self._settings)
        self.sources.append(SinkMetrics(role).samples)
        self.health.watch("sink", role.is_ready)
        return role.run


def _tune_interpreter() -> None:
    # A thread that comes back from Kafka waits this long for the interpreter, several times in each transaction.
    sys.setswitchinterval(0.001)
    # Jobs make many short-lived containers and almost no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
