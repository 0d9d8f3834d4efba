"""The sandbox speaks the `http` protocol, bills truthfully and fails as it is told to."""

import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime

import httpx
import pytest

from streams.errors import ConfigError
from streams.local.sandbox.meter import Meter
from streams.local.sandbox.pseudo import translate
from streams.local.sandbox.server import Sandbox
from tests.support.waiting import wait_for

TEXT = "Hello {name}, your order has left our warehouse."


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False) as each:
        yield each


@pytest.fixture
def post(client, sandbox):
    def send(*texts, key=None, **options):
        items = [{"key": key or text, "text": text} for text in texts]
        return client.post(sandbox.url, json={"source": None, "target": "es", "items": items}, **options)

    return send


def test_items_come_back_translated_under_their_keys_and_are_logged(post, sandbox):
    answer = post("one", "three", headers={"Idempotency-Key": '"k"'}).json()
    assert answer["items"] == [{"key": "one", "text": "⟦pseudo-es⟧ṍṅḛ"}, {"key": "three", "text": "⟦pseudo-es⟧ṫḣṙḛḛ"}]
    assert [(c.request, c.text, c.status, c.billed, c.idempotency_key) for c in sandbox.calls()] == [
        (1, "one", 200, 3, '"k"'),
        (1, "three", 200, 5, '"k"'),
    ]


@pytest.mark.parametrize(("idempotent", "characters", "again"), [(False, 8, 1), (True, 4, 0)])
def test_a_repeated_key_is_billed_again_unless_keys_are_honoured(post, sandbox, idempotent, characters, again):
    sandbox.api.idempotent = idempotent
    assert post("once").json() == post("once").json()
    assert (sandbox.meter().billed_characters, sandbox.meter().billed_again) == (characters, again)


def test_a_key_reused_with_other_text_is_refused_and_not_billed(post, sandbox):
    sandbox.api.idempotent = True
    assert [post("one", key="k").status_code, post("other", key="k").status_code] == [200, 422]
    assert post("a", "b", key="j").status_code == 422
    assert sandbox.meter().billed_characters == 3


def test_the_api_key_guards_translation_and_control(post, sandbox, client):
    sandbox.api.api_key = "secret"
    assert post("a").status_code == client.get(f"{sandbox.url}/sandbox/calls").status_code == 401
    assert post("a", headers={"Authorization": "Bearer secret"}).status_code == 200
    assert [call.billed for call in sandbox.calls()] == [0, 1]


@pytest.mark.parametrize("body", [b"", b"\xff", b"[" * 100_000, b'{"target": "es", "items": []}'], ids=range(4))
def test_a_malformed_request_gets_400(client, sandbox, body):
    assert client.post(sandbox.url, content=body).status_code == 400


def test_a_fault_hits_matching_texts_the_given_number_of_times(post, sandbox):
    sandbox.fail(match="bad", times=2, status=503, body="busy", headers={"X-Reason": "load"})
    answers = [post(text) for text in ("bad", "good", "too bad", "bad")]
    assert [each.status_code for each in answers] == [503, 200, 503, 200]
    assert (answers[0].text, answers[0].headers["X-Reason"]) == ("busy", "load")
    assert [call.billed for call in sandbox.calls()] == [0, 4, 0, 3]


def test_retry_after_comes_in_both_forms(post, sandbox):
    sandbox.fail(status=429, retry_after=7, times=1)
    sandbox.fail(status=429, retry_after=7, retry_after_form="date")
    assert post("a").headers["Retry-After"] == "7"
    before = time.time()
    assert before + 7 <= parsedate_to_datetime(post("a").headers["Retry-After"]).timestamp() <= time.time() + 8


def test_a_size_limit_refuses_only_longer_texts(post, sandbox):
    sandbox.fail(max_chars=3)
    assert [post("abc").status_code, post("abcd").status_code] == [200, 413]


@pytest.mark.parametrize(("action", "billed"), [("reset", 0), ("bill_then_drop", 3)])
def test_a_dropped_connection_has_no_status(post, sandbox, action, billed):
    sandbox.fail(action=action)
    with pytest.raises(httpx.ReadError):
        post("abc")
    assert [(call.status, call.billed) for call in sandbox.calls()] == [(None, billed)]


@pytest.mark.parametrize(("action", "billed"), [("hang", 0), ("bill_then_hang", 3), ("trickle", 3)])
def test_a_held_call_delays_no_other_and_ends_when_cleared(post, sandbox, action, billed):
    sandbox.fail(match="abc", action=action)
    with ThreadPoolExecutor() as pool:
        held = pool.submit(post, "abc")
        wait_for(sandbox.calls)
        assert post("other").status_code == 200
        assert (sandbox.meter().in_flight, sandbox.calls("abc")[0].billed) == (1, billed)
        sandbox.clear()
        assert held.result().json()["items"][0]["text"] == translate("abc", "es")
    assert (sandbox.meter().peak_in_flight, sandbox.meter().billed_characters) == (2, 8)


def test_a_caller_that_gives_up_during_a_delay_has_paid_and_is_no_longer_in_flight(post, sandbox):
    sandbox.fail(delay=600)
    with pytest.raises(httpx.ReadTimeout):
        post("abc", timeout=httpx.Timeout(5, read=0.2))
    wait_for(lambda: sandbox.meter().requests and not sandbox.meter().in_flight)
    assert sandbox.meter().billed_characters == 3


@pytest.mark.parametrize(
    ("action", "text"),
    [
        ("empty", ""),
        ("unchanged", TEXT),
        ("truncated", translate(TEXT, "es")[:5]),
        ("drop_placeholder", translate(TEXT, "es").replace("{name}", "")),
        ("rename_placeholder", translate(TEXT, "es").replace("{name}", "{x}")),
        ("huge", translate(TEXT, "es").ljust(500, "x")),
    ],
    ids=lambda value: value[:18],
)
def test_a_wrong_text_spoils_only_the_item_that_matches(post, sandbox, action, text):
    sandbox.fail(match="Hello", action=action, size=500)
    assert [item["text"] for item in post(TEXT, "b").json()["items"]] == [text, translate("b", "es")]


@pytest.mark.parametrize(("action", "start"), [("html", "<!DOCTYPE"), ("cut_json", '{"items"'), ("empty_body", "")])
def test_a_200_can_be_unreadable(post, sandbox, action, start):
    sandbox.fail(action=action)
    answer = post("a")
    assert (answer.status_code, answer.text[: len(start) or None]) == (200, start)
    with pytest.raises(ValueError, match=r"Expecting|Unterminated"):
        answer.json()


def test_a_200_can_lack_an_item(post, sandbox):
    sandbox.fail(action="wrong_count")
    assert [item["key"] for item in post("a", "b").json()["items"]] == ["a"]


def test_faults_are_scripted_and_the_meter_is_read_over_http(post, sandbox, client):
    faults = f"{sandbox.url}/sandbox/faults"
    client.post(faults, json=[{"match": "a", "status": 500}, {"match": "b", "status": 502}])
    assert post("a").status_code == 500
    assert client.delete(faults, params={"match": "b"}).json() == [{"match": "a", "status": 500, "used": 1}]
    assert post("b").status_code == 200
    assert client.get(f"{sandbox.url}/sandbox/meter").json()["billed_characters"] == 1
    assert [call["status"] for call in client.get(f"{sandbox.url}/sandbox/calls").json()] == [500, 200]
    assert "statuss" in client.post(faults, json={"statuss": 500}).json()["error"]
    assert client.post(faults, json={"status": 500}, headers={"Origin": "null"}).status_code == 403


@pytest.mark.parametrize(
    "fault",
    [{}, {"action": "hang", "status": 500}, {"delay": 1, "retry_after": 1}, {"status": 500, "headers": {"A": "\n"}}],
)
def test_a_fault_that_makes_no_sense_is_refused(sandbox, fault):
    with pytest.raises(ConfigError, match="Not a valid fault"):
        sandbox.fail(**fault)


def test_it_can_go_away_and_come_back_with_its_meter(post, sandbox):
    sandbox.fail(action="bill_then_hang")
    with ThreadPoolExecutor() as pool:
        held = pool.submit(post, "a")
        wait_for(sandbox.calls)
        sandbox.stop()
        assert isinstance(held.exception(), httpx.TransportError)
    sandbox.start()
    assert post("b").status_code == 200
    assert (sandbox.meter().billed_items, sandbox.meter().in_flight) == (2, 0)


def test_a_document_outlives_a_restart_and_is_billed_on_the_same_meter(sandbox, client):
    job = client.post(f"{sandbox.url}/v2/document", data={"target_lang": "ES"}, files={"file": ("a.txt", b"Hi")}).json()
    sandbox.stop()
    sandbox.start()
    result = client.post(f"{sandbox.url}/v2/document/{job['document_id']}/result", json=job)
    assert (result.text, sandbox.meter().billed_characters) == (translate("Hi", "es"), 2)


def test_a_taken_port_is_named(sandbox):
    with pytest.raises(ConfigError, match=f"cannot listen on 127.0.0.1:{sandbox.port}"):
        Sandbox(port=sandbox.port).start()


def test_concurrency_is_integrated_over_time():
    meter = Meter()
    meter.begin(1, now=100)
    meter.begin(1, now=101)
    meter.end(now=103)
    assert (meter.read(now=104).busy_s, meter.read(now=104).span_s) == (6, 4)
    meter.end(now=105)
    assert (meter.read(now=200).busy_s, meter.read(now=200).span_s, meter.read(now=200).peak_in_flight) == (7, 5, 2)
