"""`doctor` fails a provider that cannot translate, in the provider's own words, whichever languages it offers."""

import json

import pytest
from aiohttp import web

from streams.config.load import settings_of
from streams.errors import ConfigError
from streams.ledger.ledger import Ledger
from streams.local.sandbox.pseudo import translate
from streams.operations.doctor import pairs, providers
from tests.ledger.world import World
from tests.providers.vendor_server import KEY, VendorServer


@pytest.fixture
def server():
    with VendorServer() as running:
        yield running


@pytest.fixture
def configure(server, tmp_path):
    def configure(**tables):
        base = {"kind": "http", "url": server.url_of("http"), "api_key": KEY}
        every = {name: base | table for name, table in tables.items()}
        return settings_of({"providers": every, "state": {"dir": str(tmp_path)}})

    return configure


def offer(server, *offered):
    """The server refuses every other pair. Returns the list of those that it is asked for."""
    asked = []

    async def respond(http):
        body = json.loads(await http.read())
        asked.append(pair := f"{body['source'] or 'auto'}:{body['target']}")
        if pair not in offered and http.path + pair not in offered:
            return web.Response(status=400, text="No such model.")
        return web.json_response({"items": [i | {"text": translate(i["text"], body["target"])} for i in body["items"]]})

    server.respond = respond
    return asked


def levels(settings, *named):
    return [each.level for each in providers.examine(settings, [*map(pairs.parse, named)])]


@pytest.mark.parametrize(
    ("kind", "status", "body", "quoted"),
    [
        ("openai", 400, {"error": {"message": "Your credit balance is too low."}}, "credit balance is too low"),
        ("openai", 400, {"error": {"message": "The model m has been decommissioned."}}, "decommissioned"),
        ("openai", 400, [{"error": {"code": 400, "message": f"API key not valid: {KEY}"}}], "API key not valid"),
        ("azure", 400, {"error": {"code": 400002, "message": "The category is invalid."}}, "category is invalid"),
        ("http", 422, {"detail": "The field q is required."}, "field q is required"),
        ("http", 200, {"result": "Hola"}, "Hola"),
        ("http", 413, "Too large.", "Too large"),
        ("deepl", 429, {"message": "Too many requests."}, "Too many requests"),
    ],
)
def test_any_refusal_is_an_error_that_quotes_the_provider(server, configure, kind, status, body, quoted):
    server.answer(status, body)
    table = {"kind": kind, "url": server.url_of(kind)} | ({"model": "m"} if kind == "openai" else {})

    [found] = providers.examine(configure(default=table), [])

    assert (found.level, quoted in found.detail, KEY in found.detail) == ("error", True, False)


@pytest.mark.parametrize("pair", ["en:es", "auto:en", "de:fr", "ja:en", "zh-TW:de", "th:en", "ko:ja"])
@pytest.mark.parametrize("answer", [None, "", "I'm sorry, but I cannot help with translating that text."])
def test_an_echo_a_blank_or_a_refusal_is_no_translation(server, configure, pair, answer):
    server.translate = lambda texts: texts if answer is None else [answer]
    assert levels(configure(default={}), pair) == ["error"]


def test_pairs_come_from_the_ledger_then_the_configuration_and_one_that_passes_is_enough(server, configure):
    settings = configure(default={"overrides": [{"match": {"language_to": "pt_BR"}, "formality": "more"}]})
    asked = offer(server, "en:pt-br")
    assert (levels(settings), asked) == (["ok"], ["en:pt-br"])
    assert not settings.state_dir().exists()

    world = World(settings)
    world.report("waits", language_to="it")
    world.call(world.report("worked", language_from="de", language_to="fr"))
    with Ledger(settings) as ledger:
        world.feed(ledger)
    asked = offer(server)
    assert (levels(settings), asked) == (["error"], ["de:fr", "auto:it", "en:pt-br", "en:es"])
    offer(server, "auto:it")
    assert levels(settings) == ["ok", "warning"]
    asked = offer(server, "eu:ca")
    assert (levels(settings, "EU:ca"), asked) == (["ok"], ["eu:ca"])


def test_a_fallback_that_is_broken_or_lacks_the_languages_is_warned_of(server, configure):
    first = {"url": f"{server.url}/first", "fallback": ["other", "broken"], "target_languages": {"fi": "fi"}}
    settings = configure(default=first, other={"url": f"{server.url}/other"}, broken={})
    offer(server, "/firsten:fi", "/otheren:es")

    said = [each.detail for each in providers.examine(settings, []) if each.check == "provider default"]

    assert said[1].startswith("At its fallback other: The probe of en:fi failed")
    assert said[2].startswith("Its fallback broken does not work")


@pytest.mark.parametrize("text", ["de", "de:", "de:auto", "a:b:c", "German:fr", "de:f r"])
def test_a_pair_that_is_not_two_tags_is_refused(text):
    with pytest.raises(ConfigError, match="--pair"):
        pairs.parse(text)
