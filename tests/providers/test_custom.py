"""A team's own JSON API, by a template and a JMESPath."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.config.templates import filled
from streams.core.calls import Options
from streams.errors import ConfigError
from tests.providers.vendor_server import KEY, PROBE, provider_table, request

pytestmark = pytest.mark.anyio

ONE = {"body": {"q": "{text}", "from": "{source}", "to": "{target}"}, "answer": "result.text"}
MANY = {"body": {"q": "{texts}"}, "answer": "results[].text", "max_texts": 2}


@given(st.text() | st.sampled_from(['", "to": "xx', "{api_key}", "{target}", "\\u0041"]))
def test_a_text_is_a_value_whatever_it_holds(text):
    template = {"jobs": [{"q": "{text}", "n": 1}], "to": "{target}", "note": "Keep {name} as it is"}
    values = {"text": text, "target": "es", "api_key": KEY}
    assert filled(template, values) == {"jobs": [{"q": text, "n": 1}], "to": "es", "note": "Keep {name} as it is"}


async def test_every_placeholder_is_filled_and_an_option_that_is_not_set_is_left_out(connect, server):
    names = ("text", "source", "target", "format", "key", "api_key", "glossary", "formality", "context", "model")
    provider = connect("custom", body=[{name: f"{{{name}}}" for name in names}], answer="[0]", model="m1")
    server.answer(200, ["Hola"])
    await provider.call(request("Hi", source=None, options=Options("g", None, "A greeting", "m2")))
    assert (await provider.call(request("Hi", target="pt-br"))).texts == ["Hola"]
    usual = {"text": "Hi", "format": "text", "key": "k0", "api_key": KEY}
    assert list(map(json.loads, server.bodies)) == [
        [usual | {"source": None, "target": "es", "glossary": "g", "context": "A greeting", "model": "m2"}],
        [usual | {"source": "en", "target": "pt-br"}],
    ]
    assert "Authorization" not in server.requests[0].headers  # the template says where the key goes
    assert server.requests[0].headers["Idempotency-Key"] == '"k0"'


async def test_tags_and_detection_can_be_given_the_apis_own_codes(connect, server):
    provider = connect("custom", **ONE, source_languages={"auto": "detect"}, target_languages={"zh_TW": "cht"})
    server.answer(200, {"result": {"text": "好"}})
    await provider.call(request("Hi", source=None, target="zh-tw"))
    assert json.loads(server.bodies[0]) == {"q": "Hi", "from": "detect", "to": "cht"}


@pytest.mark.parametrize(
    ("settings", "reply"),
    [
        (ONE, {"result": {"translation": "Hola"}}),
        (ONE, {"result": {"text": 7}}),
        (ONE, {"result": {"text": {"es": "Hola"}}}),
        (ONE | {"answer": "join('', result)"}, {"result": None}),
        (MANY, {"results": [{"translation": "Hola"}]}),
        (MANY, {"results": [{"text": 7}]}),
        (MANY | {"answer": "results[0].text"}, {"results": [{"text": "Hola"}]}),
    ],
)
async def test_a_reply_of_another_shape_is_the_providers_trouble_and_is_quoted(connect, server, settings, reply):
    server.answer(200, reply)
    failure = await connect("custom", **settings).probe(PROBE)
    assert (failure.failure_class, failure.code) == ("transient", "unreadable_reply")
    assert "`answer` finds" in failure.message
    assert "`body`" in failure.advice
    assert json.dumps(reply) in failure.message


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (400, {"error": {"code": "unsupported_language"}}, "permanent"),
        (400, {"code": "quota_exceeded"}, "quota"),
        (400, {"detail": "The text is too long"}, "fixable"),
        (503, {"code": "400035"}, "transient"),
    ],
)
async def test_an_error_is_classed_by_its_name_and_status(connect, server, status, body, expected):
    server.answer(status, body)
    assert (await connect("custom").call(request("Hi"))).failure_class == expected


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"body": None, "answer": None}, "needs `body`, `answer`"),
        ({"url": None}, "needs `url`"),
        ({"url": "http://127.0.0.1/{target}?s3c"}, "`url` holds {target}"),
        ({"body": {"q": "s3c: {text}"}}, '`body.q` must be exactly "{text}"'),
        ({"body": {"q": [{"t": "{{ Text }}"}]}}, r'`body.q\[0\].t` must be exactly "{text}"'),
        ({"body": {"q": "{text}", "pair": "{source}|{target}"}}, "`body.pair` must be exactly"),
        ({"body": {"q": "{text}", "to": "{lang}"}}, "unknown placeholder {lang}; there are {text}"),
        ({"body": {"{target}": "{text}"}}, "placeholder in a key"),
        ({"body": {"to": "{target}"}}, "needs either"),
        ({"body": {"a": "{text}", "b": "{texts}"}}, "needs either"),
        ({"body": {"q": "{text}", "n": float("nan")}}, "finite"),
        ({"body": '{"q": "{text}", "token": "s3c"}'}, "body"),
        ({"body": {"q": "{text}", "token": "{api_key}"}}, "needs `api_key`"),
        ({"max_texts": 2}, 'needs "{texts}"'),
        ({"formality": "more"}, 'needs "{formality}" in `body`'),
        ({"answer": "$.result.text"}, "`answer` is not a JMESPath"),
        ({"answer": "result["}, "`answer` is not a JMESPath"),
        ({"answer": "first(result)"}, "Unknown function"),
        ({"kind": "http"}, 'only to kind = "custom"'),
    ],
)
def test_a_mistake_is_told_at_load(change, complaint):
    table = {"kind": "custom", "url": "http://127.0.0.1"} | ONE | change
    with pytest.raises(ConfigError, match=complaint) as raised:
        provider_table(**{key: value for key, value in table.items() if value is not None})
    assert "s3c" not in str(raised.value)
