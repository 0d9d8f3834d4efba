"""The parts of the public API that need no broker."""

import ast
import json
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from urllib.error import HTTPError

import httpx
import msgspec
import pytest

import streams
from streams.api.reader import _TYPES
from streams.core.error_codes import classify_error
from streams.local.process import free_ports
from streams.wire.avro import schema

JOB = {"id": "a1", "language_to": "ES", "source_text": "Hi"}
KEY = "sk-0123456789abcdef"
REQUEST = httpx.Request("POST", f"http://127.0.0.1/v2?key=Q{KEY}Q", headers={"Authorization": f"Bearer {KEY}"})


def test_importing_the_package_loads_nothing_heavy():
    script = (
        "import sys, streams; print([m for m in sys.modules if m.startswith(('streams.', 'confluent', 'msgspec'))])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_type_checkers_see_the_same_names_as_the_interpreter():
    tree = ast.parse(Path(streams.__file__).read_text())
    typed = {node.names[0].asname for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)} - {None}
    assert typed == {getattr(streams, name).__name__ for name in streams.__all__}
    assert not hasattr(streams, "report")


def test_the_types_name_only_what_the_schemas_have():
    def names(name):
        return {field["name"] for field in json.loads(schema(name).text)["fields"]}

    assert set(streams.FailureFields.__annotations__) == names("failure")
    for topic, kind in _TYPES.items():
        assert {field.name for field in msgspec.structs.fields(kind)} - names(topic) == {"fields"}


def test_the_job_key_is_the_documented_hash():
    assert (
        streams.job_key(id="a1", language_to="ES", text="Hi") == sha256(b"0:,2:a1,0:,0:,2:es,4:text,2:Hi,").hexdigest()
    )


def test_a_response_and_its_exception_give_the_status_the_body_and_the_hint():
    response = httpx.Response(429, headers={"Retry-After": "7"}, text="Slow down", request=REQUEST)
    with pytest.raises(httpx.HTTPStatusError) as raised:
        response.raise_for_status()
    wanted = JOB | {"error_code": 429, "error_message": "Slow down", "retry_after": "7", "failed_at": 1}
    assert streams.failure(response, **JOB, failed_at=1) == streams.failure(raised.value, **JOB, failed_at=1) == wanted


def test_the_exception_of_another_client_gives_its_status_and_its_hint():
    event = streams.failure(HTTPError("http://127.0.0.1", 429, "Slow down", {"Retry-After": "7"}, None), **JOB)
    assert (event["error_code"], event["retry_after"]) == (429, "7")


def test_a_body_that_was_never_read_is_left_out():
    event = streams.failure(httpx.Response(503, content=iter([b"later"])), **JOB)
    assert (event["error_code"], "error_message" in event) == (503, False)


@pytest.mark.parametrize(
    ("error", "failure_class"),
    [(httpx.ReadTimeout(""), "transient"), (UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad"), "fixable")],
)
def test_an_exception_is_reported_by_a_name_that_the_classifier_knows(error, failure_class):
    event = streams.failure(error, **JOB)
    assert event["error_code"] == type(error).__name__
    assert classify_error(event["error_code"], event.get("error_message")) == failure_class


@pytest.mark.parametrize(
    "error",
    [
        httpx.Response(401, text=f"Incorrect key: {KEY}", request=REQUEST),
        httpx.Response(401, text="x" * 990 + KEY, request=REQUEST),
        ConnectionError(f"No route to https://me:{KEY}@127.0.0.1/v2?q=1&key={KEY}"),
    ],
)
def test_the_callers_key_stays_out_of_the_event(error):
    assert "sk-0" not in streams.failure(error, **JOB)["error_message"]


@pytest.mark.parametrize(
    ("error", "fields", "cause"),
    [
        (None, {"language_to": "Spanish please"}, "BCP 47"),
        (None, {"source_text": None}, "source_text is missing"),
        (None, {"text": "Hi"}, "text is not a field"),
        (None, {"metadata": {"when": object()}}, "JSON cannot carry"),
        ("timeout", {}, "not str"),
    ],
)
def test_an_event_that_could_only_be_dead_lettered_is_refused_at_once(error, fields, cause):
    with pytest.raises(streams.InvalidFailure, match=cause):
        streams.failure(error, **JOB | fields)


def test_an_unreachable_cluster_is_an_error_and_prints_nothing(capfd):
    nowhere = {"kafka": {"bootstrap.servers": f"127.0.0.1:{free_ports(1)[0]}"}}
    with streams.Reporter(nowhere, timeout_s=0.2) as reporter, pytest.raises(streams.DeliveryError, match="refused"):
        reporter.report(**JOB)
    with pytest.raises(streams.DeliveryError, match="closed"):
        reporter.report(**JOB)
    assert capfd.readouterr() == ("", "")
