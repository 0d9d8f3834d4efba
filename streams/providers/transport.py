"""One HTTP exchange under a deadline and a size cap, which always knows whether anything left this host."""

import asyncio
import ssl
import zlib
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any, cast

import aiohttp
import httpx
from aiohttp.connector import Connection
from httpx_aiohttp import AiohttpTransport
from msgspec import Struct

from streams.config.providers import ProviderSettings
from streams.core.calls import Failure, Stage, Timeout
from streams.errors import ConfigError

# Below the idle timeout of common servers (gunicorn's is 2 s). A POST on a connection that the server is just
# closing looks like a lost answer, and would be counted as possibly billed.
_KEEP_ALIVE_S = 1.5
# A probe or a token refresh must not wait behind calls that hang.
_SPARE_CONNECTIONS = 4
# The event loop's timers are rounded to milliseconds and must not fire before the deadline.
_TIMER_SLACK_S = 0.002
# Gateways add long cookies and policies, and aiohttp's own limits would discard the paid answer behind them.
_MAX_HEADER_BYTES = 64 * 1024
_MAX_HEADERS = 512


class Reply(Struct, frozen=True, gc=False):
    """A whole response, decompressed. An error's body is empty if it was over the cap."""

    status: int
    headers: httpx.Headers
    body: bytes


class _Progress(Struct, gc=False):
    sent: bool = False


_progress: ContextVar[_Progress] = ContextVar("progress")
_public_roots = cache(httpx.create_ssl_context)  # slow to load, and the same for every provider


class _Connector(aiohttp.TCPConnector):
    """Notes the moment from which a request may have been seen: httpx-aiohttp calls a reset a ConnectError too."""

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        connection = await super().connect(*args, **kwargs)
        _progress.get().sent = True
        return connection


class _Response(aiohttp.ClientResponse):
    """Has no reason phrase: nothing reads it, and httpx-aiohttp raises on one that is not UTF-8."""

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        await super().start(connection)
        self.reason = None
        return self


class Transport:
    """Follows no redirect, keeps no cookie and never sends a POST twice. It can be built without a running loop."""

    def __init__(self, settings: ProviderSettings) -> None:
        try:
            ca_file = settings.ca_file and Path(settings.ca_file).expanduser()
            self._tls = ssl.create_default_context(cafile=ca_file) if ca_file else _public_roots()
        except OSError as error:
            raise ConfigError(f"Cannot load the certificates in {settings.ca_file}: {error.strerror}.") from None
        self._pool_size = settings.concurrency + _SPARE_CONNECTIONS
        proxy = httpx.Proxy(settings.proxy) if settings.proxy else None
        # No AsyncClient: its cookies, redirects and auth flows are unwanted here and cost a third of a call's CPU.
        self._transport = AiohttpTransport(verify=self._tls, proxy=proxy, client=self._open_session)

    def _open_session(self) -> aiohttp.ClientSession:
        connector = _Connector(limit=self._pool_size, keepalive_timeout=_KEEP_ALIVE_S, ssl=self._tls)
        return aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            response_class=_Response,
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            max_headers=_MAX_HEADERS,
        )

    async def send(
        self,
        request: httpx.Request,
        *,
        max_bytes: int,
        timeout_s: float,
        stage: Stage = "translate",
        started_s: float | None = None,
    ) -> Reply | Failure:
        """A Reply of any status, or why there is none. The deadline counts from `started_s`, by default from now."""
        now_s = monotonic()
        started_s = now_s if started_s is None else started_s
        progress = _Progress()
        _progress.set(progress)
        result: Reply | Failure
        try:
            async with asyncio.timeout(started_s + timeout_s - now_s + _TIMER_SLACK_S) as timer:
                response = await self._transport.handle_async_request(request)
                result = await _read(response, max_bytes)
        except (httpx.HTTPError, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, zlib.error) as error:
            result = _broken(error, progress.sent)
        elapsed_s = monotonic() - started_s
        if elapsed_s >= timeout_s or timer.expired():
            return timed_out(stage if progress.sent else "connect", timeout_s, elapsed_s)
        return result

    async def aclose(self) -> None:
        await self._transport.aclose()


def deadline(started_s: float, timeout_s: float) -> asyncio.Timeout:
    """For a step that comes before the request, within the same call."""
    return asyncio.timeout(started_s + timeout_s - monotonic() + _TIMER_SLACK_S)


def timed_out(stage: Stage, deadline_s: float, elapsed_s: float) -> Failure:
    """Closing the connection asks the provider to stop; only a request that never left is known to have stopped."""
    sent = stage != "connect"
    facts = Timeout(
        stage=stage, deadline_s=float(deadline_s), elapsed_s=elapsed_s, stop_requested=True, stop_confirmed=not sent
    )
    message = f"No {'complete answer' if sent else 'connection'} within {deadline_s:g} s."
    return Failure("transient", "timeout", message, possibly_billed=sent, timeout=facts)


async def _read(response: httpx.Response, max_bytes: int) -> Reply | Failure:
    stream = cast(httpx.AsyncByteStream, response.stream)
    status, headers = response.status_code, response.headers
    headers.encoding = "latin-1"  # or httpx decodes every header to guess it
    chunks, size, whole = [], 0, False
    try:
        async for chunk in stream:
            size += len(chunk)
            if size > max_bytes:
                break
            chunks.append(chunk)
        else:
            whole = True
    finally:
        # At the end of a body the connection has gone back to the pool by itself.
        if not whole:
            await stream.aclose()
    body = b"".join(chunks)
    if 0 < size <= max_bytes and headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
        # httpx would inflate without a limit.
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        body = inflater.decompress(body, max_bytes + 1)
        size = len(body)
        if size <= max_bytes and not inflater.eof:
            raise zlib.error("the compressed answer ends early")
    if size <= max_bytes:
        return Reply(status, headers, body)
    if status >= 300:
        return Reply(status, headers, b"")
    return Failure("review", "reply_too_large", f"The answer is larger than {max_bytes:,} bytes.", billed=True)


def _broken(error: Exception, sent: bool) -> Failure:
    cause = error.__cause__ if isinstance(error, httpx.HTTPError) and error.__cause__ else error
    # The text of a ClientResponseError quotes the URL, which may be a proxy's with its password.
    detail = cause.message if isinstance(cause, aiohttp.ClientResponseError) else str(cause)
    message = f"{type(cause).__name__}: {detail}"
    if sent:
        return Failure("transient", "connection_lost", message, possibly_billed=True)
    if isinstance(cause, aiohttp.ClientConnectorCertificateError):
        return Failure("auth", "bad_certificate", message, advice="Check the provider's `url` and `ca_file`.")
    if isinstance(cause, aiohttp.ClientHttpProxyError) and cause.status == 407:
        return Failure("auth", "407", "The proxy wants other credentials.", advice="Check the provider's `proxy`.")
    return Failure("transient", "connect_failed", message)
