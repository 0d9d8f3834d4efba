"""Running roles in one process, until a signal or a failure stops them all."""

import gc
import signal
import sys
import threading
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeAlias

from confluent_kafka.admin import AdminClient

from streams.config.settings import Settings
from streams.kafka import clients, topology
from streams.kafka.topology import Topology
from streams.monitoring.logs import log
from streams.version import __version__

Role: TypeAlias = Callable[[threading.Event], None]  # runs until the event is set


def serve(settings: Settings, names: Collection[str], engine: str = "native") -> None:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    if {"classifier", "worker"} & set(names):
        settings.policy()  # a mistake in the configuration is told before Kafka is asked
    admin = clients.admin(settings)
    roles = []
    if {"classifier", "worker"} & set(names):
        topics = topology.inspect(settings, admin)
        if "classifier" in names:
            roles.append(_classifier(settings, topics, engine))
        if "worker" in names:
            roles.append(_worker(settings, topics, admin))
    if "ledger" in names:
        from streams.ledger.role import run

        roles.append(lambda stop: run(settings, stop))
    _tune_interpreter()
    log.info("started", roles=list(names), version=__version__)
    with ThreadPoolExecutor(len(roles), "role") as threads:
        running = [threads.submit(role, stop) for role in roles]
        wait(running, return_when=FIRST_COMPLETED)
        stop.set()
    for role in running:
        role.result()
    log.info("stopped")


def _classifier(settings: Settings, topics: Topology, engine: str) -> Role:
    if engine == "faust":
        from streams.classifier.faust_agent import FaustClassifier

        return FaustClassifier(settings, topics).run
    from streams.classifier.agent import Classifier

    return Classifier(settings, topics).run


def _worker(settings: Settings, topics: Topology, admin: AdminClient) -> Role:
    import uvloop

    from streams.worker.worker import Worker

    worker = Worker(settings, topics, admin)
    return lambda stop: uvloop.run(worker.run(stop))


def _tune_interpreter() -> None:
    # A thread that comes back from Kafka waits this long for the interpreter, several times in each transaction.
    sys.setswitchinterval(0.001)
    # Jobs make many short-lived containers and almost no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
