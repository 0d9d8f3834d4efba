"""HTTP as servers and proxies really speak it, byte for byte."""

import asyncio
import contextlib
import socket
import ssl
from collections import deque

import httpx
import pytest

from streams.core.calls import Translated
from tests.providers.test_transport import ANSWER, self_signed, until
from tests.providers.vendor_server import request

pytestmark = pytest.mark.anyio

OK = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(ANSWER), ANSWER)
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5;a=b\r\n%s\r\n%x \r\n%s\r\n" % (
    ANSWER[:5],
    len(ANSWER) - 5,
    ANSWER[5:],
)
HOLA = Translated(["Hola"])


class Script:
    """Answers each request with the next reply: bytes, or a function of the writer. Closes after the last."""

    def __init__(self, *replies):
        self.replies, self.heads, self.writers = list(replies), [], []

    async def __call__(self, reader, writer):
        self.writers.append(writer)
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            while self.replies:
                self.heads.append((await reader.readuntil(b"]}")).partition(b"\r\n\r\n")[0])
                reply = self.replies.pop(0)
                await reply(writer) if callable(reply) else writer.write(reply)


@contextlib.asynccontextmanager
async def serving(handler, tls=None):
    server = await asyncio.start_server(handler, sock=socket.create_server(("127.0.0.1", 0)), ssl=tls)
    with contextlib.closing(server):
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@pytest.fixture
def certificate(tmp_path):
    return str(self_signed(tmp_path / "server.pem"))


@pytest.fixture
def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context


def byte_by_byte(reply):
    async def write(writer):
        for byte in reply:
            writer.write(bytes([byte]))
            for _ in range(3):
                await asyncio.sleep(0)

    return write


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(CHUNKED + b"0\r\nX-Trailer: 1\r\n\r\n", id="chunked"),
        pytest.param(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + OK, id="interim"),
        pytest.param(OK.replace(b"OK", b"OK\r\nUpgrade: h2,h2c\r\nConnection: Upgrade"), id="offers an upgrade"),
        pytest.param(OK.replace(b"OK", b"OK\r\nX-Empty:\r\nX-Folded: a\r\n b"), id="empty and folded headers"),
        pytest.param(OK.replace(b"\r\n", b"\n"), id="bare line feeds"),
        pytest.param(OK.replace(b" OK", b""), id="no reason"),
    ],
)
async def test_an_answer_is_read_in_any_pieces_and_its_connection_is_kept(connect, reply):
    async with serving(script := Script(reply, byte_by_byte(reply), OK)) as url:
        provider = connect("http", url=url)
        assert [await provider.call(request("Hi")) for _ in range(3)] == [HOLA] * 3
    assert len(script.writers) == 1


@pytest.mark.parametrize("is_secure", [False, True])
async def test_an_answer_with_no_length_ends_with_its_connection(connect, is_secure, tls, certificate):
    async with serving(Script(b"HTTP/1.0 200 OK\r\n\r\n" + ANSWER), tls if is_secure else None) as url:
        assert await connect("http", url=url, ca_file=certificate).call(request("Hi")) == HOLA


@pytest.mark.parametrize("status", [204, 304])
async def test_a_status_that_has_no_body_is_not_waited_on(connect, status):
    async with serving(script := Script(b"HTTP/1.1 %d X\r\n\r\n" % status, OK)) as url:
        provider = connect("http", url=url)
        reply = await provider.send(httpx.Request("POST", url, content=b"]}"), max_bytes=9)
        assert (reply.status, reply.body, await provider.call(request("Hi"))) == (status, b"", HOLA)
    assert len(script.writers) == 1


async def endless(writer):
    writer.write(b"HTTP/1.1 200 OK\r\nX-Long: ")
    while True:
        writer.write(b"a" * 10_000)
        await writer.drain()
        await asyncio.sleep(0)


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(b"", id="nothing"),
        pytest.param(b"HTTP/1.1 100 Continue\r\n\r\n", id="only an interim answer"),
        pytest.param(b"HTTP/1.1 200 OK\r\nServer: x\r\n", id="half a head"),
        pytest.param(CHUNKED, id="no last chunk"),
        pytest.param(b"HTTP/1.1 101 Switching\r\nUpgrade: h2c\r\nConnection: Upgrade\r\n\r\n", id="another protocol"),
        pytest.param(OK.replace(b"OK", b"OK" + b"\r\nVia: proxy" * 512), id="too many headers"),
        pytest.param(OK.replace(b"OK", b"OK\r\nX-Long: " + b"a" * 70_000), id="too long a header"),
        pytest.param(endless, id="an endless header"),
    ],
)
async def test_a_request_whose_answer_is_lost_on_a_kept_connection_is_not_sent_again(connect, reply):
    async with serving(script := Script(OK, reply)) as url:
        provider = connect("http", url=url)
        assert await provider.call(request("Hi")) == HOLA
        failure = await provider.call(request("Hi"))
    assert (failure.code, failure.possibly_billed, len(script.writers)) == ("connection_lost", True, 1)


@pytest.mark.parametrize("when", ["with the answer", "while idle"])
async def test_an_answer_that_nobody_asked_for_is_not_given_to_the_next_call(connect, when):
    stray = OK.replace(b"Hola", b"Nada")
    async with serving(script := Script(OK + stray * (when == "with the answer"), OK)) as url:
        provider = connect("http", url=url)
        assert await provider.call(request("Hi")) == HOLA
        if when == "while idle":
            script.writers[0].write(stray)
        await until(script.writers[0].is_closing)
        assert (await provider.call(request("Hi")), len(script.writers)) == (HOLA, 2)


async def test_a_connection_that_the_server_means_to_close_is_not_used_again(connect):
    async with serving(script := Script(OK.replace(b"OK", b"OK\r\nConnection: close"), OK)) as url:
        provider = connect("http", url=url)
        assert [await provider.call(request("Hi")) for _ in range(2)] == [HOLA] * 2
    assert len(script.writers) == 2


async def test_an_idle_connection_is_closed(connect, monkeypatch):
    monkeypatch.setattr("streams.providers.network.pool._KEEP_ALIVE_S", 0.01)
    async with serving(script := Script(OK, OK)) as url:
        assert await connect("http", url=url).call(request("Hi")) == HOLA
        await until(script.writers[0].is_closing)


async def test_a_header_with_a_line_break_is_not_sent(connect, server):
    post = httpx.Request("POST", server.url, headers={"Authorization": "Bearer hunter2\r\nX-More: 1"})
    failure = await connect("http").send(post, max_bytes=9)
    assert (failure.possibly_billed, "hunter2" in failure.message, server.requests) == (False, False, [])


async def test_a_burst_shares_one_look_up_and_a_failed_one_is_not_kept(connect, server, monkeypatch):
    port, asked = httpx.URL(server.url).port, []

    async def look_up(host, _):
        asked.append(host)
        if len(asked) == 1:
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return deque((socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", each)) for each in (closed, port))

    monkeypatch.setattr("streams.providers.network.connector._look_up", look_up)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed, provider = (
            unused.getsockname()[1],
            connect("http", url=server.url_of("http").replace("127.0.0.1", "localhost")),
        )
        failure = await provider.call(request("Hi"))
        results = await asyncio.gather(*(provider.call(request("Hi")) for _ in range(8)))
    assert (failure.code, failure.possibly_billed) == ("connect_failed", False)
    assert (results, asked) == ([Translated(["es Hi"])] * 8, ["localhost"] * 2)
    assert server.requests[0].headers["Host"] == f"localhost:{port}"


@pytest.mark.parametrize("is_secure", [False, True])
@pytest.mark.parametrize(
    "granted", [b"HTTP/1.1 200 Established\r\n\r\n", b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"]
)
async def test_tls_goes_through_a_tunnel_which_is_kept(connect, tls, certificate, is_secure, granted):
    tunnels = []

    async def copy(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)

    async def proxy(reader, writer):
        tunnels.append(await reader.readuntil(b"\r\n\r\n"))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", httpx.URL(url).port)
        writer.write(granted)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async with serving(script := Script(OK, OK), tls) as url, serving(proxy, tls if is_secure else None) as near:
        settings = {"proxy": near.replace("//", "//ops:hunter2@"), "ca_file": certificate}
        provider = connect("http", url=url, **settings)
        assert [await provider.call(request("Hi")) for _ in range(2)] == [HOLA] * 2
        [tunnel] = tunnels
        script.replies.append(OK)
        misnamed = await connect("http", url=url.replace("127.0.0.1", "localhost"), **settings).call(request("Hi"))
    assert tunnel.startswith(b"CONNECT %s HTTP/1.1\r\n" % httpx.URL(url).netloc)
    assert (b"Basic b3BzOmh1bnRlcjI=" in tunnel, b"Bearer" in tunnel) == (True, False)
    assert not any(b"proxy-" in head.lower() for head in script.heads)
    assert (misnamed.code, misnamed.possibly_billed) == ("bad_certificate", False)


@pytest.mark.parametrize("through_proxy", [False, True])
async def test_a_handshake_or_a_tunnel_that_hangs_has_sent_nothing(connect, through_proxy):
    async with serving(script := Script(OK)) as url:
        proxy = {"proxy": url} if through_proxy else {}
        failure = await connect("http", url=url.replace("http", "https"), timeout="100ms", **proxy).call(request("Hi"))
        await until(lambda: script.writers and script.writers[0].is_closing())
    assert (failure.timeout.stage, failure.possibly_billed) == ("connect", False)


@pytest.mark.parametrize("anyio_backend", ["asyncio"])  # as in `doctor`; the worker has uvloop
async def test_a_cancelled_handshake_does_not_harm_the_connection_that_is_opened_next(connect, tls, certificate):
    async def cancel_after(turns):
        for _ in range(5):
            call = asyncio.create_task(provider.call(request("Hi")))
            for _ in range(turns):
                await asyncio.sleep(0)
            call.cancel()
            results.extend(await asyncio.gather(call, return_exceptions=True))

    async with serving(Script(*[OK.replace(b"OK", b"OK\r\nConnection: close")] * 200), tls) as url:
        provider, results = connect("http", url=url, ca_file=certificate, concurrency=8), []
        await asyncio.gather(*map(cancel_after, range(1, 30)))
        assert await provider.call(request("Hi")) == HOLA
    assert [each for each in results if each != HOLA and not isinstance(each, asyncio.CancelledError)] == []


@pytest.mark.parametrize("ending", ["reset", "half closed"])
async def test_a_refusal_that_comes_before_a_large_request_is_read_is_told(connect, ending):
    async def refuse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.transport.pause_reading()
        writer.write(b"HTTP/1.0 401 Unauthorized\r\n\r\nNo.")
        await asyncio.sleep(0.01)  # a reset may overtake what was sent just before it
        writer.transport.abort() if ending == "reset" else writer.write_eof()
        writers.append(writer)

    writers = []
    async with serving(refuse) as url:
        reply = await connect("http", url=url).send(httpx.Request("POST", url, content=bytes(20 << 20)), max_bytes=9)
        writers[0].close()
    assert (reply.status, reply.body) == (401, b"No.")


@pytest.mark.parametrize("has_length", [False, True])
@pytest.mark.parametrize("says_it_ends", [False, True])
async def test_an_answer_may_be_cut_if_only_a_bare_end_of_tls_ends_it(
    connect, tls, certificate, has_length, says_it_ends
):
    async def answer(writer):
        writer.write(OK if has_length else b"HTTP/1.0 200 OK\r\n\r\n" + ANSWER)
        if not says_it_ends:
            with socket.fromfd(writer.get_extra_info("socket").fileno(), socket.AF_INET, socket.SOCK_STREAM) as bare:
                await asyncio.sleep(0.01)  # the loop sends the answer
                bare.shutdown(socket.SHUT_WR)

    async with serving(Script(answer), tls) as url:
        provider = connect("http", url=url, ca_file=certificate)
        reply = await provider.send(httpx.Request("POST", url, content=b"]}"), max_bytes=99)
    assert (reply.body, reply.may_be_cut) == (ANSWER, not (has_length or says_it_ends))
