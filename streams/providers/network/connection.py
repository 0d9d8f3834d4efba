"""One connection: a request is written, and its answer is collected, within limits."""

import asyncio
import ssl
from time import monotonic
from typing import cast

import httpx
from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

# Gateways add long cookies and policies, and lower limits would discard the paid answer behind them.
_MAX_HEADER_BYTES = 64 * 1024
_MAX_HEADERS = 512


class Connection(asyncio.Protocol):
    """Whatever is not a whole, expected answer closes it, so one call never gets the answer to another."""

    _answer: asyncio.Future[httpx.Response] | None = None

    def __init__(self) -> None:
        self.is_open = False
        self.answered_s = 0.0
        self._loop = asyncio.get_running_loop()
        self._parser = HttpResponseParser(self)
        # What other clients accept too. The danger that the name speaks of is to servers and proxies.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )

    def exchange(self, message: bytes, max_bytes: int | None) -> asyncio.Future[httpx.Response]:
        """The body is cut short, and the connection closed, once it is over `max_bytes`. None reads the head alone."""
        self._headers: list[tuple[bytes, bytes]] = []
        self._chunks: list[bytes] = []
        self._room = max_bytes
        self._status = self._unparsed = 0
        self._answer = answer = self._loop.create_future()
        self.transport.write(message)
        return answer

    def close(self) -> None:
        self._fail(httpx.ReadError("The connection was closed before the whole answer came."))

    # asyncio calls these.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport, self.is_open = cast(asyncio.Transport, transport), True
        self._tls: ssl.SSLObject | None = transport.get_extra_info("ssl_object")

    def data_received(self, data: bytes) -> None:
        if self._answer is None:
            self.close()
            return
        self._unparsed += len(data)
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade) as error:
            self._fail(httpx.RemoteProtocolError(f"The answer is not sound HTTP: {error.__context__ or error}."))
        if self._unparsed > 2 * _MAX_HEADER_BYTES:  # the parser holds on to a line until it ends
            self._fail(httpx.RemoteProtocolError("The answer has a line that does not end."))

    def eof_received(self) -> None:
        self.is_open = False
        self.transport.abort()  # closing would wait to send the rest of a request that nobody reads

    def connection_lost(self, error: Exception | None) -> None:
        self.is_open = False
        # A server that refuses a request before it has read it all resets the connection, and the refusal stands.
        if self._answer and self._status >= (300 if error else 200) and not self._has_length():
            self._finish(may_be_cut=bool(error) or self._lacks_end_of_tls())
        elif error:
            self._fail(httpx.ReadError(f"The connection broke: {error}."))
        else:
            self.close()

    # The parser calls these.

    def on_message_begin(self) -> None:
        if self._answer is None:
            raise ValueError("it was not asked for")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._unparsed = 0
        if len(self._headers) == _MAX_HEADERS or len(name) > _MAX_HEADER_BYTES or len(value) > _MAX_HEADER_BYTES:
            raise ValueError("its headers are too many or too long")
        self._headers.append((name, value.rstrip()))

    def on_headers_complete(self) -> None:
        self._status = self._parser.get_status_code()
        if self._status == 101:
            raise ValueError("it switches to another protocol")
        if self._status < 200:  # the real answer follows
            self._headers.clear()
        elif self._room is None:
            self._finish()

    def on_body(self, chunk: bytes) -> None:
        if self._answer is None or self._room is None:
            return
        self._unparsed = 0
        self._chunks.append(chunk)
        self._room -= len(chunk)
        if self._room < 0:
            self._finish()
            self.close()

    def on_message_complete(self) -> None:
        if self._status >= 200 and self._room is not None:
            self._finish()
            # A server may refuse a large request before it has read all of it.
            if not self._parser.should_keep_alive() or self.transport.get_write_buffer_size():
                self.close()

    def _has_length(self) -> bool:
        """If not, the body ends where the connection does."""
        headers = httpx.Headers(self._headers)
        return "content-length" in headers or "chunked" in headers.get("transfer-encoding", "").lower()

    def _lacks_end_of_tls(self) -> bool:
        """Whether no `close_notify` came. Some servers never send one, and neither does a connection that is cut."""
        try:
            if self._tls:
                self._tls.read()
        except ssl.SSLError as error:
            return not isinstance(error, ssl.SSLZeroReturnError)
        return False

    def _finish(self, *, may_be_cut: bool = False) -> None:
        answer, self._answer = self._answer, None
        if answer and not answer.done():
            self.answered_s = monotonic()
            body, self._chunks = httpx.ByteStream(b"".join(self._chunks)), []
            facts = {"may_be_cut": may_be_cut}
            answer.set_result(httpx.Response(self._status, headers=self._headers, stream=body, extensions=facts))

    def _fail(self, error: httpx.TransportError) -> None:
        answer, self._answer = self._answer, None
        if answer and not answer.done():
            answer.set_exception(error)
        if self.is_open:
            self.is_open = False
            self.transport.abort()
