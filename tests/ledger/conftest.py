from contextlib import suppress

import psycopg
import pytest

from streams.ledger.ledger import Ledger
from tests.ledger.world import World, settings_for
from tests.support.postgres import ledger_url, postgres  # noqa: F401


@pytest.fixture(scope="session")
def shared_url(postgres):  # noqa: F811
    """A database is hundreds of files, so one for each test is slow to make and slower to delete."""
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger(request, tmp_path):
    """An empty ledger, once on each database."""
    url = f"sqlite:///{tmp_path}/ledger.db"
    if request.param == "postgresql":
        with psycopg.connect(url := request.getfixturevalue("shared_url")) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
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
