"""A failure event goes in, and its translation comes out, in either format."""

import pytest

from streams.local.sandbox.pseudo import restore, translate
from tests.support.pipeline import failure


@pytest.mark.parametrize("format", ["json", "avro"])
def test_a_job_goes_through_every_tier_and_comes_out_translated(pipeline, sandbox, format):
    pipeline.configure(topics={"format": format}, providers={"default": {"price_per_million_chars": 20.0}})
    sandbox.fail(match="job a1", status=503, times=2)
    run = pipeline.start()

    [origin] = pipeline.send(failure("a1", tenant="shop", retry_count=0))

    [done] = pipeline.expect("success", 1)
    assert done["translated_text"] == translate("Text of job a1.", "es")
    assert (done["id"], done["tenant"], done["round"], done["attempts"]) == ("a1", "shop", 1, 3)
    assert (done["origin"], done["characters"], done["cost"]) == (origin, 15, pytest.approx(0.0003))
    attempts = pipeline.expect("audit", 3, kind="attempt")
    assert [(event["failure_class"], event["tier"]) for event in attempts] == [
        ("transient", "retry-400ms"),
        ("transient", "retry-800ms"),
        (None, None),
    ]
    assert [len(pipeline.records(f"retry-{tier}")) for tier in ("200ms", "400ms", "800ms")] == [1, 1, 1]
    assert len({call.key for call in sandbox.calls("job a1")}) == 1
    assert pipeline.cli("tail", "success").stdout.count(done["event_id"]) == 1

    texts = {"prose": "# Caf\xc3\xa9\n\n- Run `make` and read [the guide]({url}).\n", "code": "```\nmake all\n```\n"}
    pipeline.send(*(failure(name, format="markdown", source_text=text) for name, text in texts.items()))
    ended = {event["id"]: event for event in pipeline.expect("success", 3)}
    prose, code = ended["prose"], ended["code"]
    assert restore(prose["translated_text"]) == "# Café\n\n- Run `make` and read [the guide]({url}).\n"
    assert prose["translated_text"].startswith(f"# {translate('Café', 'es')}\n")
    assert (prose["format"], prose["repairs"]) == ("markdown", ["mojibake"])
    assert (code["translated_text"], code["characters"], code["copied"]) == (texts["code"], 0, "nothing_to_translate")
    assert not sandbox.calls("make")
    assert run.terminate() == 0
