"""Deadlines, cancellation, TLS and proxies."""

import asyncio
import datetime
import gzip
import random
import socket
import ssl
import time
from ipaddress import ip_address

import httpx
import psutil
import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from streams.core.calls import Translated
from streams.providers import transport
from tests.providers.vendor_server import PROBE, request

pytestmark = pytest.mark.anyio

ANSWER = b'{"items": [{"key": "k0", "text": "Hola"}]}'


async def hang(http):
    """Before the headers or within the body, by turns."""
    if http.transport.get_extra_info("peername")[1] % 4 < 2:
        await (response := web.StreamResponse()).prepare(http)
        await response.write(b"{")
    await asyncio.Event().wait()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110 - the server runs in another thread
            await asyncio.sleep(0.01)


def connections_to(server):
    port = httpx.URL(server.url).port
    return [each for each in psutil.Process().net_connections() if each.raddr and each.raddr.port == port]


async def test_cancelled_calls_leave_no_connection_or_task_behind(connect, server):
    provider, chance = connect("http", concurrency=2), random.Random(1)
    server.respond = hang
    tasks = len(asyncio.all_tasks())

    async def cancel_ten():
        for _ in range(10):
            call = asyncio.create_task(provider.call(request("Hi")))
            for _ in range(chance.randrange(12)):
                await asyncio.sleep(chance.choice([0, 0, 0, 0.005]))
            call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call

    await asyncio.gather(*(cancel_ten() for _ in range(20)))
    assert server.requests, "no call got far enough to hold a connection"
    await until(lambda: not connections_to(server) and len(asyncio.all_tasks()) <= tasks)
    server.respond = None
    assert (await provider.call(request("Hi"))).texts == ["es Hi"]


async def test_a_call_that_waits_in_vain_for_the_pool_was_never_sent(connect, server):
    provider = connect("http", concurrency=2, timeout="100ms")
    server.respond = hang
    held = httpx.Request("POST", server.url)
    hanging = [asyncio.create_task(provider.send(held, max_bytes=9, timeout_s=60)) for _ in range(20)]
    await until(lambda: len(server.requests) >= 6)
    failure = await provider.call(request("Hi"))
    assert (failure.timeout.stage, failure.timeout.stop_confirmed, failure.possibly_billed) == ("connect", True, False)
    assert len(server.requests) == 6
    for task in hanging:
        task.cancel()
    await asyncio.wait(hanging)


async def test_an_answer_at_the_deadline_is_a_timeout(connect, server, monkeypatch):
    monkeypatch.setattr("streams.providers.client.monotonic", lambda: 100.0)
    for answered_s, is_late in ((109.999, False), (110.0, True)):
        monkeypatch.setattr(transport, "monotonic", iter([100.0, answered_s]).__next__)
        result = await connect("http", timeout="10s").call(request("Hi"))
        assert isinstance(result, Translated) != is_late
    assert (result.code, result.timeout.elapsed_s, result.possibly_billed) == ("timeout", 10, True)


async def test_a_connection_is_reused_until_it_has_been_idle(connect, server, monkeypatch):
    provider = connect("http")
    await provider.probe(PROBE)
    await provider.probe(PROBE)
    assert server.requests[0].protocol is server.requests[1].protocol
    monkeypatch.setattr("streams.providers.network.pool.monotonic", lambda: time.monotonic() + 2)
    await provider.probe(PROBE)
    assert server.requests[2].protocol is not server.requests[1].protocol


async def test_a_compressed_answer_is_read_unless_it_is_cut(connect, server):
    provider = connect("http")
    server.answer(200, gzip.compress(ANSWER), {"Content-Encoding": "gzip"})
    assert (await provider.call(request("Hi"))).texts == ["Hola"]
    server.answer(200, gzip.compress(ANSWER)[:-6], {"Content-Encoding": "gzip"})
    assert (await provider.call(request("Hi"))).code == "connection_lost"


async def test_an_oversized_error_keeps_its_status(connect, server):
    server.answer(503, "x" * 100)
    reply = await connect("http").send(httpx.Request("POST", server.url), max_bytes=99)
    assert (reply.status, reply.body) == (503, b"")


async def raw_server(reply, tls=None):
    async def serve(reader, writer):
        await reader.readuntil(b"]}")
        writer.write(reply)
        writer.close()

    return await asyncio.start_server(serve, sock=socket.create_server(("127.0.0.1", 0)), ssl=tls)


@pytest.mark.parametrize("reply", [b"SSH-2.0\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + ANSWER])
async def test_a_broken_response_is_a_lost_answer(connect, reply):
    async with await raw_server(reply) as raw:
        url = f"http://127.0.0.1:{raw.sockets[0].getsockname()[1]}/?code=0123456789abcdef"
        failure = await connect("http", url=url).call(request("Hi"))
    assert (failure.failure_class, failure.code, failure.possibly_billed) == ("transient", "connection_lost", True)
    assert "0123456789abcdef" not in failure.message


@pytest.mark.parametrize(
    "head",
    [
        pytest.param(b"OK\r\nContent-Security-Policy: " + b"a" * 60_000, id="long header"),
        pytest.param(b"OK\r\nSet-Cookie: \xff=" + b"a" * 9000, id="long cookie"),
        pytest.param(b"OK" + b"\r\nVia: proxy" * 300, id="many headers"),
        pytest.param(b"O" * 9000, id="long reason"),
        pytest.param("Non autorisé\r\nServer: é".encode("latin-1"), id="not UTF-8"),
    ],
)
async def test_an_unusual_head_does_not_hide_the_status(connect, head):
    results = []
    for status in (200, 401):
        reply = b"HTTP/1.1 %d %s\r\nContent-Length: %d\r\n\r\n%s" % (status, head, len(ANSWER), ANSWER)
        async with await raw_server(reply) as raw:
            url = f"http://127.0.0.1:{raw.sockets[0].getsockname()[1]}"
            results.append(await connect("http", url=url).call(request("Hi")))
    assert (results[0], results[1].code) == (Translated(["Hola"]), "401")


def self_signed(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


async def test_a_certificate_must_be_trusted(connect, tmp_path):
    certificate, tls = self_signed(tmp_path / "server.pem"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    async with await raw_server(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(ANSWER), ANSWER), tls) as raw:
        url = f"https://127.0.0.1:{raw.sockets[0].getsockname()[1]}"
        failure = await connect("http", url=url).call(request("Hi"))
        assert (failure.failure_class, failure.code, failure.possibly_billed) == ("auth", "bad_certificate", False)
        assert (await connect("http", url=url, ca_file=str(certificate)).call(request("Hi"))).texts == ["Hola"]


async def test_calls_go_through_the_proxy_and_its_password_stays_out_of_failures(connect, server):
    proxy = server.url.replace("//", "//ops:hunter2@")
    assert (await connect("http", proxy=proxy).call(request("Hi"))).texts == ["es Hi"]
    assert server.requests[0].headers["Proxy-Authorization"] == "Basic b3BzOmh1bnRlcjI="
    server.answer(407)
    failure = await connect("http", proxy=proxy, url=server.url.replace("http", "https")).call(request("Hi"))
    assert (server.requests[1].method, failure.failure_class, failure.possibly_billed) == ("CONNECT", "auth", False)
    assert "hunter2" not in failure.message
