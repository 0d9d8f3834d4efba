import pytest

from tests.sink.shop import Shop
from tests.support.postgres import emptied, postgres, shared_url  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def shop(request, tmp_path):
    """A team's empty database, once of each kind."""
    url = f"sqlite:///{tmp_path}/shop.db"
    if request.param == "postgresql":
        url = emptied(request.getfixturevalue("shared_url"))
    with Shop(url) as opened:
        yield opened
