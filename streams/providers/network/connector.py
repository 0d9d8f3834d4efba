"""New connections: the name look-up, the proxy and TLS."""

import asyncio
import socket
import ssl
from base64 import b64encode
from collections import deque
from time import monotonic

import httpx
from aiohappyeyeballs import AddrInfoType, start_connection

from streams.providers.network.connection import Connection

_ADDRESSES_KEPT_S = 10.0
_NEXT_ADDRESS_AFTER_S = 0.25  # RFC 8305


class TunnelRefused(httpx.ProxyError):
    def __init__(self, status: int) -> None:
        super().__init__(f"The proxy answered {status}.")
        self.status = status


class Connector:
    def __init__(self, tls: ssl.SSLContext, proxy: httpx.Proxy | None) -> None:
        self._tls, self._proxy = tls, proxy
        self._proxy_header = b""
        if proxy and proxy.raw_auth:
            self._proxy_header = b"Proxy-Authorization: Basic %s\r\n" % b64encode(b":".join(proxy.raw_auth))
        self._look_ups: dict[tuple[str, int], tuple[float, asyncio.Task[deque[AddrInfoType]]]] = {}

    def first_lines(self, method: str, url: httpx.URL) -> bytes:
        """How a request begins on a connection from here. A proxy is given plain HTTP with the whole address."""
        if self._proxy and url.scheme == "http":
            return b"%s http://%s%s HTTP/1.1\r\n%s" % (method.encode(), url.netloc, url.raw_path, self._proxy_header)
        return b"%s %s HTTP/1.1\r\n" % (method.encode(), url.raw_path)

    async def connect(self, url: httpx.URL) -> Connection:
        """Raises ConnectError, whose cause says more, or TunnelRefused."""
        nearest = self._proxy.url if self._proxy else url
        try:
            connection = await self._open(nearest)
            if self._proxy and url.scheme == "https":
                connection = await self._tunnel(connection, url)
        except (OSError, UnicodeError, httpx.ReadError, httpx.RemoteProtocolError) as error:
            way = " through the proxy" if self._proxy else ""
            cause = str(error) or type(error).__name__
            raise httpx.ConnectError(f"Cannot connect to {url.netloc.decode()}{way}: {cause}") from error
        if not connection.is_open:
            raise httpx.ConnectError(f"{url.netloc.decode()} closed the connection at once.")
        return connection

    async def _open(self, url: httpx.URL) -> Connection:
        addresses = await self._addresses(url.raw_host.decode(), _port(url))
        opened = await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER_S)
        tls, name = (self._tls, _certified_name(url)) if url.scheme == "https" else (None, None)
        # From here the loop closes the socket. Closed sooner, its number could go to a new one while still in use.
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(Connection, sock=opened, ssl=tls, server_hostname=name))[1]

    async def _tunnel(self, to_proxy: Connection, url: httpx.URL) -> Connection:
        target = url.netloc if url.port else b"%s:%d" % (url.netloc, _port(url))
        message = b"CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n" % (target, target, self._proxy_header)
        try:
            if not to_proxy.is_open:
                raise httpx.ReadError("it closed the connection at once")
            if not (answer := await to_proxy.exchange(message, None)).is_success:
                raise TunnelRefused(answer.status_code)
            connection = Connection()
            secured = await asyncio.get_running_loop().start_tls(
                to_proxy.transport, connection, self._tls, server_hostname=_certified_name(url)
            )
            if secured is None:
                raise httpx.ReadError("it closed the tunnel")
        except BaseException:
            to_proxy.close()
            raise
        connection.connection_made(secured)
        return connection

    async def _addresses(self, host: str, port: int) -> list[AddrInfoType]:
        """A burst of connections shares one look-up, and is spread over the addresses that it finds."""
        until_s, look_up = self._look_ups.get((host, port), (0.0, None))
        if look_up is None or (look_up.done() and (monotonic() > until_s or _has_failed(look_up))):
            look_up = asyncio.create_task(_look_up(host, port))
            look_up.add_done_callback(_has_failed)  # or asyncio logs an error that nobody waited for
            self._look_ups[host, port] = monotonic() + _ADDRESSES_KEPT_S, look_up
        addresses = await asyncio.shield(look_up)
        in_order = list(addresses)
        addresses.rotate(-1)
        return in_order


async def _look_up(host: str, port: int) -> deque[AddrInfoType]:
    return deque(await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM))


def _has_failed(look_up: asyncio.Task[deque[AddrInfoType]]) -> bool:
    return look_up.cancelled() or look_up.exception() is not None


def _port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _certified_name(url: httpx.URL) -> str:
    return url.raw_host.decode().rstrip(".")
