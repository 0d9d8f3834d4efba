import psycopg
import pytest

from tests.sink.shop import Shop
from tests.support.postgres import postgres  # noqa: F401


@pytest.fixture(scope="session")
def shared_url(postgres):  # noqa: F811
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def shop(request, tmp_path):
    """A team's empty database, once of each kind."""
    url = f"sqlite:///{tmp_path}/shop.db"
    if request.param == "postgresql":
        with psycopg.connect(url := request.getfixturevalue("shared_url")) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    with Shop(url) as opened:
        yield opened
