"""Glossaries, formality, models and context: which ones a job gets, and how each vendor is told."""

import json

import pytest

from streams.core.calls import NO_OPTIONS, Options
from streams.core.options import covers
from streams.core.row import DOCUMENT, Lane
from streams.errors import ConfigError
from tests.providers.vendor_server import provider_table, request

PARENT = "projects/shop/locations/global"


def lane(to="de", tenant="", source="en", format="text"):
    return Lane("default", tenant, source, to, format)


@pytest.mark.parametrize(
    ("wanted", "covered", "others"),
    [
        ("de", "de de-at de-rch deu de-de.utf-8", "den gsw"),
        ("DE_at", "de-at de-rat de-latn-at", "de de-de"),
        ("zh", "zh-cn zh-tw zh-hant", "yue"),
        ("zh-Hant", "zh-tw zh-rhk zh-cht", "zh zh-cn"),
        ("sr-Latn", "sr-rs-latin b+sr+latn", "sr sr-cyrl"),
        ("no", "nb nb-no", "nn"),
        ("he", "iw iw-il", "yi"),
        ("x-Pirate", "x-pirate x-pirate-old", "x-pirates en"),
    ],
)
def test_a_tag_covers_its_narrower_forms_in_any_spelling(wanted, covered, others):
    assert [tag for tag in f"{covered} {others}".split() if covers(wanted, tag)] == covered.split()
    assert not covers(wanted, "")


def test_the_event_comes_first_then_the_first_override_that_fits_then_the_provider():
    overrides = [
        {"match": {"language_to": "de", "tenant": "kids"}, "formality": "less"},
        {"match": {"language_to": "de"}, "formality": "more", "glossary": "german"},
        {"match": {"language_from": "ja"}, "glossary": ""},
    ]
    facts = provider_table(kind="deepl", glossary="usual", overrides=overrides).facts()
    assert facts.options_for(lane("fr"), None).options == Options("usual")
    assert facts.options_for(lane("de-at", "kids"), None).options == Options("usual", "less")
    assert facts.options_for(lane("de-at", "bank"), None).options == Options("german", "more")
    assert facts.options_for(lane("fr", source="ja"), None).options == NO_OPTIONS
    chosen = facts.options_for(lane(), Options(formality="less"))
    assert (chosen.options, chosen.note) == (Options("german", "less"), None)
    assert json.loads(chosen.parameters) == {"kind": "deepl", "glossary": "german", "formality": "less"}


def test_the_audit_has_the_model_and_only_hashes_of_users_text():
    overrides = [{"match": {"language_to": "ja"}, "model": "large", "instructions": "Sign as Ana"}]
    facts = provider_table(kind="openai", model="small", overrides=overrides).facts()
    first, second = (facts.options_for(lane("ja"), Options(context=text)) for text in ("To Ana", "To Bea"))
    assert (first.model, facts.options_for(lane(), None).model) == ("large", "small")
    assert json.loads(first.parameters).keys() == {"kind", "model", "context_sha256", "instructions_sha256"}
    assert "Ana" not in first.parameters
    assert first.parameters != second.parameters


def test_an_events_option_that_cannot_be_sent_is_named():
    own = Options("g", "more", "About Ana")
    chosen = provider_table(kind="amazon").facts().options_for(lane(), own)
    assert chosen.options == Options("g", "more")
    assert chosen.note == "The option context was not sent: this amazon API has none."
    chosen = provider_table(kind="azure").facts().options_for(lane(), own)
    assert (chosen.options, chosen.parameters, chosen.note.count("not sent")) == (NO_OPTIONS, '{"kind":"azure"}', 3)

    deepl = provider_table(kind="deepl", glossary="usual").facts(uploads_documents=True)
    for chosen, options, why in [
        (deepl.options_for(lane(source=""), None), NO_OPTIONS, "needs language_from"),
        (deepl.options_for(lane(format=DOCUMENT), own), Options("g", "more"), "document API"),
        (deepl.options_for(lane(), own, moved=True), Options("usual", "more", "About Ana"), "another provider"),
    ]:
        assert chosen.options == options
        assert why in chosen.note


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"kind": "azure", "glossary": "g"}, '`glossary` cannot be used: kind = "azure" has no glossary'),
        ({"kind": "google", "glossary": "g"}, "needs Google's v3 API"),
        ({"instructions": "Be brief"}, "has no instructions"),
        ({"overrides": [{"match": {"tenant": "a"}, "model": "m"}]}, r"`overrides\[0\].model` cannot be used"),
        ({"overrides": [{"match": {"tenant": "a"}}]}, r"overrides\[0\]: it needs one of `glossary`"),
        ({"overrides": [{"match": {}, "formality": "more"}]}, "match: it needs one of `tenant`"),
        ({"overrides": [{"match": {"language_to": "German"}, "formality": "more"}]}, "tag: de"),
        ({"overrides": [{"match": {"language": "de"}, "formality": "more"}]}, "did you mean language_to"),
        ({"overrides": [{"match": {"tenant": "a"}, "formality": "formal"}]}, "is not one of"),
    ],
)
def test_a_configured_option_that_cannot_be_sent_is_an_error(table, complaint):
    with pytest.raises(ConfigError, match=complaint):
        provider_table(**{"kind": "deepl"} | table)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("protocol", "options", "added"),
    [
        ("http", Options("g", None, "c"), {"options": {"glossary": "g", "context": "c"}}),
        ("deepl", Options("g", "less", "c"), {"glossary_id": "g", "formality": "less", "context": "c"}),
        ("amazon", Options("g", "prefer_more"), {"TerminologyNames": ["g"], "Settings": {"Formality": "FORMAL"}}),
        ("google_v2", Options(model="nmt"), {"model": "nmt"}),
        (
            "google_v3",
            Options("g", model="general/nmt"),
            {"glossaryConfig": {"glossary": f"{PARENT}/glossaries/g"}, "model": f"{PARENT}/models/general/nmt"},
        ),
    ],
)
async def test_options_reach_the_vendor_in_its_own_words(connect, server, protocol, options, added):
    provider = connect(protocol)
    for each in (NO_OPTIONS, options):
        assert (await provider.call(request("Hi", options=each))).texts == ["es Hi"]
    without, with_options = map(json.loads, server.bodies)
    assert with_options == without | added
    assert not added.keys() & without.keys()


@pytest.mark.anyio
async def test_a_model_that_is_only_a_label_is_not_sent(connect, server):
    provider = connect("http", model="only a label")
    await provider.call(request("Hi", options=provider.settings.facts().options_for(lane(), None).options))
    assert json.loads(server.bodies[0]).keys() == {"source", "target", "format", "items"}


@pytest.mark.anyio
async def test_of_googles_two_translations_the_one_with_the_glossary_is_taken(connect, server):
    both = {"translations": [{"translatedText": "manzana"}], "glossaryTranslations": [{"translatedText": "Apple"}]}
    server.answer(200, both)
    assert (await connect("google_v3").call(request("Apple", options=Options("brands")))).texts == ["Apple"]
