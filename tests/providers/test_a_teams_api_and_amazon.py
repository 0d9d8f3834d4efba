"""Jobs go to a team's own API and to Amazon with their options, and no secret or context is written anywhere."""

import json

from tests.providers import aws
from tests.providers.vendor_server import KEY
from tests.support.pipeline import failure

GATEWAY_TOKEN = "gateway-token-4711"
CONTEXT = "A note to Ana"
TEXT = 'The "big" box \\ is here.'


def test_both_kinds_translate_with_their_options(pipeline, server, monkeypatch):
    for name, value in aws.environment(KEY).items():
        monkeypatch.setenv(name, value)
    inhouse = {
        "kind": "custom",
        "url": server.url_of("custom"),
        "api_key": KEY,
        "headers": {"X-Api-Key": "{api_key}", "X-Gateway": GATEWAY_TOKEN},
        "body": {"q": "{text}", "from": "{source}", "to": "{target}", "hint": "{context}"},
        "answer": "result.text",
    }
    german = {"match": {"language_to": "de"}, "formality": "more"}
    amazon = {"kind": "amazon", "url": server.url_of("amazon"), "region": aws.REGION, "overrides": [german]}
    pipeline.configure(providers={"inhouse": inhouse, "aws": amazon})
    run = pipeline.start()
    options = {"glossary": "brands", "context": CONTEXT}
    pipeline.send(
        failure("own", provider="inhouse", source_text=TEXT, language_from="en", options=options),
        failure("cloud", provider="aws", source_text=TEXT, language_to="de_AT", options=options),
    )

    assert [done["translated_text"] for done in pipeline.expect("success", 2)] == [f"es {TEXT}"] * 2
    own, cloud = sorted(map(json.loads, server.bodies), key=lambda body: "Text" in body)
    assert own == {"q": TEXT, "from": "en", "to": "es", "hint": CONTEXT}
    assert (cloud["TerminologyNames"], cloud["Settings"]) == (["brands"], {"Formality": "FORMAL"})
    attempts = {event["provider"]: event for event in pipeline.expect("audit", 2, kind="attempt")}
    assert json.loads(attempts["aws"]["parameters"]) == {"kind": "amazon", "glossary": "brands", "formality": "more"}
    assert "context was not sent" in attempts["aws"]["detail"]
    assert "glossary was not sent" in attempts["inhouse"]["detail"]
    written = run.output() + str(pipeline.read("audit"))
    assert [each for each in (KEY, GATEWAY_TOKEN, CONTEXT) if each in written] == []
