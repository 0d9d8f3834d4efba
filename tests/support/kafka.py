"""Where the tests' Kafka comes from: a container where a Docker engine answers, else the local broker."""

import os
from pathlib import Path

from streams.local.broker import TUNING, Broker
from streams.local.jars import KAFKA_VERSION
from streams.local.process import LOOPBACK, free_ports
from tests.support.waiting import wait_for

IMAGE = f"apache/kafka:{KAFKA_VERSION}"

# So that a test can watch retention and compaction happen.
_PROPERTIES = {"log.retention.check.interval.ms": 1000, "log.cleaner.backoff.ms": 1000}


def open_kafka(folder):
    """A description, and a broker to enter. Both kinds have `bootstrap`, `start`, `stop`, `kill` and `restart`."""
    choice = os.environ.get("TEST_KAFKA") or ("docker" if _docker_answers() else "local")
    if choice == "docker":
        return f"testcontainers ({IMAGE})", ContainerBroker()
    if choice == "local":
        return f"the local broker (Apache Kafka {KAFKA_VERSION})", Broker(folder, properties=_PROPERTIES)
    raise ValueError(f"TEST_KAFKA is {choice!r}; it can be 'docker' or 'local'")


def _docker_answers():
    if not (os.environ.get("DOCKER_HOST") or Path("/var/run/docker.sock").exists()):
        return False
    import docker

    try:
        return docker.from_env(timeout=3).ping()
    except (docker.errors.DockerException, OSError):
        return False


class ContainerBroker:
    """Apache's own image. The KafkaContainer class fits only Confluent's, and takes a new port at each restart."""

    def __init__(self):
        from testcontainers.core.container import DockerContainer

        [port] = free_ports(1)
        self.bootstrap = f"{LOOPBACK}:{port}"
        properties = {
            **TUNING,
            **_PROPERTIES,
            "node.id": 1,
            "process.roles": "broker,controller",
            "listeners": "HOST://:9092,CONTROLLER://localhost:9093,INSIDE://localhost:9094",
            "advertised.listeners": f"HOST://{self.bootstrap},INSIDE://localhost:9094",
            "listener.security.protocol.map": "HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT",
            "inter.broker.listener.name": "INSIDE",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": "1@localhost:9093",
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
        }
        self._container = DockerContainer(IMAGE).with_bind_ports(9092, (LOOPBACK, port))
        for name, value in properties.items():
            self._container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
        self._starts = 0

    def __enter__(self):
        self._container.start()
        self._await_start()
        return self

    def __exit__(self, *exception):
        self._container.stop()

    def start(self):
        container = self._container.get_wrapped_container()
        container.reload()
        if container.status != "running":
            container.start()
            self._await_start()

    def stop(self):
        self._container.get_wrapped_container().stop(timeout=20)

    def kill(self):
        self._container.get_wrapped_container().kill()
        self._container.get_wrapped_container().wait()

    def restart(self):
        self.stop()
        self.start()

    def _await_start(self):
        self._starts += 1
        container = self._container.get_wrapped_container()
        wait_for(lambda: container.logs().count(b"Kafka Server started") >= self._starts, timeout_s=90)
