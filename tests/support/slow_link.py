"""A slow network link to the tests' broker: a relay on loopback, with one rate for all that passes either way."""

import contextlib
import socket
import threading
import time

from streams.local.process import LOOPBACK

_PACKET_BYTES = 4096


class SlowLink:
    """Use it in a `with` block, and give `bootstrap` to the clients that are to be slow. The broker has one node."""

    def __init__(self, broker_bootstrap, bytes_per_s):
        self.bytes_per_s = bytes_per_s
        self._broker_port = int(broker_bootstrap.rpartition(":")[2])
        self._listener = socket.create_server((LOOPBACK, 0))
        self._port = self._listener.getsockname()[1]
        self.bootstrap = f"{LOOPBACK}:{self._port}"
        self._sockets = [self._listener]
        self._lock = threading.Lock()
        self._busy_until = 0.0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        _shut_down(*self._sockets)
        for each in self._sockets:
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                broker = socket.create_connection((LOOPBACK, self._broker_port))
                for source, target in ((client, broker), (broker, client)):
                    self._sockets.append(source)
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._forward, args=(source, target), daemon=True).start()

    def _forward(self, source, target):
        """Clients connect to the address that the broker's answers give, so the relay's is put in its place."""
        theirs, ours = (LOOPBACK.encode() + port.to_bytes(4) for port in (self._broker_port, self._port))
        with contextlib.suppress(OSError), source.makefile("rb") as stream:
            while length := stream.read(4):  # which starts each of Kafka's requests and answers
                body = self._passing(source, target, stream.read(int.from_bytes(length)).replace(theirs, ours))
                message = len(body).to_bytes(4) + body
                for start in range(0, len(message), _PACKET_BYTES):
                    packet = message[start : start + _PACKET_BYTES]
                    self._wait_for_turn(len(packet))
                    target.sendall(packet)
        _shut_down(source, target)

    def _passing(self, source, target, body):
        """For a link that changes what passes."""
        return body

    def _wait_for_turn(self, size):
        with self._lock:
            now = time.monotonic()
            self._busy_until = max(now, self._busy_until) + size / self.bytes_per_s
            wait_s = self._busy_until - now
        time.sleep(wait_s)


def _shut_down(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
