"""What the pipeline relies on, whichever protocol is behind a provider."""

import asyncio
import gzip
import json
import socket
from urllib.parse import quote

import pytest
from aiohttp import web

from streams.core.calls import PROBE_TEXT, Failure, Translated
from streams.providers.client import REPLY_BYTES
from tests.providers.vendor_server import KEY, PROBE, PROTOCOLS, request

pytestmark = pytest.mark.anyio

DEEP = pytest.param('{"a":' * 100_000, id="deeply nested")

every = pytest.mark.parametrize("protocol", PROTOCOLS)
batching = pytest.mark.parametrize(
    "protocol", [name for name in PROTOCOLS if name not in ("amazon", "apertium", "openai")]
)
keyed = pytest.mark.parametrize("protocol", [name for name in PROTOCOLS if name != "apertium"])


@every
@pytest.mark.parametrize("text", ["Nuts & bolts aren't < 5 mm", "Write &amp; for &", '箱 "😀"\n2*3 + 50% #1'])
async def test_plain_text_is_declared_as_such_and_comes_back_unescaped(connect, server, protocol, text):
    assert (await connect(protocol).call(request(text))).texts == [f"es {text}"]
    assert [call.is_html for call in server.calls] == [False]


@every
async def test_html_is_declared_as_such(connect, server, protocol):
    result = await connect(protocol).call(request("<b>Nuts</b> &amp; bolts", format="html"))
    assert result.texts == ["es <b>Nuts</b> &amp; bolts"]
    assert server.calls[0].is_html or protocol == "amazon"  # which has one mode for both


@batching
async def test_a_batch_is_one_request_and_keeps_its_order(connect, server, protocol):
    assert (await connect(protocol, max_texts=3).call(request("c", "a", "b"))).texts == ["es c", "es a", "es b"]
    assert len(server.calls) == 1


@batching
async def test_two_answers_for_three_texts_go_to_review_with_the_answer(connect, server, protocol):
    server.translate = lambda texts: ["uno", "dos"]
    failure = await connect(protocol, max_texts=3).call(request("one", "two", "three"))
    assert (failure.failure_class, failure.code, failure.billed) == ("review", "wrong_item_count", True)
    assert "dos" in failure.answer


@keyed
async def test_without_a_source_the_provider_detects_it(connect, server, protocol):
    result = await connect(protocol).call(request("Hi", source=None))
    assert server.calls[0].source is None
    assert result == Translated(["es Hi"], None if protocol in ("http", "custom", "openai") else ["en"])


@every
async def test_the_probe_translates_hello(connect, server, protocol):
    assert (await connect(protocol).probe(PROBE)).texts == [f"es {PROBE_TEXT}"]
    assert (server.calls[0].source.lower(), server.calls[0].target.lower()) == ("en", "es")


@every
async def test_a_probe_can_be_given_its_request(connect, server, protocol):
    assert (await connect(protocol).probe(request("Hallo", source="de", target="fr"))).texts == ["es Hallo"]
    assert (server.calls[0].source.lower(), server.calls[0].target.lower()) == ("de", "fr")


@every
@pytest.mark.parametrize("body", ["", "<html>Sign in to the network</html>", "{}", "null", b"\xff", DEEP])
async def test_a_200_that_is_not_the_protocol_is_transient_and_possibly_billed(connect, server, protocol, body):
    server.answer(200, body)
    failure = await connect(protocol).call(request("Hi"))
    assert (failure.failure_class, failure.code, failure.possibly_billed) == ("transient", "unreadable_reply", True)


@every
@pytest.mark.parametrize("body", ["<html>Oh no</html>", [], {"error": [1], "message": 2}, {"error": {"details": 3}}])
async def test_an_error_in_an_unknown_shape_is_classed_by_its_status(connect, server, protocol, body):
    provider = connect(protocol)
    expected = {400: "permanent", 401: "auth", 404: "auth", 413: "fixable", 429: "rate_limited", 502: "transient"}
    for status, failure_class in expected.items():
        server.answer(status, body)
        failure = await provider.call(request("Hi"))
        assert (failure.failure_class, failure.code, failure.possibly_billed) == (failure_class, str(status), False)


@keyed
async def test_a_wrong_key_is_an_auth_failure(connect, server, protocol):
    provider = connect(protocol)
    assert isinstance(await provider.probe(PROBE), Translated)
    server.key = "another"
    assert (await provider.call(request("Hi"))).failure_class == "auth"


@every
async def test_a_redirect_is_not_followed(connect, server, protocol):
    server.answer(307, headers={"Location": f"{server.url}/elsewhere"})
    assert (await connect(protocol).call(request("Hi"))).failure_class == "auth"
    assert len(server.requests) == 1


@every
async def test_retry_after_is_read(connect, server, protocol):
    server.answer(429, headers={"Retry-After": "7"})
    assert (await connect(protocol).call(request("Hi"))).retry_after_s == 7


@every
async def test_a_sound_traceparent_is_sent_and_another_is_dropped(connect, server, protocol):
    provider, sound = connect(protocol), f"00-{'a' * 32}-{'b' * 16}-01"
    for traceparent in (sound, f"{sound}\r\nX-Other: 1"):
        assert isinstance(await provider.call(request("Hi", traceparent=traceparent)), Translated)
    assert [http.headers.get("traceparent") for http in server.requests] == [sound, None]


@keyed
async def test_a_failure_holds_no_secret_and_is_safe_to_store(connect, server, protocol):
    escaped = json.dumps(KEY).replace("/", "\\/")
    said = f"{KEY} {quote(KEY, safe='')} {escaped} \0 " + "x" * 970 + KEY * 100
    provider = connect(protocol)
    for body in (said, {"message": said, "code": KEY, "error": {"message": said, "code": KEY}}):
        server.answer(500, body)
        failure = await provider.call(request("Hi"))
        assert (failure.code, len(failure.message)) == ("500", 1000)
        assert "s3c" not in failure.message
        assert "\0" not in failure.message
    assert "s3c" not in provider.settings.facts().parameters + str(server.requests[0].url)


@every
async def test_headers_are_sent_with_calls_and_probes_and_their_secrets_are_not_quoted(connect, server, protocol):
    provider = connect(protocol, headers={"X-Team": "shop", "X-Gateway": "Bearer gate-s3c-1", "Cookie": "a=1; b=s3c2"})
    await provider.call(request("Hi"))
    assert isinstance(await provider.probe(PROBE), Translated)
    assert [http.headers["X-Gateway"] for http in server.requests] == ["Bearer gate-s3c-1"] * 2
    assert server.requests[0].headers["User-Agent"].startswith("retranslate/")
    server.answer(403, "No shop has gate-s3c-1 or s3c2")
    assert (await provider.probe(PROBE)).message == "No shop has *** or ***"


@every
async def test_a_trickling_answer_ends_at_the_deadline(connect, server, protocol):
    async def trickle(http):
        response = web.StreamResponse()
        await response.prepare(http)
        while True:
            await response.write(b" ")
            await asyncio.sleep(0.01)

    server.respond = trickle
    failure = await connect(protocol, timeout="300ms").call(request("Hi"))
    assert (failure.failure_class, failure.code, failure.possibly_billed) == ("transient", "timeout", True)
    facts = failure.timeout
    assert (facts.stage, facts.stop_requested, facts.stop_confirmed) == ("translate", True, False)
    assert facts.elapsed_s >= facts.deadline_s == 0.3


@every
async def test_a_reset_on_a_reused_connection_is_possibly_billed_and_not_sent_again(connect, server, protocol):
    async def reset(http):
        http.transport.abort()
        return web.Response()

    provider = connect(protocol)
    await provider.probe(PROBE)
    server.respond = reset
    failure = await provider.call(request("Hi"))
    assert (failure.failure_class, failure.code, failure.possibly_billed) == ("transient", "connection_lost", True)
    assert len(server.requests) == 2


@every
async def test_a_refused_connection_is_not_billed(connect, protocol):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        failure = await connect(protocol, url=f"http://127.0.0.1:{closed.getsockname()[1]}").call(request("Hi"))
    assert (failure.failure_class, failure.code, failure.possibly_billed) == ("transient", "connect_failed", False)


@every
@pytest.mark.parametrize("compressed", [False, True])
async def test_an_oversized_answer_is_refused(connect, server, protocol, compressed):
    body = b" " * (REPLY_BYTES + 100_000)
    server.answer(
        200, gzip.compress(body, 1) if compressed else body, {"Content-Encoding": "gzip"} if compressed else {}
    )
    failure = await connect(protocol).call(request("Hi"))
    assert (failure.failure_class, failure.code, failure.billed) == ("review", "reply_too_large", True)


@every
async def test_a_lone_surrogate_is_fixable_and_costs_no_call(connect, server, protocol):
    failure = await connect(protocol).call(request("Hi \ud83d"))
    assert isinstance(failure, Failure)
    assert (failure.failure_class, server.requests) == ("fixable", [])
