"""The benchmark's broker, which can also be reached over slow links."""

import sys
from contextlib import closing, contextmanager
from pathlib import Path

from streams.local.broker import Broker
from streams.local.process import LOOPBACK, Child, free_ports

DISTANCES_MS = (20, 100)  # there and back, as ping gives it


class Kafka(Broker):
    """Each distance has a listener that advertises the port of its link, so no connection of a client goes round it."""

    def __init__(self, folder):
        super().__init__(folder, properties=self._listeners)
        [node] = self.nodes
        ports = iter(set(free_ports(2 * len(DISTANCES_MS) + 2)) - {node.port, node.controller_port})
        self._links = {away_ms: (next(ports), next(ports)) for away_ms in DISTANCES_MS}  # the link's, the listener's

    @contextmanager
    def away(self, away_ms):
        """Gives the address at which the broker is this far away."""
        link, listener = self._links[away_ms]
        arguments = [Path(__file__).with_name("distance.py"), link, listener, away_ms / 2000]
        with closing(Child([sys.executable, *map(str, arguments)], self.folder / "distance.log")):
            yield f"{LOOPBACK}:{link}"

    def log_bytes(self, topic):
        """The size of its log files, over all partitions."""
        return sum(path.stat().st_size for path in self.nodes[0].folder.glob(f"data/{topic}-[0-9]*/*.log"))

    def _listeners(self, node):
        ports = {"PLAINTEXT": (node.port,) * 2, "CONTROLLER": (node.controller_port,) * 2}
        ports |= {f"AWAY{away_ms}": pair for away_ms, pair in self._links.items()}
        return {
            "advertised.listeners": ",".join(f"{name}://{LOOPBACK}:{pair[0]}" for name, pair in ports.items()),
            "listeners": ",".join(f"{name}://{LOOPBACK}:{pair[1]}" for name, pair in ports.items()),
            "listener.security.protocol.map": ",".join(f"{name}:PLAINTEXT" for name in ports),
        }
