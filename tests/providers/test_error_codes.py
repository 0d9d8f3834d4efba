"""What producers report."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.calls import FailureClass
from streams.core.error_codes import classify_error

CODES = {
    "transient": "504|HTTP 503|HTTP/1.1 502 Bad Gateway|408|ETIMEDOUT|econnreset|httpx.ReadTimeout|TimeoutError"
    "|java.net.SocketTimeoutException|StatusCode.UNAVAILABLE|408001|E1042|APP-410|4040|0|-1|",
    "rate_limited": "429|HTTP 429|http_429|429 Too Many Requests|429.0|529|429001|RESOURCE_EXHAUSTED|RateLimitError"
    "|com.amazonaws.translate#ThrottlingException|400 TooManyRequestsException|userRateLimitExceeded",
    "fixable": "400|413|422|Bad Request|UnicodeDecodeError|java.nio.charset.MalformedInputException|ENCODING_ERROR"
    "|TEXT_TOO_LONG|400050|LimitExceededException|context_length_exceeded|INVALID_ARGUMENT",
    "auth": "401|403|404|302|Forbidden|401001|UNAUTHENTICATED|AccessDeniedException|deepl.AuthorizationException",
    "quota": "402|456|403001|insufficient_quota|QuotaExceededException|BILLING_DISABLED",
    "permanent": "410|415|400036|UNSUPPORTED_LANGUAGE|UnsupportedLanguagePairException",
    "review": "SENSITIVE_CONTENT|content_filter|DetectedLanguageLowConfidenceException|400000",
}


@pytest.mark.parametrize("expected", CODES)
def test_a_code_alone_gives_the_class(expected):
    classes = {code: classify_error(code, None, None) for code in CODES[expected].split("|")}
    assert classes == dict.fromkeys(classes, expected)


@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [
        ("400", "Unsupported language pair", "permanent"),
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
    assert classify_error(code, message, None) == expected


@pytest.mark.parametrize("code", ["504", "ETIMEDOUT", "E1042"])
def test_the_message_does_not_overrule_any_other_code(code):
    assert classify_error(code, "While translating 'Unsupported language, invalid API key'", None) == "transient"


def test_the_kind_settles_what_vendors_use_differently():
    assert [classify_error("404", None, kind) for kind in ("google", "deepl")] == ["permanent", "auth"]
    assert [classify_error("InvalidArgument", None, kind) for kind in ("azure", "google")] == ["permanent", "fixable"]


@given(st.none() | st.text(st.characters()), st.none() | st.text(st.characters()))
def test_anything_gets_a_class(code, message):
    assert classify_error(code, message, None) in get_args(FailureClass)
