import pytest

from tests.registry.servers import LocalRegistry


@pytest.fixture
def server():
    with LocalRegistry() as registry:
        yield registry
