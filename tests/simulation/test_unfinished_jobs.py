"""An operator works jobs that have not ended, wherever they wait."""

import pytest

from tests.simulation import load, provider
from tests.simulation.faults import work
from tests.simulation.support import audits, calls, finish, fleet, send, status, succeeded, until


def billed_by(world):
    return {audit.provider for audit in audits(world, "attempt") if audit.characters}


def test_jobs_in_their_first_tier_are_moved_hurried_and_cancelled_and_none_is_called_a_duplicate():
    world = fleet(tiers=("1s", "30s"))
    moved, hurried, cancelled, left = send(world, [load.job(n, retry_count=1) for n in range(4)])
    work(world, "move", moved, provider="batch")
    work(world, "hurry", hurried)
    work(world, "cancel", cancelled)

    assert until(world, lambda: succeeded(world) == {moved, hurried}) < 1
    finish(world)
    assert {each.job_key: each.provider for each in world.evidence.successes} == {
        moved: "batch",
        hurried: "single",
        left: "single",
    }
    assert not audits(world, "duplicate")


def test_a_job_that_waits_in_the_table_is_called_when_it_is_hurried():
    world = fleet(tiers=("1s", "30s"))
    world.providers.faults["single"] = provider.LOST
    key = world.send(load.job(1))
    until(world, lambda: audits(world, "attempt"))
    world.providers.faults.clear()
    work(world, "hurry", key)

    assert until(world, lambda: succeeded(world)) < 1
    finish(world)


def test_jobs_that_leave_a_paused_provider_do_not_expire_on_the_clock_of_the_other():
    world = fleet(max_age="10s")
    world.command("pause", provider="single")
    keys = send(world, [load.job(n) for n in range(20)])
    world.clock.run_for(30)
    for key in keys:
        work(world, "move", key, provider="batch")

    finish(world)
    assert (succeeded(world), billed_by(world)) == (set(keys), {"batch"})
    world.clock.run_for(1)
    assert (status(world).indexed, status(world).overdue_s) == (0, 0)


@pytest.mark.parametrize("long_text_chars", [100, 20_000])
def test_a_long_text_that_is_moved_between_or_during_its_calls_pays_for_no_segment_twice(long_text_chars):
    world = fleet(long_text_chars=long_text_chars)
    key = world.send(load.job(1, sentences=12))
    until(world, lambda: len(calls(world, "of job 1")) == 2)
    work(world, "move", key, provider="batch")

    finish(world)
    assert (world.evidence.successes[0].provider, billed_by(world)) == ("batch", {"single", "batch"})
    assert {
        name: sum(a.characters for a in audits(world, "attempt") if a.provider == name) for name in billed_by(world)
    } == {name: world.providers.billed[name] for name in billed_by(world)}
