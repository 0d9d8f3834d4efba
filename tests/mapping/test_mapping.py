"""A team's own records become failure events, by the configuration alone."""

import json
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.classifier.router import Router
from streams.config.load import settings_of
from streams.core.events import OUTCOMES
from streams.core.intake.mapping import EVENT_HEADER, FIELDS
from streams.core.intake.validate import IMPORT_HEADER
from streams.errors import ConfigError
from streams.kafka.topology import Topology
from streams.wire.avro import schema

SOUND = {"id": "a1", "language_to": "es", "source_text": "Hi"}


def router(toml):
    provider = {"providers": {"default": {"kind": "http", "url": "http://127.0.0.1:1"}}}
    topology = Topology(2, {}, dict.fromkeys(OUTCOMES, 1_000_000), 0, 1_000_000)
    return Router(settings_of(tomllib.loads(toml) | provider), topology)


def decide(record, toml="", key=None, headers=None):
    origin = {"topic": "theirs", "partition": 0, "offset": 0}
    return router(toml).route(origin, key, json.dumps(record).encode(), headers)[0].decision


def test_fields_come_from_paths_the_key_and_headers():
    toml = """[input.fields]
        id = "$key"
        tenant = "$header.x.tenant"
        source_text = "request.texts.1"
        language_to = "/target.locale/a~1b"
        version = "revision"
        metadata.page = "request.page"
    """
    record = {"request": {"texts": ["No", "Hi"], "page": 4}, "target.locale": {"a/b": "pt_BR"}, "revision": 3}
    job = decide(record | {"priority": 5}, toml, b"sku-1", [("x.tenant", b"old"), ("x.tenant", b"shop")]).job
    assert (job.id, job.tenant, job.text, job.language_to) == ("sku-1", "shop", "Hi", "pt-br")
    assert (job.version, job.priority, job.metadata) == ("3", 5, '{"page":4}')


def test_a_mapped_record_is_the_same_job_as_the_plain_event_and_keeps_its_own_bytes():
    record = {"sku": "a1", "body": "Hi"}
    job = decide(record, '[input]\nfields = {id = "sku", source_text = "body"}\ndefaults = {language_to = "es"}').job
    assert job.key == decide(SOUND).job.key
    assert job.original["value"] == json.dumps(record).encode()


def test_a_default_fills_only_what_is_absent():
    toml = '[input.defaults]\nlanguage_to = "de"\ntenant = "shop"\nmetadata = {team = "a", page = 1}'
    job = decide(SOUND | {"tenant": None, "metadata": {"page": 4}}, toml).job
    assert (job.language_to, job.tenant, json.loads(job.metadata)) == ("es", "shop", {"page": 4, "team": "a"})


def test_a_mapped_field_is_never_taken_from_a_namesake():
    verdict = decide(SOUND, '[input.fields]\nid = "sku"').record
    assert (verdict.reason, verdict.message) == ("invalid", "id is missing.")


def test_an_empty_path_hides_a_field_that_means_something_else():
    record = SOUND | {"format": "A4"}
    assert decide(record).record.reason == "invalid"
    assert decide(record, '[input.fields]\nformat = ""').audit.kind == "scheduled"


def test_binary_keys_stay_different_ids():
    ids = {decide(SOUND, '[input.fields]\nid = "$key"', key).job.id for key in (b"\0\xfe", b"\0\xff")}
    assert len(ids) == 2


def test_a_mapped_remote_job_key_is_removed_from_the_original():
    toml = '[input.fields.document]\nuri = "file"\nremote_job_id = "doc"\nremote_job_key = "secret"'
    record = {"id": 1, "version": "1", "language_to": "es", "file": "file:///a", "doc": "D", "secret": "0A1B2C3D"}
    job = decide(record, toml).job
    assert job.document.remote_job_key == "0A1B2C3D"
    assert b"0A1B2C3D" not in job.original["value"]


PAYLOAD = json.dumps({"sku": "a1", "item": {"body": "Hi"}, "to": ["es"]})
WITH_SCHEMA = {"schema": {"type": "string", "name": "io.debezium.data.Json"}}


@pytest.mark.parametrize(
    ("record", "at"),
    [
        (PAYLOAD, ""),  # Debezium's outbox through a JsonConverter without schemas
        (WITH_SCHEMA | {"payload": PAYLOAD}, "payload."),
        (WITH_SCHEMA | {"payload": {"payload": PAYLOAD, "type": "Failed"}}, "payload.payload."),
        ({"after": json.dumps({"payload": PAYLOAD})}, "after.payload."),
    ],
)
def test_a_path_goes_on_into_json_that_is_inside_a_string(record, at):
    toml = f'[input.fields]\nid = "{at}sku"\nsource_text = "{at}item.body"\nlanguage_to = "{at}to"\n'
    job = decide(record, toml + f'metadata = "{at}item"').job
    assert (job.key, job.metadata) == (decide(SOUND).job.key, '{"body":"Hi"}')


@pytest.mark.parametrize("payload", [SOUND, json.dumps(SOUND)])
def test_an_envelope_s_payload_is_read_under_its_own_names(payload):
    toml = '[input]\npayload = "payload"\nfields = {metadata.type = "type", tenant = "$key.payload"}'
    job = decide({"id": "outer", "type": "Failed", "payload": payload}, toml, b'{"payload": "shop"}').job
    assert (job.id, job.text, job.tenant, job.metadata) == ("a1", "Hi", "shop", '{"type":"Failed"}')


@pytest.mark.parametrize("toml", ['[input]\npayload = "payload"', '[input.fields]\nid = "payload.sku"'])
@pytest.mark.parametrize(("payload", "cause"), [(PAYLOAD[:-3], "payload is not JSON"), ("[" * 9999, "64 levels")])
def test_a_payload_that_cannot_be_read_is_named(toml, payload, cause):
    verdict = decide({"payload": payload}, toml).record
    assert (verdict.reason, cause in verdict.message) == ("unreadable", True)


def test_a_text_that_looks_like_json_stays_a_text():
    toml = '[input.fields]\nsource_text = "body"\nerror_code = "error.code"'
    assert decide(SOUND | {"body": '{"a": 1}', "error": "[E1] Down"}, toml).job.text == '{"a": 1}'


@pytest.mark.parametrize("indent", [None, 1])
def test_a_remote_job_key_inside_a_payload_is_removed_from_the_original(indent):
    document = {"uri": "file:///a", "remote_job_id": "D", "remote_job_key": "0A1B/é2C3D"}
    event = {"id": 1, "version": "1", "language_to": "es", "document": document}
    job = decide({"payload": json.dumps(event, indent=indent)}, '[input]\npayload = "payload"').job
    assert (job.document.remote_job_key, b"2C3D" in job.original["value"]) == ("0A1B/é2C3D", False)
    assert json.loads(json.loads(job.original["value"])["payload"])["id"] == 1


@pytest.mark.parametrize(
    "toml", ['[input.fields]\nlanguage_to = "$header.to"', '[input.defaults]\nlanguage_to = ["de", "fr"]']
)
def test_several_targets_come_from_a_header_or_a_default(toml):
    origin, value = {"topic": "theirs", "partition": 0, "offset": 0}, b'{"id": 1, "source_text": "Hi"}'
    routed = router(toml).route(origin, None, value, [("to", b"de, fr")])
    assert [each.decision.job.language_to for each in routed] == ["de", "fr"]


@pytest.mark.parametrize("header", [EVENT_HEADER, IMPORT_HEADER])
def test_events_from_the_reporter_and_from_import_are_not_mapped(header):
    assert decide(SOUND, '[input.fields]\nid = "sku"', headers=[(header, b"1")]).job.id == "a1"


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('[input.fields]\nsource_txt = "a"', "is it source_text?"),
        ('[input.defaults]\ndocument.url = "a"', "is it document.uri?"),
        ('[input.fields]\nid = "$.sku"', '"$key", "$header.NAME" or a path'),
        ('[input.fields]\nid = "items[0]"', "needs a path such as"),
        ('[input.fields]\ndocument.remote_job_key = "$header.k"', "is a secret"),
    ],
)
def test_a_mistake_in_the_mapping_is_named(toml, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)):
        router(toml)


def test_every_field_of_the_schema_can_be_mapped():
    assert {name for name in FIELDS if "." not in name} == {
        f["name"] for f in json.loads(schema("failure").text)["fields"]
    }


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab0"), inner),
)
EVERY_KIND = """[input]
    fields = {id="a.0", source_text="a.b", tenant="$key", metadata="b", "metadata.x"="0.a", document.uri="b.b"}
    defaults = {language_to = "es", version = "1", metadata.y = 1}
"""


@given(st.dictionaries(st.sampled_from("ab0"), JSON), st.none() | st.binary(max_size=4), st.none() | st.binary())
def test_any_record_gets_a_decision(record, key, header):
    decision = decide(record, EVERY_KIND, key, [("kafka_exception-message", header)])
    assert decision.audit.kind in ("scheduled", "verdict")


CONNECT = "__connect.errors.exception."
CLIENT_ERROR = b"org.springframework.web.client.HttpClientErrorException"


@pytest.mark.parametrize(
    ("headers", "code", "failure_class"),
    [
        ({f"{CONNECT}class.name": b"java.nio.charset.MalformedInputException"}, "MalformedInputException", "fixable"),
        ({f"{CONNECT}message": b"Failed with status 429"}, None, "rate_limited"),
        ({"kafka_dlt-exception-fqcn": b"java.net.SocketTimeoutException"}, "SocketTimeoutException", "transient"),
        (
            {"kafka_exception-cause-fqcn": CLIENT_ERROR, "kafka_exception-message": b"Listener failed; 456 : {}"},
            "456",
            "quota",
        ),
        ({"kafka_exception-message": b"410 of 500 segments were done"}, None, "transient"),
        ({"kafka_dlt-key-exception-fqcn": b"UnicodeError", "kafka_exception-fqcn": None}, None, "transient"),
    ],
)
def test_an_event_without_an_error_takes_it_from_the_headers(headers, code, failure_class):
    audit = decide(SOUND, headers=list(headers.items())).audit
    assert (audit.error_code and audit.error_code.rpartition(".")[2], audit.failure_class) == (
        code,
        failure_class,
    )


def test_an_events_own_error_wins_over_the_headers():
    audit = decide(SOUND | {"error_code": 401}, headers=[("kafka_exception-message", b"429 Slow down")]).audit
    assert (audit.error_code, audit.failure_class) == ("401", "auth")
