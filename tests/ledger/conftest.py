import pytest

from streams.ledger.ledger import Ledger
from tests.ledger.world import World, settings_for
from tests.support.postgres import ledger_url, postgres  # noqa: F401


@pytest.fixture
def ledger(ledger_url):  # noqa: F811
    """An empty ledger, once on each database."""
    with Ledger(settings_for(ledger_url)) as opened:
        yield opened


@pytest.fixture
def world(ledger):
    return World(ledger.settings)
