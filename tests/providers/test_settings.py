"""Provider tables, as the manual shows them and as people get them wrong."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from streams.config.load import load, settings_of
from streams.config.providers import Kind
from streams.errors import ConfigError
from streams.providers.client import Provider
from tests.providers import aws
from tests.providers.vendor_server import KEY, provider_table, request, service_account_file

MANUAL = (Path(__file__).parents[2] / "docs/using/providers.md").read_text()
EXAMPLES = [tomllib.loads(block)["providers"] for block in re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)]
TABLES = [table for example in EXAMPLES for table in example.values()]


@pytest.mark.anyio
@pytest.mark.parametrize("table", TABLES, ids=lambda table: table["kind"])
async def test_each_example_in_the_manual_translates(server, tmp_path, monkeypatch, table):
    google = {"GOOGLE_APPLICATION_CREDENTIALS": str(service_account_file(tmp_path, server.url))}
    for name, value in (aws.environment(KEY) | google).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "key").write_text(KEY)
    files = {"api_key_file": tmp_path / "key", "credentials_file": service_account_file(tmp_path, server.url)}
    protocol = table["kind"].replace("google", "google_v2" if "api_key_file" in table else "google_v3")
    local = {key: str(path) for key, path in files.items() if key in table} | {"url": server.url_of(protocol)}
    assert provider_table(**table).kind == table["kind"]
    provider = Provider("default", provider_table(**table | local))
    assert (await provider.call(request("Hi"))).texts == ["es Hi"]
    await provider.aclose()


def test_the_manual_has_an_example_of_every_kind():
    assert {table["kind"] for table in TABLES} == set(get_args(Kind))


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"kind": "openai"}, "needs `model`"),
        ({"daily_cost": 5}, "needs a `price_per_million_chars`"),
        ({"requests_per_second": float("inf")}, "finite"),
        ({"concurrency": 0}, "concurrency"),
        ({"region": "westeurope"}, 'only to kind = "azure"'),
        ({"kind": "azure", "region": "West Europe"}, "`region` must be an identifier"),
        ({"kind": "google", "project": "shop"}, "needs `credentials_file`"),
        ({"kind": "apertium", "api_key": "s3c"}, "takes no `api_key`"),
        ({"api_key": "s3c", "api_key_file": "/key"}, "not both"),
        ({"api_key": "s3c\nX-Other: 1"}, "one line"),
        ({"kind": "amazon", "api_key": "s3c"}, "takes no `api_key`"),
        ({"kind": "google", "api_key": "s3c", "default_credentials": True}, "not both"),
        ({"headers": {"X-Key": "s3c\nX-Other: 1"}}, "`headers.X-Key` must be one line"),
        ({"headers": {"X-Key: s3c": "a"}}, "HTTP does not allow"),
        ({"headers": {"X-Key": "s3c", "x-key": "s3c"}}, "twice"),
        ({"headers": {"X-Key": "s3c {apikey}"}}, "no placeholder but"),
        ({"headers": {"X-Key": "{api_key}"}}, "needs `api_key`"),
        ({"headers": {"Idempotency-Key": "s3c"}}, "cannot set Idempotency-Key"),
        ({"kind": "amazon", "headers": {"Authorization": "s3c"}}, "cannot set Authorization"),
        ({"url": "localhost:8089/?s3c"}, "`url` must be an address"),
        ({"url": "http://localhost:port/?s3c"}, "`url` must be an address"),
        ({"url": "http://me:s3c@localhost"}, "must not hold a user name"),
        ({"proxy": "socks5://me:s3c@localhost"}, "`proxy` must be an address"),
    ],
)
def test_a_mistake_is_named_without_quoting_a_secret(table, complaint):
    with pytest.raises(ConfigError, match=complaint) as raised:
        provider_table(**{"kind": "http"} | table)
    assert "s3c" not in str(raised.value)


@pytest.mark.parametrize(
    ("fallback", "complaint"),
    [(["default"], "itself"), (["spar"], '"spar", but .* default, spare'), (["spare", "spare"], "more than once")],
)
def test_a_fallback_is_another_configured_provider(fallback, complaint):
    def with_fallback(names):
        return settings_of({"providers": {"default": {"kind": "http", "fallback": names}, "spare": {"kind": "http"}}})

    assert with_fallback(["spare"]).providers["default"].fallback == ("spare",)
    with pytest.raises(ConfigError, match=complaint):
        with_fallback(fallback)


def test_a_header_can_come_from_the_environment(tmp_path):
    (path := tmp_path / "retranslate.toml").write_text('[providers.default]\nkind = "http"\nheaders = { X-Team = "a" }')
    given = {f"RETRANSLATE_PROVIDERS__DEFAULT__HEADERS__{name}": "b" for name in ("X_TEAM", "X_TOKEN")}
    assert load(path, given).providers["default"].headers == {"X-Team": "b", "x-token": "b"}


def test_placeholders_are_protected_from_vendors_by_default():
    assert provider_table(kind="deepl").protects_placeholders
    assert provider_table(kind="http", protect_placeholders=True).protects_placeholders
    assert not provider_table(kind="http").protects_placeholders
    assert not provider_table(kind="deepl", protect_placeholders=False).protects_placeholders


def test_reading_settings_imports_no_http_client():
    check = "import sys, streams.config.providers; sys.exit(bool({'httpx', 'aiohttp'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
