"""Vendors' documented and reported errors get their class. Each case in the file credits its source."""

import json
from pathlib import Path

import pytest

from streams.core.error_codes import classify_error
from tests.providers.vendor_server import request

CASES = [json.loads(line) for line in Path(__file__).with_name("recorded_errors.jsonl").read_text().splitlines()]
ERRORS = [case for case in CASES if case["status"] != 200]
PROTOCOL_OF = {"idempotency": "http", "azure_document": "azure"}


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case['provider']}-{case['status']}")


def reported(case):
    """The most specific code and the message, as a producer would copy them from the reply."""
    body = case["body"] or {}
    error = body.get("error", body)
    if isinstance(error, str):
        return str(case["status"]), error
    reasons = [entry["reason"] for entry in error.get("details", []) + error.get("errors", [])]
    names = [*(name for name in reasons if name != "invalid"), error.get("__type"), error.get("code")]
    code = next(filter(None, [*names, case["status"]]))
    return str(code), error.get("explanation") or error.get("message") or error.get("Message")


@pytest.mark.anyio
@each(CASES)
async def test_a_reply_to_our_own_call_gets_its_class(connect, server, case):
    server.answer(case["status"], case["body"], case["headers"])
    failure = await connect(PROTOCOL_OF.get(case["provider"], case["provider"])).call(request("Hi"))
    assert failure.failure_class == case["expect"]


@each([case for case in ERRORS if case["provider"] != "idempotency"])
def test_the_same_error_gets_its_class_when_a_producer_reports_it(case):
    code, message = reported(case)
    expected = case["expect"]
    # Unless the code itself blames the job, our own request is worth one call.
    if expected in ("permanent", "review") and code not in ("400019", "400035", "400036"):
        expected = {404: "auth", 503: "transient"}.get(case["status"], "fixable")
    assert classify_error(code, message) == expected


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("protocol", "status", "error", "expected"),
    [
        ("azure", 403, {"code": 403001}, "quota"),
        ("azure", 401, {"code": 401001}, "auth"),
        ("azure", 400, {"code": 400999}, "permanent"),
        ("google_v2", 403, {"errors": [{"reason": "rateLimitExceeded"}]}, "rate_limited"),
        ("google_v3", 429, {"status": "RESOURCE_EXHAUSTED", "message": "Quota exceeded: chars per day"}, "quota"),
        ("google_v3", 429, {"status": "RESOURCE_EXHAUSTED", "message": "Quota exceeded: per minute"}, "rate_limited"),
        ("libretranslate", 429, "Slowdown: 20 per 1 minute", "rate_limited"),
        ("openai", 429, {"type": "insufficient_quota", "code": "a_new_code"}, "quota"),
        ("openai", 400, {"type": "invalid_request_error", "code": "context_length_exceeded"}, "fixable"),
        ("openai", 401, {"type": "invalid_request_error", "code": None}, "auth"),
        ("openai", 404, {"type": "invalid_request_error", "code": "model_not_found"}, "auth"),
        ("openai", 403, {"code": 403, "message": "Your input was flagged"}, "review"),
        ("openai", 200, {"code": 429, "message": "Busy"}, "rate_limited"),
        ("openai", 200, {"message": "The model went away"}, "transient"),
    ],
)
async def test_other_errors_are_classed_by_their_structure(connect, server, protocol, status, error, expected):
    server.answer(status, {"error": error})
    assert (await connect(protocol).call(request("Hi"))).failure_class == expected


@pytest.mark.anyio
@pytest.mark.parametrize("protocol", ["openai", "google_v2", "azure"])
@pytest.mark.parametrize("in_array", [False, True])
@pytest.mark.parametrize(
    ("message", "expected"),
    [("API key not valid.", "auth"), ("Your credit balance is too low to use this API.", "quota")],
)
async def test_a_400_about_the_account_is_not_the_jobs(connect, server, protocol, in_array, message, expected):
    body = {"error": {"code": 400, "type": "invalid_request_error", "message": message, "status": "INVALID_ARGUMENT"}}
    server.answer(400, [body] if in_array else body)
    failure = await connect(protocol).call(request("Hi"))
    assert (failure.failure_class, failure.message) == (expected, message)
