"""The httpx transport: it keeps connections open between requests, and sends each request at most once."""

import asyncio
from collections import defaultdict, deque
from itertools import chain
from time import monotonic

import httpx
from msgspec import Struct

from streams.providers.network.connection import Connection
from streams.providers.network.connector import Connector

# Below the idle timeout of common servers (gunicorn's is 2 s). A POST on a connection that the server is just
# closing looks like a lost answer, and would be counted as possibly billed.
_KEEP_ALIVE_S = 1.5


class Exchange(Struct, gc=False):
    """A request's extension `exchange`. The pool sets `sent` at the moment from which the server may have seen it."""

    max_bytes: int
    sent: bool = False


class Pool(httpx.AsyncBaseTransport):
    """A response comes with its body, as it was sent. One over `max_bytes` is cut short, somewhere past that size."""

    def __init__(self, connector: Connector, size: int) -> None:
        self._connector = connector
        self._turns = asyncio.Semaphore(size)
        self._idle = defaultdict[tuple[str, bytes], deque[Connection]](deque)  # by origin, the oldest first
        self._busy = set[Connection]()
        self._next_sweep: asyncio.TimerHandle | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        exchange: Exchange = request.extensions["exchange"]
        url = request.url
        message = b"".join((self._connector.first_lines(request.method, url), _headers(request), request.content))
        idle = self._idle[url.scheme, url.netloc]
        await self._turns.acquire()
        try:
            connection = _newest(idle) or await self._connector.connect(url)
            self._busy.add(connection)
            exchange.sent = True
            try:
                response = await connection.exchange(message, exchange.max_bytes)
            except BaseException:
                connection.close()
                raise
            finally:
                self._busy.discard(connection)
            if connection.is_open:
                idle.append(connection)
                self._next_sweep = self._next_sweep or self._sweep_later()
            return response
        finally:
            self._turns.release()

    async def aclose(self) -> None:
        if self._next_sweep:
            self._next_sweep.cancel()
            self._next_sweep = None
        for connection in chain(self._busy, *self._idle.values()):
            connection.close()
        self._idle.clear()

    def _sweep_later(self) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(_KEEP_ALIVE_S, self._sweep)

    def _sweep(self) -> None:
        for idle in self._idle.values():
            while idle and not _is_usable(idle[0]):
                idle.popleft().close()
        self._next_sweep = self._sweep_later() if any(self._idle.values()) else None


def _headers(request: httpx.Request) -> bytes:
    pairs = request.headers.raw
    lines = b"\r\n".join(map(b": ".join, pairs)) + b"\r\n\r\n"
    if not lines.count(b"\n") == lines.count(b"\r") == len(pairs) + 1:
        raise httpx.LocalProtocolError("A header holds a line break.")
    return lines


def _newest(idle: deque[Connection]) -> Connection | None:
    while idle:
        if _is_usable(connection := idle.pop()):
            return connection
        connection.close()
    return None


def _is_usable(connection: Connection) -> bool:
    return connection.is_open and monotonic() - connection.answered_s < _KEEP_ALIVE_S
