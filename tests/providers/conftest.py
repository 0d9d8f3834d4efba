import pytest

from streams.config.providers import ProviderSettings
from streams.config.values import Duration
from streams.providers.client import Provider
from tests.providers import aws
from tests.providers.vendor_server import CUSTOM, KEY, VendorServer, service_account_file


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": True}


@pytest.fixture(scope="session")
def running_server():
    with VendorServer() as server:
        yield server


@pytest.fixture
def server(running_server):
    running_server.reset()
    return running_server


@pytest.fixture
async def connect(server, tmp_path, monkeypatch):
    """Builds providers that call the local server, by the name of a protocol."""
    providers = []

    def build(protocol, timeout="10s", **settings):
        kind = protocol.partition("_")[0]
        if protocol == "google_v3":
            settings.setdefault("credentials_file", str(service_account_file(tmp_path, server.url)))
        elif kind == "amazon":
            settings.setdefault("region", aws.REGION)
            for name, value in aws.environment(KEY).items():
                monkeypatch.setenv(name, value)
        elif kind != "apertium" and "api_key_file" not in settings:
            settings.setdefault("api_key", KEY)
        if kind == "custom":
            settings = CUSTOM | settings
        if kind == "openai":
            settings.setdefault("model", "a-model")
        settings.setdefault("url", server.url_of(protocol))
        providers.append(Provider("main", ProviderSettings(kind=kind, timeout=Duration(timeout), **settings)))
        return providers[-1]

    yield build
    for provider in providers:
        await provider.aclose()
