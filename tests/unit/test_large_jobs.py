"""A job stores its text once, though its original event holds it too."""

import json
import lzma
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from streams.core.job import Job
from streams.core.table import TooLarge
from streams.wire import shared_text
from streams.wire.avro import UnknownSchema, schema
from streams.wire.internal import ENVELOPE_BYTES, decode_job, encode_job

NO_LIMIT = 10**9
XZ = b"\xfd7zXZ"
TEXT = 'She said "да/нет" <b>\\ 漢字 😀</b>\n' * 500


def job_of(text, event):
    origin = {"topic": "failures", "partition": 0, "offset": 7}
    return Job(key="k", origin=origin, original={"key": None, "value": event, "headers": []}, text=text)


def as_json(text, **options):
    return json.dumps({"id": 'a "quoted" \\', "source_text": text, "language_to": "es"}, **options).encode()


def one_byte_too_few(job):
    return len(encode_job(job, NO_LIMIT)) + ENVELOPE_BYTES - 1


@pytest.mark.parametrize(
    "event",
    [
        as_json(TEXT),
        as_json(TEXT, ensure_ascii=False),
        as_json(TEXT).replace(b"<", b"\\u003C").replace(b"/", b"\\/"),
        b"\0\0\0\0\xff" + as_json(TEXT),
        b'\xc3\x01"' + TEXT.encode() + b"\0",
    ],
    ids=["escaped", "utf-8", "escaped as Go and PHP do", "framed", "avro"],
)
def test_it_is_stored_without_compression_however_the_event_spells_the_text(event):
    job = job_of(TEXT, event)

    value = encode_job(job, NO_LIMIT)

    assert event in value
    assert len(value) < len(event) + 100
    assert decode_job(value) == job


@given(st.text(st.characters(exclude_categories=()), min_size=1), st.binary(max_size=8))
def test_any_text_comes_back_whatever_comes_before_it_in_the_event(text, before):
    job = job_of(text * 100, before + as_json(text * 100))

    assert decode_job(encode_job(job, NO_LIMIT)) == job


@pytest.mark.parametrize(
    "event", [as_json(TEXT.encode().hex()), b'"' + b'\\"' * 400_000], ids=["encoded", "a string that never ends"]
)
def test_it_is_compressed_if_the_event_does_not_hold_the_text(event):
    job = job_of(TEXT, event)

    value = encode_job(job, one_byte_too_few(job))

    assert value.startswith(XZ)
    assert decode_job(value) == job


def test_what_release_0_1_0_wrote_is_read_and_what_fitted_then_still_fits():
    text = random.Random(1).randbytes(20_000).hex()
    job = job_of(text, as_json(text))
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": 1 << 24}]
    with_the_text_twice = schema("job").encode(asdict(job) | {"text": text.encode()})
    written = lzma.compress(with_the_text_twice, filters=filters)

    assert decode_job(with_the_text_twice) == decode_job(written) == job
    assert decode_job(encode_job(job, len(written) + ENVELOPE_BYTES)) == job
    with pytest.raises(TooLarge):
        encode_job(job, len(written) + ENVELOPE_BYTES - 1)


def test_a_reader_that_knows_only_the_schema_takes_it_for_a_newer_version():
    job = job_of(TEXT, as_json(TEXT))
    value = encode_job(job, NO_LIMIT)

    assert value.startswith(b"\xc3\x01text-at1")
    with pytest.raises(UnknownSchema):
        schema("job").decode(value)


@pytest.mark.parametrize("event", [None, b"other"])
def test_a_damaged_value_raises_the_error_of_any_unreadable_record(event):
    prefix = shared_text.prefix(TEXT.encode(), as_json(TEXT))

    with pytest.raises(ValueError, match="damaged"):
        decode_job(prefix + encode_job(job_of("", event), NO_LIMIT))


def test_a_damaged_compressed_value_raises_the_error_of_any_unreadable_record():
    job = job_of(TEXT, b"other")

    with pytest.raises(ValueError, match="damaged"):
        decode_job(encode_job(job, one_byte_too_few(job))[:-9])
