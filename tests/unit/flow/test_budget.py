"""The daily budget, spread over the partitions that a worker owns."""

import pytest

from streams.config.providers import ProviderSettings
from streams.worker.account import Account
from streams.worker.shard import Shard
from streams.worker.store import Store


@pytest.fixture
def account(tmp_path):
    """Of a worker that owns two partitions of four, and so half of the budget."""
    store = Store(tmp_path / "table")
    shards = {number: Shard(number, store, 10) for number in range(2)}
    yield Account("default", ProviderSettings(kind="http", daily_characters=1000), shards, 4)
    store.close()


def test_a_refund_gives_back_all_that_a_charge_spread_over_the_partitions(account):
    account.charge(400)
    assert account.left() == 100

    account.charge(-400)
    assert account.left() == 500


def test_only_a_call_that_is_larger_than_the_share_may_pass_it_once_and_none_the_whole_budget(account):
    account.charge(1)
    assert [account.affords(characters) for characters in (499, 500, 501, 1000, 1001)] == [
        True,
        False,
        True,
        True,
        False,
    ]

    account.charge(501)
    assert not account.affords(501)
