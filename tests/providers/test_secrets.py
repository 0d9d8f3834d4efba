"""Keys are read, rotated and kept out of sight."""

import asyncio
import sys

import pytest
from rich.pretty import pretty_repr

from streams.config.providers import ProviderSettings
from streams.core.calls import Translated
from streams.errors import ConfigError
from streams.providers.client import Provider
from tests.providers.vendor_server import KEY, PROBE, request, service_account_file

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("protocol", ["http", "custom", "deepl", "google_v2", "azure", "libretranslate", "openai"])
async def test_the_next_probe_uses_a_rotated_key(connect, tmp_path, protocol):
    (path := tmp_path / "key").write_text("revoked\n")
    provider = connect(protocol, api_key_file=str(path))
    assert (await provider.probe(PROBE)).failure_class == "auth"
    path.write_text(f"\ufeff{KEY}\r\n")
    assert isinstance(await provider.probe(PROBE), Translated)


async def test_calls_pick_up_a_new_key_and_the_old_one_stays_secret(connect, server, tmp_path, monkeypatch):
    monkeypatch.setattr("streams.providers.client._REREAD_S", 0)
    (path := tmp_path / "key").write_text("previous")
    provider = connect("deepl", api_key_file=str(path))
    path.write_text(KEY)
    assert isinstance(await provider.call(request("Hi")), Translated)
    server.answer(403, {"message": f"Neither previous nor {KEY}"})
    assert (await provider.call(request("Hi"))).message == "Neither *** nor ***"


async def test_a_header_replaces_the_usual_one_and_follows_the_key_file(connect, server, tmp_path):
    (path := tmp_path / "key").write_text("previous")
    provider = connect("http", api_key_file=str(path), headers={"authorization": "Token {api_key}"})
    path.write_text(KEY)
    await provider.probe(PROBE)
    assert server.requests[0].headers.getall("Authorization") == [f"Token {KEY}"]


async def test_a_secret_that_is_written_into_the_body_is_not_quoted(connect, server):
    server.answer(422, {"detail": [{"input": {"auth": {"token": "s3c-4711"}, "engine": "general"}}]})
    failure = await connect("custom", body={"q": "{text}", "auth": {"token": "s3c-4711"}, "engine": "general"}).probe(
        PROBE
    )
    assert '{"token": "***"}, "engine": "general"' in failure.message


@pytest.mark.parametrize("content", [None, b"", b"two\nlines", "a".encode("utf-16")])
async def test_a_spoilt_key_file_stops_a_start_but_not_a_running_provider(connect, tmp_path, content):
    (path := tmp_path / "key").write_text(KEY)
    provider = connect("deepl", api_key_file=str(path))
    path.unlink() if content is None else path.write_bytes(content)
    assert isinstance(await provider.probe(PROBE), Translated)
    with pytest.raises(ConfigError, match=f"Provider main: .*{path}"):
        connect("deepl", api_key_file=str(path))


async def test_calls_share_one_sign_in_until_the_token_is_refused(connect, server):
    provider = connect("google_v3")
    results = await asyncio.gather(*(provider.call(request("Hi")) for _ in range(20)))
    assert (results, server.sign_ins) == ([Translated(["es Hi"], ["en"])] * 20, 1)
    server.key = "the-next-token"
    assert (await provider.call(request("Hi"))).failure_class == "auth"
    assert isinstance(await provider.probe(PROBE), Translated)
    assert server.sign_ins == 2


async def test_a_refused_service_account_sends_no_text_and_can_be_replaced(connect, server, tmp_path):
    provider = connect("google_v3")
    service_account_file(tmp_path, server.url, account="deleted@shop.example")
    failure = await provider.probe(PROBE)
    assert (failure.failure_class, failure.possibly_billed, server.requests) == ("auth", False, [])
    assert "invalid_grant" in failure.message
    assert "eyJ" not in failure.message  # how every signed grant begins
    service_account_file(tmp_path, server.url)
    assert isinstance(await provider.probe(PROBE), Translated)


def test_a_file_that_is_no_service_account_is_refused_by_name(tmp_path, monkeypatch):
    (path := tmp_path / "key.json").write_text('{"client_email": "a", "private_key": "b", "token_uri": "http://c"}')
    settings = ProviderSettings(kind="google", credentials_file=str(path))
    with pytest.raises(ConfigError, match=r"key\.json is not the JSON key of a service account"):
        Provider("main", settings)
    monkeypatch.setitem(sys.modules, "google.auth", None)
    with pytest.raises(ConfigError, match=r"retranslate\[google\]"):
        Provider("main", settings)


@pytest.mark.parametrize("kind", ["deepl", "google", "azure", "libretranslate", "openai"])
def test_a_vendors_own_service_needs_a_key(kind):
    with pytest.raises(ConfigError, match="needs a key"):
        Provider("main", ProviderSettings(kind=kind, model="m"))


def test_printed_settings_hold_no_secret():
    secrets = {"api_key": "s3c", "url": "http://a/?s3c", "proxy": "http://u:s3c@b", "headers": {"A": "s3c"}}
    settings = ProviderSettings(kind="custom", body={"q": "{text}", "t": "s3c"}, answer="a", model="m7", **secrets)
    for shown in (repr(settings), str(settings), pretty_repr(settings)):
        assert "m7" in shown
        assert "s3c" not in shown
