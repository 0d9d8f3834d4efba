"""What producers report."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.calls import FailureClass
from streams.core.error_codes import classify_error, classify_reply, classify_status

CODES = {
    "transient": "504|HTTP 503|HTTP/1.1 502 Bad Gateway|408|ETIMEDOUT|econnreset|httpx.ReadTimeout|TimeoutError"
    "|java.net.SocketTimeoutException|StatusCode.UNAVAILABLE|408001|E1042|APP-410|4040|0|-1|499"
    "|ORD-400035|job.400035|400000 ms",
    "rate_limited": "429|HTTP 429|http_429|429 Too Many Requests|429.0|529|429001|RESOURCE_EXHAUSTED|RateLimitError"
    "|com.amazonaws.translate#ThrottlingException|400 TooManyRequestsException|userRateLimitExceeded",
    "fixable": "400|413|422|Bad Request|UnicodeDecodeError|java.nio.charset.MalformedInputException|ENCODING_ERROR"
    "|TEXT_TOO_LONG|400050|LimitExceededException|context_length_exceeded|INVALID_ARGUMENT"
    "|410|415|451|400000|400002|400079|InvalidRequestException|NOT_FOUND|content_filter is down",
    "auth": "401|403|404|407|302|Forbidden|401001|UNAUTHENTICATED|AccessDeniedException|deepl.AuthorizationException",
    "quota": "402|456|403001|insufficient_quota|QuotaExceededException|BILLING_DISABLED",
    "permanent": "400036|UNSUPPORTED_LANGUAGE|UnsupportedLanguagePairException|400 unsupported_format",
    "review": "SENSITIVE_CONTENT|content_filter|DetectedLanguageLowConfidenceException",
}


@pytest.mark.parametrize("expected", CODES)
def test_a_code_alone_gives_the_class(expected):
    classes = {code: classify_error(code, None) for code in CODES[expected].split("|")}
    assert classes == dict.fromkeys(classes, expected)


@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [
        ("400", "Unsupported language pair", "fixable"),
        ("400", '{"error": {"code": 400036, "message": "The target language is not valid."}}', "permanent"),
        ("403", '{"error":{"code":403001,"message":"No"}}', "quota"),
        (None, "pii_detected: a card number", "review"),
        (None, "Error code: 429 - {'error': {'type': 'insufficient_quota'}}", "quota"),
        (None, "urllib.error.HTTPError: HTTP Error 407: Proxy Authentication Required", "auth"),
        (None, "Client error '429 Too Many Requests' for url 'https://mt.example'", "rate_limited"),
        (None, "Response status code does not indicate success: 401 (Unauthorized).", "auth"),
        (None, "Translate failed (Service: Translate, Status Code: 429, Request ID: 400035)", "rate_limited"),
        ("400", "API key not valid. Please pass a valid API key.", "auth"),
        ("400", "Unsupported character in language sample", "fixable"),
        ("403", "User Rate Limit Exceeded", "rate_limited"),
        ("429", "Slowdown: 1000 per 1 day", "quota"),
        ("429", "Limit reached: requests per min. Add a payment method to raise your daily cap.", "rate_limited"),
        (None, "429 Client Error: Too Many Requests", "rate_limited"),
        (None, "'utf-8' codec can't decode byte 0xe9", "fixable"),
        ("HTTPError", "Request failed with status code 401", "auth"),
        ("ClientError", "An error occurred (UnsupportedLanguagePairException) when calling TranslateText", "permanent"),
        (None, "Gave up after 401 ms; the internal quota service was slow", "transient"),
    ],
)
def test_the_message_refines_an_ambiguous_code(code, message, expected):
    assert classify_error(code, message) == expected


# Model-written, after public bug reports.
@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [
        ("ERR_BAD_REQUEST", "Request failed with status code 429", "rate_limited"),
        ("499", "The operation was cancelled.", "transient"),
        (None, "Translating product 400019 failed: read timed out", "transient"),
        (None, "410 of 500 segments translated before the connection dropped", "transient"),
        (None, "503 Server Error: Service Unavailable for url: https://mt.example/t?content_filter=off", "transient"),
        (None, "Timed out after 400000 ms", "transient"),
        (None, "Failed; request id 400035", "transient"),
        (None, "400035", "transient"),
        (None, "invalid_language: the detector timed out", "transient"),
        (None, "Promo code 401 was not translated", "transient"),
        (None, "Error: 403 rows were left", "transient"),
        (None, "Error 401.5 s into the call", "transient"),
        (None, "No answer from https://mt.example/t?status=401", "transient"),
        (None, "Timed out waiting for the content_filter service; the time exceeded the limit", "transient"),
        ("503", '{"code": "content_filter"}', "transient"),
    ],
)
def test_only_structure_makes_a_number_or_a_name_a_code(code, message, expected):
    assert classify_error(code, message) == expected


@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [
        ("400", "Your credit balance is too low to use this API.", "quota"),
        ("invalid_request_error", "Your credit balance is too low to use this API.", "quota"),
        ("400", "The model `m-1` has been decommissioned and is no longer supported.", "auth"),
        ("410", "The model m-1 has reached its end of life.", "auth"),
        ("400", '[{"error": {"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT"}}]', "auth"),
        ("InvalidRequest", "The API key is invalid.", "auth"),
        ("400002", "The category parameter is invalid.", "fixable"),
    ],
)
def test_the_provider_s_trouble_ends_no_job(code, message, expected):
    assert classify_error(code, message) == expected


WORDS = "400035 400000 410 415 status code error unsupported language content_filter sensitive content policy flagged"


@given(st.none() | st.integers(100, 599).map(str), st.lists(st.sampled_from(WORDS.split()), min_size=2).map(" ".join))
def test_no_status_and_no_sentence_ends_a_job_uncalled(code, message):
    assert classify_error(code, message) not in ("permanent", "review")


def test_a_language_that_the_provider_lacks_is_left_to_its_fallback():
    def classed(code):
        return classify_error(code, None, has_fallback=True)

    assert {classed("unsupported_language"), classed("400036")} == {"fixable"}
    assert (classed("unsupported_format"), classed("pii_detected")) == ("permanent", "review")


def test_a_provider_s_499_is_transient_and_its_407_is_auth():
    for status, expected in [(499, "transient"), (407, "auth")]:
        assert classify_status(status) == classify_reply(status, [], "The operation was cancelled.")[0] == expected


@pytest.mark.parametrize("code", ["504", "ETIMEDOUT", "E1042"])
def test_the_message_does_not_overrule_any_other_code(code):
    assert classify_error(code, "While translating 'Unsupported language, invalid API key'") == "transient"


@given(st.none() | st.text(st.characters()), st.none() | st.text(st.characters()))
def test_anything_gets_a_class(code, message):
    assert classify_error(code, message) in get_args(FailureClass)
