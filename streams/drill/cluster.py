"""Kafka with a second listener on each node, which the pipeline reaches only through a relay."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from streams.drill.relay import Relay, Route
from streams.local.broker import Broker, Node, Properties
from streams.local.process import LOOPBACK, free_ports


@dataclass
class Cluster:
    broker: Broker  # its own listeners serve replication and the drill, and are never cut
    routes: dict[int, Route]  # by node

    @property
    def relayed_bootstrap(self) -> str:
        return ",".join(f"{LOOPBACK}:{route.port}" for route in self.routes.values())


@contextmanager
def running_cluster(folder: Path, nodes: int) -> Iterator[Cluster]:
    def listeners(node: Node) -> Properties:
        route, direct = routes[node.id], f"PLAINTEXT://{LOOPBACK}:{node.port}"
        return {
            "listeners": f"{direct},RELAYED://{LOOPBACK}:{route.target},CONTROLLER://{LOOPBACK}:{node.controller_port}",
            "advertised.listeners": f"{direct},RELAYED://{LOOPBACK}:{route.port}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,RELAYED:PLAINTEXT,CONTROLLER:PLAINTEXT",
        }

    with Relay() as relay:
        routes = {number: relay.to(port) for number, port in enumerate(free_ports(nodes), 1)}
        with Broker(folder, nodes=nodes, properties=listeners, java_options=["-Xmx384m"]) as broker:
            yield Cluster(broker, routes)
