"""A TCP relay on loopback whose connections can be cut."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self, cast

import uvloop

from streams.local.process import LOOPBACK


class _End(asyncio.Protocol):
    """One of the two sockets of a relayed connection."""

    def __init__(self, peer: "_End | None" = None) -> None:
        self.peer = peer

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.peer and not self.peer.transport.is_closing():
            self.peer.transport.write(data)

    def connection_lost(self, error: Exception | None) -> None:
        if self.peer:
            self.peer.transport.close()


class _Caller(_End):
    def __init__(self, route: "Route") -> None:
        super().__init__()
        self._route = route
        self._early: list[bytes] = []  # what came before the other socket was connected

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        if self._route.is_cut:
            self.transport.abort()
        else:
            self._route.callers.add(self)
            self._connecting = asyncio.create_task(self._connect())

    def data_received(self, data: bytes) -> None:
        if self.peer is None:
            self._early.append(data)
        super().data_received(data)

    def connection_lost(self, error: Exception | None) -> None:
        self._route.callers.discard(self)
        super().connection_lost(error)

    async def _connect(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            transport, self.peer = await loop.create_connection(lambda: _End(self), LOOPBACK, self._route.target)
        except OSError:
            self.transport.abort()
            return
        if self.transport.is_closing():
            transport.close()
        else:
            super().data_received(b"".join(self._early))


class Route:
    """From `port` to `target`. Both protocols that pass here wait for answers, which bounds what it buffers."""

    def __init__(self, loop: asyncio.AbstractEventLoop, target: int) -> None:
        self.target, self.is_cut = target, False
        self.callers: set[_Caller] = set()
        self._loop = loop
        listening = loop.create_server(lambda: _Caller(self), LOOPBACK, 0, backlog=1024)
        self._server = asyncio.run_coroutine_threadsafe(listening, loop).result()
        self.port: int = self._server.sockets[0].getsockname()[1]

    @contextmanager
    def cut(self) -> Iterator[None]:
        """Drop every connection, with whatever is on its way, and each new one until the block ends."""
        self.is_cut = True
        self._loop.call_soon_threadsafe(self._drop)
        try:
            yield
        finally:
            self.is_cut = False

    async def close(self) -> None:
        self._server.close()
        self._drop()
        await asyncio.sleep(0.01)  # for the other sockets to follow

    def _drop(self) -> None:
        for caller in list(self.callers):
            caller.transport.abort()


class Relay:
    """Use it in a `with` block. It serves from a thread of its own."""

    def __init__(self) -> None:
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="relay", daemon=True)
        self._routes: list[Route] = []

    def to(self, port: int) -> Route:
        self._routes.append(Route(self._loop, port))
        return self._routes[-1]

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        for route in self._routes:
            asyncio.run_coroutine_threadsafe(route.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
