"""What the registry's answers mean for a record: readable, unreadable, or not to be judged yet."""

import json
import sys
from base64 import b64encode
from datetime import UTC, datetime

import pytest

from streams.config.load import settings_of
from streams.core.intake.validate import Refused
from streams.errors import ConfigError, RetranslateError
from streams.local.process import free_ports
from streams.wire import failures
from streams.wire.registry import Held, Registry, outcome_headers
from tests.registry.servers import JOB, framed, job, record_schema


class Reader:
    def __init__(self, url, **options):
        self.now_s = 0
        self.registry = Registry(settings_of({"registry": {"url": url, **options}}).registry, lambda: self.now_s)

    def read(self, value):
        """Decode, having waited for the answer that was asked for."""
        try:
            return failures.decode(value, 1_000_000, self.registry)
        except Held as held:
            held.wait(10)
            return failures.decode(value, 1_000_000, self.registry)


def test_a_producers_own_schema_is_read_as_it_was_written_and_asked_for_once(server):
    own = record_schema(
        trace={"type": "bytes", "logicalType": "decimal", "precision": 4},
        source_text="string",
        id="int",
        language_to={"type": "enum", "name": "Language", "symbols": ["de", "es"]},
        metadata={"type": "map", "values": "string"},
        failed_at={"type": "long", "logicalType": "timestamp-micros"},
    )
    event = job(7) | {"trace": b"\1", "metadata": {"team": "shop"}, "failed_at": datetime(2026, 1, 2, tzinfo=UTC)}
    value, reader = framed(server.add(own), own, event), Reader(server.url)
    assert [reader.read(value), reader.read(value)] == [event, event]
    assert len(server.requests) == 1


def test_metadata_as_json_text_becomes_an_object(server):
    own = record_schema(metadata="string")
    assert Reader(server.url).read(framed(server.add(own), own, {"metadata": '{"a":1}'})) == {"metadata": {"a": 1}}


def test_a_schema_that_refers_to_another_is_read(server):
    place = record_schema("Place", uri="string")
    server.add(place, "place")
    number = server.add(
        record_schema(document="Place"), references=[{"name": "Place", "subject": "place", "version": 1}]
    )
    event = {"document": {"uri": "file:///a"}}
    assert Reader(server.url).read(framed(number, record_schema(document=place), event)) == event


def test_json_in_the_framing_is_read_and_protobuf_is_named(server):
    as_json, as_protobuf = server.add({}, schemaType="JSON"), server.add({}, schemaType="PROTOBUF")
    reader = Reader(server.url)
    assert reader.read(b"\0" + as_json.to_bytes(4) + json.dumps(job("a")).encode()) == job("a")
    with pytest.raises(Refused, match="neither Avro nor JSON"):
        reader.read(b"\0" + as_protobuf.to_bytes(4) + b"\0\1")


@pytest.mark.parametrize(
    "fault",
    [
        (503, b"busy"),
        (401, {"error_code": 40101}),
        (403, {"error_code": 40301}),
        (429, b""),
        (404, b"<html>No such page</html>"),
        (404, {"error_code": 404, "message": "HTTP 404 Not Found"}),
        (200, b"<html>Sign in</html>"),
        (200, {"status": "ok"}),
        (200, b""),
    ],
)
def test_an_answer_that_is_not_about_the_schema_holds_the_record_until_the_registry_recovers(server, fault):
    value, reader = framed(server.add(JOB), JOB, job("a")), Reader(server.url)
    server.fault = fault
    with pytest.raises(Held) as held:
        reader.read(value)
    assert held.value.outage
    server.fault, reader.now_s = None, 1
    assert reader.read(value) == job("a")
    assert reader.registry.outage is None


def test_a_registry_that_cannot_be_reached_holds_the_record():
    with pytest.raises(Held) as held:
        Reader(f"http://127.0.0.1:{free_ports(1)[0]}").read(framed(1, JOB, job("a")))
    assert "cannot be reached" in held.value.outage


def test_an_outage_is_asked_about_less_and_less_often_and_spares_known_schemas(server):
    known, reader = framed(server.add(JOB), JOB, job("a")), Reader(server.url)
    reader.read(known)
    server.fault, asked_at = (503, b""), []
    for reader.now_s in range(40):
        before = len(server.requests)
        with pytest.raises(Held):
            reader.read(framed(2, JOB, job("b")))
        asked_at += [reader.now_s] * (len(server.requests) - before)
    assert asked_at == [0, 1, 2, 3, 5, 9, 17, 27, 37]
    assert reader.read(known) == job("a")


def test_an_unknown_id_is_unreadable_but_not_for_good(server):
    value, reader = framed(1, JOB, job("a")), Reader(server.url)
    for _ in range(3):
        with pytest.raises(Refused, match="does not have the record's schema, id 1"):
            reader.read(value)
    assert len(server.requests) == 1
    server.add(JOB)
    reader.now_s = 6
    assert reader.read(value) == job("a")


def test_an_id_that_no_registry_can_have_is_unreadable_without_asking(server):
    with pytest.raises(Refused, match="impossible schema id"):
        Reader(server.url).read(b"\0\xff\xff\xff\xffbody")
    assert not server.requests


@pytest.mark.parametrize(("damage", "cause"), [(lambda v: v[:-3], "cut short"), (lambda v: v + b"x", "longer")])
def test_a_damaged_body_is_unreadable(server, damage, cause):
    with pytest.raises(Refused, match=cause) as refused:
        Reader(server.url).read(damage(framed(server.add(JOB), JOB, job("a"))))
    assert refused.value.reason == "unreadable"


def test_credentials_are_sent_and_never_shown(server):
    options = {"username": "me", "password": "open:sesame"}
    Reader(server.url, **options).read(framed(server.add(JOB), JOB, job("a")))
    assert server.requests[0][2] == "Basic " + b64encode(b"me:open:sesame").decode()
    assert "sesame" not in repr(settings_of({"registry": {"url": server.url, **options}}))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"url": "127.0.0.1:8081"}, "must start with http"),
        ({"url": "http://me:sesame@127.0.0.1"}, "use username and password"),
        ({"url": "http://127.0.0.1", "username": "me"}, "go together"),
        ({"url": "https://127.0.0.1", "ca": "/no/such.pem"}, "Cannot load registry.ca"),
    ],
)
def test_a_mistake_in_the_table_is_named(table, cause):
    with pytest.raises(ConfigError, match=cause) as error:
        Registry(settings_of({"registry": table}).registry)
    assert "sesame" not in str(error.value)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "confluent_kafka.schema_registry", None)
    with pytest.raises(ConfigError, match=r"retranslate\[registry\]"):
        Reader("http://127.0.0.1")


def test_without_register_the_outcome_schemas_are_only_looked_up(server):
    def headers(register):
        return outcome_headers(settings_of({"registry": {"url": server.url, "register": register}}))

    with pytest.raises(ConfigError, match=r"translation\.success-value does not hold"):
        headers(False)
    assert not server.schemas
    assert headers(True) == headers(False)
    assert headers(False)["dlq"] == b"\0" + server.subjects["translation.dlq-value"].to_bytes(4)


@pytest.mark.parametrize(("status", "cause"), [(409, "incompatible"), (401, "HTTP 401")])
def test_a_registry_that_refuses_the_outcome_schemas_stops_the_start(server, status, cause):
    server.fault = status, {"error_code": status}
    with pytest.raises(RetranslateError, match=cause):
        outcome_headers(settings_of({"registry": {"url": server.url}}))


def test_json_outcomes_need_no_registry(server):
    assert outcome_headers(settings_of({"registry": {"url": server.url}, "topics": {"format": "json"}})) == {}
    assert not server.requests
