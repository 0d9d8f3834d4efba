"""A revoked key holds a vendor's jobs; a new key in the file releases them, with no restart and no dead letter."""

from streams.core.calls import PROBE_TEXT
from streams.local.sandbox.pseudo import translate
from tests.providers.vendor_server import KEY
from tests.support.pipeline import failure

REVOKED = "revoked-key-4711"
JOBS = 20


def test_a_rotated_key_file_clears_the_hold(pipeline, server, tmp_path):
    (key_file := tmp_path / "deepl.key").write_text(f"{REVOKED}\n")
    provider = {"kind": "deepl", "url": server.url_of("deepl"), "api_key_file": str(key_file)}
    server.translate = lambda texts: [translate(text, "es") for text in texts]
    pipeline.configure(providers={"default": provider}, retry={"max_attempts": 1})
    run = pipeline.start()
    pipeline.send(*(failure(f"a{n}") for n in range(JOBS)))
    pipeline.expect("audit", kind="held")
    pipeline.wait_for(lambda: any(call.texts == [PROBE_TEXT] for call in server.calls))
    assert pipeline.read("success") == []

    key_file.write_text(f"{KEY}\n")

    texts = sorted(done["translated_text"] for done in pipeline.expect("success", JOBS, timeout_s=90))
    assert texts == sorted(translate(f"Text of job a{n}.", "es") for n in range(JOBS))
    assert pipeline.read("dlq") == []
    paid = [text for call in server.calls if call.key == KEY for text in call.texts if text != PROBE_TEXT]
    assert len(paid) == JOBS
    written = run.output() + str(pipeline.read("audit"))
    assert REVOKED not in written
    assert KEY not in written
