"""No tenant, provider or job holds up another. Times are virtual, so they are the same on every machine."""

import pytest

from streams.core.engine.settings import Rates
from tests.simulation.documents import REMOTE
from tests.simulation.load import document, job
from tests.simulation.provider import HANGS
from tests.simulation.support import audits, calls, finish, fleet, send, status, succeeded, until

DEADLINE_S = 2.0


def seconds_for_b(hanging, priority, concurrency, seed):
    """Until B's first call, and from then until its last success."""
    world = fleet(seed=seed, concurrency=concurrency, timeout_s=DEADLINE_S)
    send(world, (job(n, tenant="a") for n in range(5000, 5050)))  # so that calls are recorded ahead
    send(world, (job(n, HANGS, tenant="a", retry_count=1) for n in range(hanging)))
    world.clock.run_for(1.5)
    keys = send(world, (job(n, "is of b", tenant="b", priority=priority) for n in range(2000, 2000 + 60 * concurrency)))
    first_s = until(world, lambda: calls(world, "is of b")) - 0.3  # its tier
    done = world.evidence.successes
    return first_s, until(world, lambda: len(done) >= 50 + len(keys), 600)


@pytest.mark.parametrize(("priority", "concurrency"), [(9, 16), (0, 16), (-1, 16), (0, 4)])
def test_a_tenant_whose_calls_hang_lets_another_start_within_a_deadline_and_keep_half_its_speed(priority, concurrency):
    _, alone_s = seconds_for_b(0, priority, concurrency, seed=1)
    first_s, shared_s = seconds_for_b(1000, priority, concurrency, seed=1)

    assert first_s <= DEADLINE_S
    assert shared_s <= 2 * alone_s


def test_a_tenant_whose_calls_hang_has_every_slot_while_it_is_alone():
    world = fleet(concurrency=16)
    send(world, (job(n, HANGS) for n in range(200)))
    world.clock.run_for(3 * DEADLINE_S)

    until(world, lambda: status(world).providers["single"].in_flight == 16, DEADLINE_S)


def test_an_urgent_job_takes_the_place_of_calls_that_were_recorded_ahead():
    world = fleet(concurrency=2, commit_s=0.1)
    send(world, map(job, range(10)))
    until(world, lambda: len(succeeded(world)) == 10)
    send(world, (job(n, HANGS) for n in range(10, 30)))
    until(world, lambda: status(world).providers["single"].unstarted >= 4 and len(calls(world, HANGS)) == 2)
    world.send(job(99, "is urgent", priority=5))
    until(world, lambda: calls(world, "is urgent"))

    assert len(calls(world, HANGS)) <= 3
    finish(world)


@pytest.mark.parametrize("hold", ["quota", "pause", "rate"])
def test_a_provider_whose_jobs_fill_the_backlog_stops_no_other_and_its_jobs_wait_on_disk(hold):
    world = fleet(max_backlog=100, tenant_rates=Rates(requests=10 if hold == "rate" else None))
    if hold == "quota":
        world.providers.faults["single"] = "quota"
    elif hold == "pause":
        world.command("pause", provider="single")
    send(world, map(job, range(600)))
    world.clock.run_for(2)
    others = send(world, (job(n, provider="batch") for n in range(1000, 1100)))

    until(world, lambda: succeeded(world) >= set(others), 5)
    assert status(world).indexed <= 150 < 500 < status(world).unfinished
    world.providers.faults.clear()
    world.command("resume", provider="single")
    finish(world)
    assert len(succeeded(world)) == 700


def test_jobs_that_wait_for_long_fill_the_backlog_and_those_that_are_due_still_go():
    world = fleet(max_backlog=50)
    send(world, (job(n, error_code=429, retry_after=30.0) for n in range(200)))
    world.clock.run_for(3)
    due = send(world, map(job, range(1000, 1100)))

    until(world, lambda: succeeded(world) == set(due), 15)
    finish(world)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_that_was_an_hour_ahead_holds_up_no_retry_once_it_is_set_back(restarts):
    world = fleet()
    [host] = world.hosts
    host.ahead_ms = 3_600_000
    world.providers.faults["single"] = "429-storm"
    send(world, [job(1), job(2, error_code=429, retry_after=2.0)])
    until(world, lambda: len(audits(world, "attempt")) >= 2)
    world.providers.faults.clear()
    if restarts:
        world.stop(host)
        until(world, lambda: not world.running())
        world.start(host)
    host.ahead_ms = 0
    world.send(job(3))

    assert 0.9 < until(world, lambda: len(succeeded(world)) == 3) < 3  # the provider asked for a second


def test_an_event_that_a_classifier_stamped_an_hour_ahead_waits_for_its_tier_and_no_longer():
    world = fleet()
    world.clock.now_s += 3600
    world.send(job(1))
    world.clock.now_s -= 3600

    assert 0.3 < until(world, lambda: succeeded(world)) < 1


def test_documents_and_texts_share_the_slots():
    world = fleet(concurrency=4)
    long = [world.send(document(world, n, paragraphs=200)) for n in range(4)]
    world.clock.run_for(1)
    texts = send(world, map(job, range(10, 50)))

    until(world, lambda: succeeded(world) >= set(texts))
    assert not succeeded(world) & set(long)
    finish(world)


def test_documents_that_the_budget_holds_fill_the_backlog_and_texts_still_go():
    world = fleet(max_backlog=20, daily_characters={"single": 1000})
    world.command("pause", provider="batch")  # or the tiers would be read for its sake
    send(world, (document(world, n, paragraphs=20, route=REMOTE) for n in range(60)))
    until(world, lambda: audits(world, "held"))
    text = world.send(job(100))

    until(world, lambda: text in succeeded(world), 5)


def test_the_long_texts_of_many_tenants_are_not_all_planned_at_once():
    world = fleet(long_text_chars=10)
    send(world, (job(n, tenant=str(n)) for n in range(300)))
    partitions, most = world.hosts[0].process.engine._partitions.values(), 0
    while len(succeeded(world)) < 300:
        world.clock.run_for(0.005)
        most = max(most, sum(len(partition.plans) for partition in partitions))

    assert most <= 3 * world.setup.concurrency


def test_calls_that_slow_commits_keep_from_starting_are_overdue_and_logged():
    world = fleet()
    world.hosts[0].late_answer_s = 3
    world.send(job(1))
    world.clock.run_for(20)

    assert status(world).overdue_s > 10
    assert any("too slow" in log.message for log in world.hosts[0].process.logs)


def test_a_clock_that_was_ahead_for_only_a_moment_is_noticed_too():
    world = fleet()
    world.send(job(1, error_code=429, retry_after=3.0))
    world.providers.faults["single"] = "429-storm"
    until(world, lambda: calls(world, "job 1"))
    world.hosts[0].ahead_ms = 3_600_000
    until(world, lambda: audits(world, "attempt"))
    world.hosts[0].ahead_ms = 0
    world.providers.faults.clear()

    assert until(world, lambda: succeeded(world)) < 2


@pytest.mark.parametrize("commit_s", [0.3, 1.3])
def test_a_distant_broker_does_not_leave_the_provider_idle(commit_s):
    world = fleet(concurrency=8, latency_s=0.1, commit_s=commit_s)
    send(world, map(job, range(4000)))
    until(world, lambda: len(world.evidence.successes) >= 1500, 600)

    in_flight = []
    for _ in range(200):
        world.clock.run_for(0.013)
        in_flight.append(status(world).providers["single"].in_flight)

    assert sum(in_flight) / len(in_flight) >= 0.9 * 8
