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


def serve(settings: Settings, names: Collection[str]) -> None:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    if {"classifier", "worker"} & set(names):
        settings.policy()  # a mistake in the configuration is told before Kafka is asked
    admin = clients.admin(settings)
    topics = topology.inspect(settings, admin)
    roles = [_ROLES[name](settings, topics, admin) for name in names]
    _tune_interpreter()
    log.info("started", roles=list(names), version=__version__)
    with ThreadPoolExecutor(len(roles), "role") as threads:
        running = [threads.submit(role, stop) for role in roles]
        wait(running, return_when=FIRST_COMPLETED)
        stop.set()
    for role in running:
        role.result()
    log.info("stopped")


def _classifier(settings: Settings, topics: Topology, _: AdminClient) -> Role:
    from streams.classifier.agent import Classifier

    return Classifier(settings, topics).run


def _worker(settings: Settings, topics: Topology, admin: AdminClient) -> Role:
    import uvloop

    from streams.worker.worker import Worker

    worker = Worker(settings, topics, admin)
    return lambda stop: uvloop.run(worker.run(stop))


_ROLES: dict[str, Callable[[Settings, Topology, AdminClient], Role]] = {"classifier": _classifier, "worker": _worker}


def _tune_interpreter() -> None:
    # A thread that comes back from Kafka waits this long for the interpreter, several times in each transaction.
    sys.setswitchinterval(0.001)
    # Jobs make many short-lived containers and almost no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
