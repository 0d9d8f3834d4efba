"""Amazon's credential chain and Google's default credentials, from files and servers that the tests set up."""

import asyncio
import json
import sys
import threading
from datetime import UTC, datetime, timedelta
from time import monotonic

import pytest

from streams.core.calls import Options, Translated
from streams.errors import ConfigError
from streams.providers import credentials
from streams.providers.credentials import Grant, RenewedCredentials, sign_in_failed
from tests.providers import aws
from tests.providers.vendor_server import KEY, PROBE, request, service_account_file

pytestmark = pytest.mark.anyio


@pytest.fixture
def amazon(connect, monkeypatch):
    """Builds a provider that has no keys in its environment."""

    def build(**settings):
        provider = connect("amazon", **settings)
        for name in aws.environment(KEY):
            monkeypatch.delenv(name)
        return provider

    return build


def set_file(monkeypatch, variable, path, content):
    path.write_text(content)
    monkeypatch.setenv(variable, str(path))


async def test_missing_and_then_replaced_aws_keys_need_no_restart(amazon, server, tmp_path, monkeypatch):
    provider = amazon()
    failure = await provider.probe(PROBE)
    assert (failure.failure_class, failure.possibly_billed, server.requests) == ("auth", False, [])
    assert "No AWS credentials" in failure.message
    results = []
    for secret in ("revoked", KEY):
        keys = f"[default]\naws_access_key_id = {aws.ACCESS_KEY}\naws_secret_access_key = {secret}\n"
        set_file(monkeypatch, "AWS_SHARED_CREDENTIALS_FILE", tmp_path / "credentials", keys)
        results.append(await provider.probe(PROBE))
    assert (results[0].code, results[1].texts) == ("InvalidSignatureException", ["es hello"])


async def test_temporary_aws_keys_are_renewed_and_their_tokens_stay_secret(amazon, server, tmp_path, monkeypatch):
    provider, issued = amazon(), tmp_path / "issued.json"
    set_file(monkeypatch, "AWS_CONFIG_FILE", tmp_path / "config", f"[default]\ncredential_process = cat {issued}\n")
    for token, life_s in (("first-token", 12), ("second-token", 3600), ("not-needed-yet", 3600)):
        expiry = (datetime.now(UTC) + timedelta(seconds=life_s)).isoformat()
        keys = {"AccessKeyId": aws.ACCESS_KEY, "SecretAccessKey": KEY, "SessionToken": token, "Expiration": expiry}
        issued.write_text(json.dumps({"Version": 1, **keys}))
        assert isinstance(await provider.probe(PROBE), Translated)
    tokens = [http.headers["X-Amz-Security-Token"] for http in server.requests]
    assert tokens == ["first-token", "second-token", "second-token"]
    server.answer(400, {"message": "x-amz-security-token:first-token or second-token"})
    assert (await provider.probe(PROBE)).message == "x-amz-security-token:*** or ***"


async def test_what_a_failing_credential_program_says_is_not_quoted(amazon, tmp_path, monkeypatch):
    provider = amazon()
    config = f"[default]\ncredential_process = cat {tmp_path}/s3c\n"
    set_file(monkeypatch, "AWS_CONFIG_FILE", tmp_path / "config", config)
    failure = await provider.probe(PROBE)
    assert failure.failure_class == "auth"
    assert failure.message.endswith("the source custom-process failed.")


async def test_the_signature_holds_with_a_query_and_other_headers(connect, server):
    provider = connect("amazon", url=f"{server.url_of('amazon')}?b=1&a=2", headers={"X-Team": "shop"})
    assert isinstance(await provider.probe(PROBE), Translated)


@pytest.mark.parametrize(
    ("status", "body", "headers", "expected"),
    [
        (400, {"__type": "com.amazonaws.translate#ThrottlingException"}, {}, "rate_limited"),
        (400, "", {"x-amzn-ErrorType": "AccessDeniedException:http://internal.example/coral/"}, "auth"),
        (400, {"__type": "SubscriptionRequiredException"}, {}, "auth"),
        (400, {"__type": "ExpiredTokenException"}, {}, "auth"),
        (400, {"__type": "UnsupportedLanguagePairException", "Message": "API key invalid"}, {}, "permanent"),
        (400, {"__type": "DetectedLanguageLowConfidenceException"}, {}, "review"),
    ],
)
async def test_amazons_errors_go_by_name(connect, server, status, body, headers, expected):
    server.answer(status, body, headers)
    assert (await connect("amazon").call(request("Hi"))).failure_class == expected


async def test_what_the_service_model_forbids_is_not_sent(connect, server):
    provider = connect("amazon", target_languages={"fr": "french"})
    asked = [request("é" * 5001), request(""), request("Hi", target="fr"), request("Hi", options=Options("a b"))]
    codes = [(await provider.call(each)).code for each in asked]
    assert (codes, server.requests) == (["too_long", "invalid_request", "unsupported_language", "invalid_glossary"], [])


async def test_amazon_is_sent_its_own_language_codes(connect, server):
    provider, codes = connect("amazon"), {"zh-cn": "zh", "zh-hk": "zh-TW", "nb": "no", "es-mx": "es-MX", "pt-br": "pt"}
    for tag in codes:
        await provider.call(request("Hi", target=tag))
    assert [call.target for call in server.calls] == list(codes.values())


async def test_a_mistake_in_the_aws_set_up_is_named_at_the_start(connect, monkeypatch):
    with pytest.raises(ConfigError, match="needs `region`"):
        connect("amazon", region=None)
    monkeypatch.setenv("AWS_PROFILE", "absent")
    with pytest.raises(ConfigError, match=r"profile \(absent\) could not be found"):
        connect("amazon")
    monkeypatch.setitem(sys.modules, "streams.providers.vendors.amazon", None)
    with pytest.raises(ConfigError, match=r"retranslate\[amazon\]"):
        connect("amazon")


async def test_googles_default_credentials_are_found_shared_and_replaced(connect, server, tmp_path, monkeypatch):
    provider = connect("google_v3", credentials_file=None, default_credentials=True)
    failure = await provider.probe(PROBE)
    assert (failure.failure_class, server.requests) == ("auth", [])
    assert "credentials were not found" in failure.message

    path = service_account_file(tmp_path, server.url, account="deleted@shop.example")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
    failure = await provider.probe(PROBE)
    assert (failure.failure_class, failure.message[-16:]) == ("auth", "(invalid_grant).")

    service_account_file(tmp_path, server.url)
    monkeypatch.setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "payer")
    results = await asyncio.gather(*(provider.call(request("Hi")) for _ in range(20)))
    assert (results, server.sign_ins) == ([Translated(["es Hi"], ["en"])] * 20, 2)
    assert server.requests[0].headers["X-Goog-User-Project"] == "payer"

    server.key = "the-next-token"
    assert (await provider.probe(PROBE)).failure_class == "auth"
    assert isinstance(await provider.probe(PROBE), Translated)


async def test_googles_default_credentials_are_used_only_on_request(connect, server, tmp_path, monkeypatch):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(service_account_file(tmp_path, server.url)))
    assert (await connect("google_v2", api_key=None).probe(PROBE)).failure_class == "auth"
    assert server.sign_ins == 0


async def test_a_slow_look_up_holds_up_only_the_calls_that_have_no_credentials(monkeypatch):
    answers, may_answer = [Grant("first", 100), sign_in_failed("down"), Grant("second", 100)], threading.Semaphore(0)
    now_s = monotonic()
    monkeypatch.setattr(credentials, "monotonic", lambda: now_s)

    def look_up(afresh):
        may_answer.acquire()
        return answers.pop(0)

    async def until_answered():
        may_answer.release()
        await renewed._running

    renewed = RenewedCredentials(look_up, timeout_s=0.02)
    late = await renewed.get(monotonic())
    assert (late.code, late.timeout.stage, late.possibly_billed) == ("timeout", "connect", False)
    await until_answered()
    for _ in ("a renewal that fails", "one that works"):
        now_s += 60 if len(answers) == 2 else 10
        assert await renewed.get(monotonic()) == "first"
        await until_answered()
    assert (await renewed.get(monotonic()), answers) == ("second", [])
