"""The audit hears of a hold's end from whoever owns its partitions by then, and only once its cause is gone."""

import pytest

from tests.simulation.load import job
from tests.simulation.support import audits, finish, fleet, send, succeeded, until


def restart(world, meanwhile=lambda: None):
    [host] = world.hosts
    world.stop(host)
    until(world, lambda: not world.running())
    meanwhile()
    world.start(host)
    until(world, world.is_ready)
    world.clock.run_for(5)


@pytest.mark.parametrize("has_jobs", [True, False])
@pytest.mark.parametrize("fault", ["bad key", "quota", "outage"])
def test_a_restart_ends_a_hold_only_if_the_provider_works_again(fault, has_jobs):
    world = fleet()
    world.providers.faults["single"] = fault
    keys = send(world, map(job, range(10)))
    until(world, lambda: audits(world, "held"))
    if not has_jobs:
        for key in keys:
            world.command("cancel", key, note="Not wanted.")
        world.clock.run_for(1)
    restart(world)
    assert (len(audits(world, "held")), audits(world, "resumed")) == (2, [])

    restart(world, world.providers.faults.clear)
    assert len(audits(world, "resumed")) == 1
    restart(world)
    finish(world)
    assert (len(audits(world, "held")), len(audits(world, "resumed"))) == (2, 1)


def test_a_restart_ends_a_hold_for_the_budget_only_if_there_is_more():
    world = fleet(daily_characters={"single": 500})
    send(world, map(job, range(50)))
    until(world, lambda: audits(world, "held"))
    restart(world)
    assert audits(world, "resumed") == []

    restart(world, lambda: world.setup.daily_characters.update(single=5000))
    assert (len(succeeded(world)), len(audits(world, "resumed"))) == (50, 1)
