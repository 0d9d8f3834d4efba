"""Any record on `failures` ends as an outcome that names the cause and keeps the original, and the next goes on."""

import base64
import json
import random
from hashlib import sha256

import pytest

from streams.wire.avro import schema
from tests.scenarios.helpers import set_topic_config
from tests.support.pipeline import failure

TOPICS = ["failures", "retry-200ms", "control", "dedupe-changelog", "success", "dlq", "audit"]
NOISE = random.Random(1).randbytes(990_000).replace(b"\0", b"\xff")

BAD = {
    "null": (None, "unreadable", "null"),
    "empty": (b"", "unreadable", "empty"),
    "binary": (b"\x80\x81\x00", "unreadable", "neither Avro nor UTF-8"),
    "deep": (b"[" * 100_000, "unreadable", "nested"),
    "cut Avro": (schema("failure").encode(failure("cut"))[:20], "unreadable", "cut short"),
    "no language": (json.dumps({"id": "x", "source_text": "Hi"}).encode(), "invalid", "language_to"),
    "mistyped": (json.dumps(failure("x", source_text=["Hi"])).encode(), "invalid", "source_text must be a string"),
    "blank": (json.dumps(failure("x", source_text=" \n")).encode(), "invalid", "blank"),
    "blank once repaired": (json.dumps(failure("x", source_text="\0")).encode(), "invalid", "blank"),
    "unknown provider": (json.dumps(failure("y", provider="other")).encode(), "invalid", "provider"),
}


@pytest.fixture(scope="module")
def pipeline(shared):
    shared.configure(providers={"default": {"max_texts": 50}})
    shared.setup()
    set_topic_config(shared, TOPICS, "max.message.bytes", 1_000_000)
    shared.start()
    return shared


@pytest.mark.parametrize("name", BAD)
def test_a_bad_record_is_a_dead_letter_and_the_next_goes_on(pipeline, name):
    value, reason, cause = BAD[name]
    origin, _ = pipeline.send(value, failure(f"after {name}"), partition=0, key=b"\xff")

    [letter] = pipeline.expect("dlq", 1, origin=origin)
    assert (letter["reason"], bool(letter["advice"])) == (reason, True)
    assert cause in letter["error_message"]
    kept = None if value is None else base64.b64encode(value).decode()
    assert letter["original"] == {"key": "/w==", "value": kept, "headers": []}
    pipeline.expect("success", 1, id=f"after {name}")


def test_odd_headers_are_kept_and_credentials_are_not(pipeline):
    headers = [("bytes", b"\x80\x81"), ("null", None), ("Authorization", b"Bearer s3cret")]
    bad, _ = pipeline.send(b"?", failure("odd headers"), headers=headers)

    [letter] = pipeline.expect("dlq", 1, origin=bad)
    kept = [header["value"] and base64.b64decode(header["value"]) for header in letter["original"]["headers"]]
    assert kept == [b"\x80\x81", None, b"[redacted]"]
    pipeline.expect("success", 1, id="odd headers")


def test_a_record_whose_dead_letter_would_not_fit_gets_a_small_one(pipeline):
    origin, _ = pipeline.send(NOISE, failure("after noise"), partition=0)

    [letter] = pipeline.expect("dlq", 1, origin=origin)
    assert (letter["reason"], letter["original"]) == ("too_large", None)
    assert letter["original_sha256"] == sha256(NOISE).hexdigest()
    pipeline.expect("success", 1, id="after noise")


def test_a_job_that_fits_but_whose_translation_does_not_is_too_large(pipeline):
    text = " ".join(f"Sentence number {n} grows." for n in range(22_000))  # a letter comes back as several bytes
    pipeline.send(failure("grows", source_text=text), failure("after growing"), partition=0)

    [letter] = pipeline.expect("dlq", 1, id="grows")
    assert (letter["reason"], letter["error_code"]) == ("too_large", "record_too_large")
    pipeline.expect("success", 1, id="after growing")


def test_avro_is_read_like_json_and_a_malformed_hint_costs_nothing(pipeline):
    pipeline.send(schema("failure").encode(failure(7, metadata='{"a": [1]}')))
    [done] = pipeline.expect("success", 1, id="7")
    pipeline.send(failure("7", source_text="Text of job 7.", priority="high", retry_count=-1))

    pipeline.expect("audit", 1, kind="duplicate", job_key=done["job_key"])
    assert done["metadata"] == {"a": [1]}
    details = {event["detail"] for event in pipeline.read("audit", kind="scheduled", id="7")}
    assert details == {None, "Ignored as malformed: retry_count, priority."}


@pytest.mark.parametrize("value", [failure("wrong topic"), schema("failure").encode(failure("wrong topic"))], ids=type)
def test_a_stranger_s_record_on_a_tier_does_not_stop_the_worker(pipeline, value):
    [origin] = pipeline.send(value, topic="retry-200ms")

    [letter] = pipeline.expect("dlq", 1, origin=origin)
    assert "Only the pipeline may write" in letter["error_message"]
