"""What a reload takes over, what it leaves for a restart, and what it refuses."""

import pytest

from streams.config.load import settings_of
from streams.config.reload import Reloaded, reloaded
from streams.errors import ConfigError

HTTP = {"kind": "http", "url": "http://127.0.0.1:1"}
STARTED = settings_of({"providers": {"first": HTTP | {"fallback": ["spare"]}, "spare": HTTP}})


def reload(**tables):
    return reloaded(STARTED, Reloaded(STARTED, STARTED, []), settings_of(tables))


def test_a_removed_provider_keeps_its_unfinished_jobs_and_is_not_the_reason_for_a_lost_default():
    new = reload(providers={"first": HTTP})

    assert [each.policy().default_provider for each in (STARTED, new.for_new_jobs)] == ["first", "first"]
    assert set(new.for_unfinished_jobs.providers) == {"first", "spare"}
    assert new.left == ["the removal of providers.spare, which still gets its unfinished jobs"]


def test_what_cannot_change_is_named_and_stays():
    new = reload(providers={"default": HTTP | {"timeout": "5m"}}, retry={"max_attempts": 9}, masking={"deny": ["x"]})

    assert (new.left[0], new.left[-1]) == ("retry", "worker.drain, which follows the longest timeout")
    assert (new.for_new_jobs.retry, new.for_new_jobs.masking.deny) == (STARTED.retry, ("x",))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"providers": {"first": HTTP, "spare": HTTP}}, "name no provider"),
        ({}, "name no provider"),
        ({"providers": {"first": HTTP}, "retry": {"tiers": ["2s"]}, "rules": [{"match": {}, "tier": "2s"}]}, "2s"),
    ],
)
def test_settings_that_would_end_new_jobs_or_do_not_fit_the_running_tiers_are_refused(tables, message):
    with pytest.raises(ConfigError, match=message):
        reload(**tables)
