"""Apache Kafka on this machine without Docker: one KRaft node or several, on loopback."""

import base64
import fcntl
import os
import re
import socket
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import msgspec

from streams.errors import ConfigError, RetranslateError
from streams.local.jars import kafka_jars
from streams.local.java import find_java
from streams.local.process import LOOPBACK, Child, free_ports

Properties = Mapping[str, object]

# For a small machine and short runs. None of these weakens what Kafka guarantees.
TUNING: Properties = {
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 2,
    "transaction.state.log.num.partitions": 2,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 6000,
    "num.network.threads": 2,
    "num.io.threads": 4,
    "background.threads": 4,
    "log.cleaner.dedupe.buffer.size": 16 * 1024 * 1024,
}

_JAVA_OPTIONS = [
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",  # the optimising compiler would take a core for most of a short run
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",  # a killed JVM would leave its statistics file behind
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
]
# Read from the log, not asked of the port, so that it holds whatever security the listeners have.
_READY = "Kafka Server started"
_START_TIMEOUT_S = 90


class _Identity(msgspec.Struct):
    version: int
    cluster_id: str
    nodes: int


@dataclass
class Node:
    id: int
    port: int
    controller_port: int
    folder: Path
    process: Child | None = None

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.running

    @property
    def log(self) -> Path:
        return self.folder / "kafka.log"


class Broker:
    """A cluster whose data lives in `folder` and survives `stop`, `kill` and this object.

    Nodes are numbered from 1 and listen on `port`, `port + 1` and so on, or on free ports. `properties` override the
    server's; a function gives each node its own, as listeners need. Methods act on the nodes named, or on all.
    """

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        nodes: int = 1,
        properties: Properties | Callable[[Node], Properties] | None = None,
        java_options: Sequence[str] = (),
    ) -> None:
        self.folder = folder.absolute()
        spare = free_ports(2 * nodes)
        self.nodes = [
            Node(n + 1, port + n if port else spare[nodes + n], spare[n], self.folder / f"node-{n + 1}")
            for n in range(nodes)
        ]
        self._properties = properties or {}
        self._java_options = [*_JAVA_OPTIONS, *java_options]
        self._lock: IO[str] | None = None

    @property
    def bootstrap(self) -> str:
        return ",".join(f"{LOOPBACK}:{node.port}" for node in self.nodes)

    def start(self, *ids: int) -> None:
        """Start those that are not running and block until they serve. They need a majority of the cluster."""
        nodes = [node for node in self._select(ids) if not node.running]
        if not nodes:
            return
        for node in nodes:
            _require_free(node.port)
        cluster_id = self._claim_folder()
        java = [str(find_java()), *self._java_options, "-cp", os.pathsep.join(map(str, kafka_jars()))]
        try:
            for node in nodes:
                self._prepare(node, java, cluster_id)
            for node in nodes:
                _launch(node, [*java, "kafka.Kafka", "server.properties"])
            for node in nodes:
                _await_ready(node)
        except BaseException:
            self.kill(*(node.id for node in nodes))
            raise

    def stop(self, *ids: int) -> None:
        """Shut down cleanly."""
        for node in self._select(ids):
            if node.process:
                # The last nodes of a cluster wait for a quorum that has gone, so their wait is cut short.
                quorate = 2 * sum(each.running for each in self.nodes) > len(self.nodes)
                node.process.terminate(20 if quorate else 1)
                node.process.close()

    def kill(self, *ids: int) -> None:
        for node in self._select(ids):
            if node.process:
                node.process.close()

    def restart(self, *ids: int) -> None:
        self.stop(*ids)
        self.start(*ids)

    def close(self) -> None:
        """Kill whatever still runs and give up the folder. Kafka recovers from that at its next start."""
        self.kill()
        if self._lock:
            self._lock.close()
            self._lock = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _select(self, ids: Sequence[int]) -> list[Node]:
        by_id = {node.id: node for node in self.nodes}
        return [by_id[each] for each in ids or by_id]

    def _claim_folder(self) -> str:
        """Lock the folder against a second broker, and return the id of the cluster that lives there."""
        path = self.folder / "cluster.json"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock = self._lock or (self.folder / ".lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not path.exists():
                cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
                path.write_bytes(msgspec.json.encode(_Identity(1, cluster_id, len(self.nodes))))
            identity = msgspec.json.decode(path.read_bytes(), type=_Identity)
        except BlockingIOError:
            raise ConfigError(f"Another broker is using {self.folder}: stop it, or choose another folder.") from None
        except (OSError, msgspec.DecodeError) as error:
            raise ConfigError(f"Cannot keep the broker's data in {self.folder}: {error}.") from None
        if identity.version != 1:
            raise ConfigError(f"{self.folder} was written by a newer retranslate: upgrade, or choose another folder.")
        if identity.nodes != len(self.nodes):
            raise ConfigError(
                f"{self.folder} holds a cluster of {identity.nodes}, not {len(self.nodes)}: choose another folder."
            )
        return identity.cluster_id

    def _prepare(self, node: Node, java: list[str], cluster_id: str) -> None:
        extra = self._properties(node) if callable(self._properties) else self._properties
        properties = {**TUNING, **_topology(node, self.nodes), **extra}
        node.folder.mkdir(exist_ok=True, mode=0o700)  # extra properties may hold passwords
        lines = "".join(f"{name}={_escape(value)}\n" for name, value in properties.items())
        (node.folder / "server.properties").write_text(lines)
        if not (node.folder / "data" / "meta.properties").exists():
            arguments = ["format", f"--cluster-id={cluster_id}", "--config=server.properties"]
            if _launch(node, [*java, "kafka.tools.StorageTool", *arguments]).wait(_START_TIMEOUT_S):
                raise _failure(node, "could not format its storage")


def _topology(node: Node, cluster: Sequence[Node]) -> Properties:
    replicas = min(3, len(cluster))
    in_sync = max(1, replicas - 1)
    return {
        "node.id": node.id,
        "process.roles": "broker,controller",
        "log.dirs": "data",
        "listeners": f"PLAINTEXT://{LOOPBACK}:{node.port},CONTROLLER://{LOOPBACK}:{node.controller_port}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": ",".join(f"{each.id}@{LOOPBACK}:{each.controller_port}" for each in cluster),
        "default.replication.factor": replicas,
        "offsets.topic.replication.factor": replicas,
        "transaction.state.log.replication.factor": replicas,
        "min.insync.replicas": in_sync,
        "transaction.state.log.min.isr": in_sync,
    }


def _escape(value: object) -> str:
    """A value as Java reads it from a properties file: ASCII, with backslash escapes of UTF-16 units."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"[^ -~]|\\", lambda m: "\\u" + m[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u"), text)


def _require_free(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise ConfigError(f"Kafka cannot listen on {LOOPBACK}:{port} ({cause}): choose another port.") from None


def _launch(node: Node, command: list[str]) -> Child:
    if node.process:
        node.process.close()
    node.process = Child(command, node.log, cwd=node.folder)
    return node.process


def _await_ready(node: Node) -> None:
    assert node.process is not None
    deadline = time.monotonic() + _START_TIMEOUT_S
    while _READY not in node.process.output():
        if not node.running:
            raise _failure(node, "stopped while starting")
        if time.monotonic() > deadline:
            raise _failure(node, f"was not ready after {_START_TIMEOUT_S} s")
        time.sleep(0.05)


def _failure(node: Node, what: str) -> RetranslateError:
    output = node.process.output() if node.process else ""
    causes = re.findall(r"(?:Exception|Error): (.+)", output) or output.strip().splitlines() or ["no output"]
    return RetranslateError(f"Kafka node {node.id} {what} ({causes[-1].rstrip('.')}): see {node.log}.")
