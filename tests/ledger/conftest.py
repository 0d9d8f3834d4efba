from contextlib import suppress

import pytest

from streams.ledger.ledger import Ledger
from tests.ledger.world import World, settings_for
from tests.support.postgres import emptied, ledger_url, postgres, shared_url  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger(request, tmp_path):
    """An empty ledger, once on each database."""
    url = f"sqlite:///{tmp_path}/ledger.db"
    if request.param == "postgresql":
        url = emptied(request.getfixturevalue("shared_url"))
    with Ledger(settings_for(url)) as opened:
        yield opened


@pytest.fixture
def ledger_urls(request, tmp_path):
    """Both databases at once, for a scenario that is slow to set up. Outside CI, PostgreSQL may be missing."""
    urls = [f"sqlite:///{tmp_path}/ledger.db"]
    with suppress(pytest.skip.Exception):
        urls.append(request.getfixturevalue("postgres").new_database())
    return urls


@pytest.fixture
def world(ledger):
    return World(ledger.settings)
