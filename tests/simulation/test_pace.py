"""Under load the worker gathers work into fewer transactions, and no job waits long for that."""

from tests.simulation.load import job
from tests.simulation.support import audits, finish, fleet, send, succeeded, until


def under_load(jobs_a_second):
    """The transactions a second, and the longest wait from a job's due time to its call."""
    world = fleet(concurrency=64, latency_s=0.01, commit_s=0.004)
    began_s, before = world.clock.now_s, world.transactions
    for number in range(jobs_a_second):
        world.send(job(number))
        world.clock.run_for(1 / jobs_a_second)
    until(world, lambda: len(succeeded(world)) == jobs_a_second)
    a_second = (world.transactions - before) / (world.clock.now_s - began_s)
    due_s = sorted(each.due_at / 1000 for each in audits(world, "scheduled"))
    called_s = sorted(call.arrived_at for call in world.providers.meter)
    finish(world)
    return a_second, max(called - due for due, called in zip(due_s, called_s, strict=True))


def test_a_busy_worker_commits_seldom_but_soon_enough():
    transactions, wait_s = under_load(1000)

    assert transactions <= 25
    assert wait_s <= 0.15


def test_a_quiet_worker_makes_no_job_wait():
    _, wait_s = under_load(20)

    assert wait_s <= 0.03


def test_a_quick_provider_with_few_slots_does_not_wait_for_the_gap():
    world = fleet(concurrency=16, latency_s=0.01, commit_s=0.01)
    send(world, map(job, range(3000)))
    until(world, lambda: len(world.evidence.successes) >= 500)

    took_s = until(world, lambda: len(world.evidence.successes) >= 2500)

    assert 2000 / took_s >= 0.75 * 16 / 0.0155  # a call also takes 5.5 ms to arrive
