"""The `apertium` adapter against the real server."""

import asyncio
from ipaddress import ip_address

import psutil
import pytest

from tests.providers.apertium_server import apertium_server
from tests.providers.vendor_server import PROBE, request

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def apy():
    with apertium_server() as running:
        yield running


@pytest.fixture
def provider(connect, apy):
    return connect("apertium", url=apy[0], timeout="60s")


async def test_it_answers_the_probe_and_listens_on_loopback_alone(provider, apy):
    assert [text.lower() for text in (await provider.probe(PROBE)).texts] == ["hola"]
    listening = [each.laddr.ip for each in psutil.Process(apy[1].pid).net_connections() if each.status == "LISTEN"]
    assert [ip_address(address).is_loopback for address in listening] == [True]


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        ("text", "The <big house> is red.", "La <casa grande> es roja."),
        ("text", "The answer to 2*3 is **six**.", "La respuesta a 2*3 es **seis**."),
        ("text", "The dog of Zorblax &amp; Ana", "El perro de Zorblax &amp; Ana"),
        ("html", '<a href="/the/house">The song</a> &lt;b&gt;', '<a href="/the/house">La canción</a> &lt;b&gt;'),
        ("html", "<p>The dog of Jos&eacute; &amp; Ren&#233;</p>", "<p>El perro de José &amp; René</p>"),
    ],
)
async def test_english_becomes_spanish_and_everything_else_survives(provider, format, text, expected):
    assert (await provider.call(request(text, source="en-us", target="es-mx", format=format))).texts == [expected]


async def test_texts_at_the_limit_come_back_whole_while_the_server_is_busy(provider):
    text = "The dog is red. " * 249 + "The house is big"
    assert len(text) == provider.limits.max_text
    for result in await asyncio.gather(*(provider.call(request(text)) for _ in range(4))):
        assert result.texts[0].count("perro") == 249
        assert result.texts[0].endswith("grande")


async def test_a_text_that_it_might_cut_is_not_sent(provider):
    failure = await provider.call(request("é" * 2001))
    assert (failure.failure_class, failure.code) == ("fixable", "too_long")


async def test_a_pair_that_is_not_installed_is_permanent(provider):
    failure = await provider.call(request("The dog", target="ja"))
    assert (failure.failure_class, failure.message) == ("permanent", "That pair is not installed")
