"""What is particular to one protocol."""

import json
import re

import pytest

from streams.config.providers import ProviderSettings
from streams.core.calls import Item, Limits, Request, Translated
from streams.core.text.measure import escaped_bytes
from streams.local.sandbox.pseudo import translate
from streams.providers.adapter import join_url
from streams.providers.vendors import deepl
from tests.providers.vendor_server import PROBE, request

pytestmark = pytest.mark.anyio


async def test_the_idempotency_key_is_the_items_key_or_a_hash_of_the_keys(connect, server):
    provider = connect("http", max_texts=2)
    for keys in (["abc"], ['a"b\\'], ["a\r\nX: é"], ["a", "b"], ["a", "b"], ["a", "c"]):
        await provider.call(Request("en", "es", "text", [Item(key, "Hi") for key in keys]))
    plain, quoted, unsafe, batch, again, other = (http.headers["Idempotency-Key"] for http in server.requests)
    assert (plain, quoted) == ('"abc"', r'"a\"b\\"')
    assert all(re.fullmatch('"[0-9a-f]{64}"', key) for key in (unsafe, batch))
    assert batch == again != other


async def test_the_sandbox_speaks_the_http_protocol(connect, sandbox):
    result = await connect("http", url=sandbox.url, max_texts=2).call(request("One & two", "Three"))
    assert result.texts == [translate("One & two", "es"), translate("Three", "es")]


async def test_http_answers_are_matched_by_key_and_a_foreign_key_goes_to_review(connect, server):
    provider = connect("http", max_texts=2)
    server.answer(200, {"items": [{"key": "k1", "text": "dos"}, {"key": "k0", "text": "uno"}]})
    assert (await provider.call(request("one", "two"))).texts == ["uno", "dos"]
    server.answer(200, {"items": [{"key": "k0", "text": "uno"}, {"key": "k0", "text": "dos"}]})
    failure = await provider.call(request("one", "two"))
    assert (failure.failure_class, failure.code, failure.billed) == ("review", "wrong_item_keys", True)
    assert "dos" in failure.answer


@pytest.mark.parametrize(
    ("failure_class", "statuses"),
    {
        "auth": [301, 304, 401, 403, 404, 405],
        "quota": [402],
        "fixable": [413],
        "rate_limited": [429],
        "transient": [408, 409, 500, 503, 504, 529],
        "review": [422],
        "permanent": [400, 410, 415, 456],
    }.items(),
)
async def test_the_http_protocol_goes_by_status_alone(connect, server, failure_class, statuses):
    provider = connect("http")
    for status in statuses:
        server.answer(status, "invalid API key, text too long, 10 per day")
        failure = await provider.call(request("Hi"))
        assert (failure.failure_class, failure.possibly_billed) == (failure_class, status == 504)


async def test_a_hint_in_milliseconds_wins(connect, server):
    server.answer(429, headers={"Retry-After": "2", "Retry-After-Ms": "1500"})
    assert (await connect("openai").call(request("Hi"))).retry_after_s == 1.5


async def test_libretranslate_is_never_asked_to_detect_a_whole_batch(connect, server):
    failure = await connect("libretranslate", max_texts=2).call(request("Hello", "Bonjour", source=None))
    assert (failure.failure_class, server.requests) == ("fixable", [])


async def test_plain_text_that_libretranslate_unescaped_goes_to_review(connect, server):
    server.answer(200, {"translatedText": "Ver /a?b=1©=2"})
    assert (await connect("libretranslate").call(request("See /a?b=1&copy=2"))).code == "entities_decoded"


async def test_apertiums_own_marks_are_removed_unless_the_text_uses_them(connect, server):
    server.answer(200, {"responseData": {"translatedText": "#ser rojo @ana"}})
    assert (await connect("apertium").call(request("is red @ana"))).texts == ["ser rojo @ana"]


async def test_deepl_is_asked_what_it_billed(connect, sandbox):
    provider = connect("deepl", url=sandbox.url)
    assert (await provider.call(request('<a href="/x">Nuts</a>', "Bolts", format="html"))).billed == [4, 5]
    assert (await provider.call(request("<b>"))).billed == [3]
    assert sandbox.meter().billed_characters == 12


@pytest.mark.parametrize("said", [None, -1, "many", 2**70])
async def test_a_count_that_makes_no_sense_does_not_cost_the_translation(connect, server, said):
    server.answer(200, {"translations": [{"text": "a", "billed_characters": n} for n in (1, said)]})
    assert await connect("deepl").call(request("A", "B")) == Translated(["a", "a"])


@pytest.mark.parametrize(("usage", "billed"), [("7", [3, 4]), ("10", [4, 6]), ("0", [0, 0]), ("-1", None), ("", None)])
async def test_azures_count_for_the_call_is_shared_among_its_texts(connect, server, usage, billed):
    server.answer(200, [{"translations": [{"text": "a"}]}] * 2, {"X-Metered-Usage": usage})
    assert (await connect("azure").call(request("a😀", "Nuts"))).billed == billed


async def test_azure_is_told_the_region_and_category(connect, server):
    provider = connect("azure", region="westeurope", category="legal")
    await provider.probe(PROBE)
    [http] = server.requests
    assert (http.headers["Ocp-Apim-Subscription-Region"], http.query["category"]) == ("westeurope", "legal")
    assert json.loads(provider.settings.facts().parameters) == {"kind": "azure", "category": "legal"}


@pytest.mark.parametrize(("protocol", "body_bytes"), [("deepl", 128 * 1024), ("google_v2", 100_000)])
async def test_the_fullest_batch_that_the_limits_allow_fits_the_vendors_body(connect, server, protocol, body_bytes):
    provider = connect(protocol)
    limits = provider.limits
    text = '箱"\n' * ((limits.max_escaped_bytes // limits.max_texts - 3) // 7)
    assert 0.98 < escaped_bytes(text) * limits.max_texts / limits.max_escaped_bytes <= 1
    await provider.call(request(*[text] * limits.max_texts, format="html"))
    assert server.requests[0].content_length <= body_bytes


async def test_the_configuration_can_lower_a_vendors_limits_but_not_raise_them(connect):
    assert connect("http").limits == Limits(max_texts=1, max_text=5000, max_request=5000)
    assert connect("azure").limits == Limits(max_texts=1000, max_text=5000, max_request=50_000, unit="utf16")
    assert connect("google_v3", max_texts=2, max_chars=9).limits == Limits(max_texts=2, max_text=9, max_request=18)
    raised = connect("apertium", max_texts=9, max_chars=9000)
    assert raised.limits == Limits(max_texts=1, max_text=4000, max_request=4000, unit="utf8")


def test_a_free_deepl_key_picks_the_free_host():
    settings = ProviderSettings(kind="deepl")
    assert deepl.base_url(settings, "abc:fx") == "https://api-free.deepl.com"
    assert deepl.base_url(settings, "abc") == "https://api.deepl.com"


@pytest.mark.parametrize("base", ["/api", "/api/", "/api/v2", "/api/v2/", "/api/v2/translate"])
def test_a_base_url_may_already_hold_part_of_the_path(base):
    assert join_url(f"http://127.0.0.1{base}?a=1", "/v2/translate") == "http://127.0.0.1/api/v2/translate?a=1"
