"""One HTTP exchange under a deadline and a size cap, which always knows whether anything left this host."""

import asyncio
import ssl
import zlib
from functools import cache
from pathlib import Path
from time import monotonic
from typing import cast

import httpx
from msgspec import Struct

from streams.config.providers import ProviderSettings
from streams.core.calls import Failure, Stage, Timeout
from streams.errors import ConfigError
from streams.providers.network.connector import Connector, TunnelRefused
from streams.providers.network.pool import Exchange, Pool

# A probe or a token refresh must not wait behind calls that hang.
_SPARE_CONNECTIONS = 4
# The event loop's timers are rounded to milliseconds and must not fire before the deadline.
_TIMER_SLACK_S = 0.002


class Reply(Struct, frozen=True, gc=False):
    """A response, decompressed. An error's body is empty if it was over the cap."""

    status: int
    headers: httpx.Headers
    body: bytes
    may_be_cut: bool = False  # nothing marked its end. JSON shows by itself whether it is whole, but a file does not


_public_roots = cache(httpx.create_ssl_context)  # slow to load, and the same for every provider


class Transport:
    """Follows no redirect, keeps no cookie and never sends a POST twice. It can be built without a running loop."""

    def __init__(self, settings: ProviderSettings) -> None:
        try:
            ca_file = settings.ca_file and Path(settings.ca_file).expanduser()
            tls = ssl.create_default_context(cafile=ca_file) if ca_file else _public_roots()
        except OSError as error:
            raise ConfigError(f"Cannot load the certificates in {settings.ca_file}: {error.strerror}.") from None
        connector = Connector(tls, httpx.Proxy(settings.proxy) if settings.proxy else None)
        # No AsyncClient: its cookies, redirects and auth flows are unwanted here, and would double a call's CPU.
        self._pool = Pool(connector, settings.concurrency + _SPARE_CONNECTIONS)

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
        request.extensions["exchange"] = exchange = Exchange(max_bytes)
        result: Reply | Failure
        try:
            async with asyncio.timeout(started_s + timeout_s - now_s + _TIMER_SLACK_S) as timer:
                result = _reply(await self._pool.handle_async_request(request), max_bytes)
        except (httpx.TransportError, TimeoutError, zlib.error) as error:
            result = _broken(error, exchange.sent)
        elapsed_s = monotonic() - started_s
        if elapsed_s >= timeout_s or timer.expired():
            return timed_out(stage if exchange.sent else "connect", timeout_s, elapsed_s)
        return result

    async def aclose(self) -> None:
        await self._pool.aclose()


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


def _reply(response: httpx.Response, max_bytes: int) -> Reply | Failure:
    status, headers = response.status_code, response.headers
    headers.encoding = "latin-1"  # or httpx decodes every header to guess it
    [body] = cast(httpx.ByteStream, response.stream)
    size = len(body)
    if 0 < size <= max_bytes and headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
        # httpx would inflate without a limit.
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        body = inflater.decompress(body, max_bytes + 1)
        size = len(body)
        if size <= max_bytes and not inflater.eof:
            raise zlib.error("The compressed answer ends early.")
    if size <= max_bytes:
        return Reply(status, headers, body, response.extensions["may_be_cut"])
    if status >= 300:
        return Reply(status, headers, b"")
    return Failure("review", "reply_too_large", f"The answer is larger than {max_bytes:,} bytes.", billed=True)


def _broken(error: Exception, sent: bool) -> Failure:
    if sent:
        return Failure("transient", "connection_lost", str(error), possibly_billed=True)
    if isinstance(error.__cause__, ssl.SSLCertVerificationError):
        return Failure("auth", "bad_certificate", str(error), advice="Check the provider's `url` and `ca_file`.")
    if isinstance(error, TunnelRefused) and error.status == 407:
        return Failure("auth", "407", "The proxy wants other credentials.", advice="Check the provider's `proxy`.")
    return Failure("transient", "connect_failed", str(error))
