"""An outage, a bad key or a spent quota outlasts all the tiers, dead-letters nothing, and clears unaided."""

import pytest

from streams.core.engine.settings import Rates
from tests.simulation.load import job
from tests.simulation.provider import BREAKS, ECHOES, HANGS, REFUSES_ALL
from tests.simulation.support import audits, calls, finish, fleet, send, succeeded, until


@pytest.mark.parametrize(
    ("fault", "failure_class"),
    [
        ("outage", "transient"),
        ("quota", "quota"),
        ("bad key", "auth"),
        (HANGS, "transient"),
        (REFUSES_ALL, "permanent"),
        (ECHOES, "review"),
    ],
)
def test_jobs_wait_it_out_and_another_provider_is_not_delayed(fault, failure_class):
    world = fleet(2)
    world.providers.faults["batch"] = fault
    send(world, (job(n, provider="batch") for n in range(500)))
    until(world, lambda: audits(world, "held"))
    elsewhere = world.send(job(999))
    assert until(world, lambda: elsewhere in succeeded(world)) < 0.5
    world.clock.run_for(60)
    assert len({call.request for call in calls(world, "job")}) < 60
    world.providers.faults.clear()

    finish(world)
    assert {held.failure_class for held in audits(world, "held")} == {failure_class}
    assert (len(succeeded(world)), len(audits(world, "resumed"))) == (501, 2)


def test_a_lone_job_is_told_from_an_outage_by_the_probe():
    world = fleet()
    world.providers.faults["single"] = "outage"
    innocent = world.send(job(1))
    until(world, lambda: audits(world, "held"))
    world.providers.faults.clear()
    world.send(job(2, BREAKS))

    finish(world)
    assert (succeeded(world), len(audits(world, "refunded", innocent))) == ({innocent}, 2)
    assert ([letter.reason for letter in world.evidence.dead_letters], len(calls(world, BREAKS))) == (
        ["attempts_exhausted"],
        3,
    )


def test_jobs_expire_during_an_outage_but_not_while_the_quota_is_spent():
    world = fleet(max_age="10s")
    world.providers.faults |= {"single": "outage", "batch": "quota"}
    _, kept = send(world, [job(1), job(2, provider="batch")])
    world.clock.run_for(30)
    world.providers.faults.clear()

    finish(world)
    assert ([letter.reason for letter in world.evidence.dead_letters], succeeded(world)) == (["expired"], {kept})


@pytest.mark.parametrize("workers", [1, 2, 4])
def test_the_fleet_shares_one_rate(workers):
    world = fleet(workers, rates=Rates(requests=40))
    send(world, map(job, range(400)))

    finish(world)
    times = [call.arrived_at for call in calls(world, "job")]
    assert max(sum(at <= other < at + 1 for other in times) for at in times) <= 40 * 1.1 + 2 * workers
    assert times[-1] - times[0] < 400 / 40 * 1.3
