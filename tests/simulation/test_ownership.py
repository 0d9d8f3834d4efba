"""Partitions that come and go, and disks that fail, repeat no success and no call that was answered."""

import pytest
from msgspec.structs import replace

from streams.core.engine.events import EraseWanted
from streams.core.flow.byte_limit import MAX_LIMIT_BYTES
from tests.simulation.load import job
from tests.simulation.support import audits, calls, finish, fleet, send, status, succeeded, until


def test_a_partition_that_is_dropped_during_its_commit_is_not_wiped_under_it():
    world = fleet(partitions=2, drain_s=0.5)
    [first] = world.hosts
    send(world, old := [job(n) for n in range(20)])
    until(world, lambda: len(succeeded(world)) == 20)
    first.late_answer_s = 3
    send(world, map(job, range(20, 40)))
    visitor = world.start()
    until(world, lambda: status(world, 1).partitions)  # so the drain has ended at its deadline
    first.late_answer_s = 0
    first.process.post(EraseWanted())
    world.clock.run_for(4)
    world.stop(visitor)
    until(world, lambda: status(world).partitions == 2)
    send(world, old)

    finish(world)
    assert (len(world.evidence.successes), len(audits(world, "duplicate"))) == (40, 20)


@pytest.mark.parametrize("uses", [1, 2, 3, 10, 40, 100])
def test_damage_that_is_met_at_any_time_rebuilds_the_table_and_keeps_the_answers(uses):
    world = fleet()
    send(world, map(job, range(100)))
    until(world, lambda: succeeded(world))
    world.hosts[0].disk.uses_until_damage = uses
    send(world, map(job, range(100, 200)))

    finish(world)
    assert "the local store is rebuilt" in [log.message for log in world.hosts[0].process.logs]
    assert len(calls(world, "job")) == len(succeeded(world)) == 200


def test_a_partition_that_goes_away_and_comes_back_calls_each_job_once():
    world = fleet()
    send(world, (job(n, error_code=429, retry_after=5.0) for n in range(8)))
    visitor = world.start()
    until(world, lambda: status(world, 1).partitions)
    send(world, passing := [job(n) for n in range(8, 16)])
    until(world, lambda: len(succeeded(world)) == 8)
    world.stop(visitor)
    until(world, lambda: status(world).partitions == 4)
    send(world, passing)

    finish(world)
    assert (len(calls(world, "job")), len(audits(world, "duplicate"))) == (16, 8)


def test_a_worker_that_was_replaced_while_frozen_starts_nothing_that_it_had_recorded():
    world = fleet(concurrency=2, commit_s=0.1)
    send(world, map(job, range(40)))
    until(world, lambda: succeeded(world) and status(world).providers["single"].unstarted >= 3)
    in_flight = status(world).providers["single"].in_flight
    world.hosts[0].process.freeze(10)
    world.start()
    until(world, lambda: len(succeeded(world)) == 40)
    before = len(calls(world, "job"))
    world.clock.run_for(10)

    assert len(calls(world, "job")) <= before + in_flight
    assert len(world.evidence.successes) == 40


def test_long_texts_get_through_a_link_that_cannot_carry_a_full_transaction_in_time():
    world = fleet(max_chars=5000)
    world.hosts[0].bytes_per_s = 125_000
    send(world, (job(n, sentences=700) for n in range(30)))  # 23,000 characters each, so planned off the loop

    until(world, lambda: len(succeeded(world)) == 30, 300)
    finish(world)
    assert len({call.text for call in calls(world, "job")}) == len(calls(world, "job"))


@pytest.mark.parametrize("seed", range(6))
def test_a_text_of_several_calls_is_translated_whole_though_a_commit_between_them_is_lost(seed):
    world = fleet(seed=seed)
    world.send(job(1, sentences=12))
    until(world, lambda: calls(world, "job 1"))
    world.hosts[0].commit_troubles = {"unanswered": 1}
    until(world, lambda: not status(world).partitions)
    world.hosts[0].commit_troubles = {}

    finish(world)


def test_the_dead_letters_of_a_provider_that_was_removed_are_spread_over_transactions():
    world = fleet()
    [host] = world.hosts
    send(world, (job(n, sentences=1000, provider="batch", error_code=429, retry_after=4.0) for n in range(150)))
    until(world, lambda: status(world).unfinished == 150)
    world.stop(host)
    world.clock.run_for(6)
    settings = world.engine_settings()
    world.engine_settings = lambda: replace(settings, providers={"single": settings.providers["single"]})
    world.largest_commit = 0
    world.start(host)

    until(world, lambda: len(world.evidence.dead_letters) == 150)
    assert world.largest_commit < MAX_LIMIT_BYTES + 200_000


def test_a_finished_job_is_forgotten_once_the_window_has_passed_and_no_replay_can_name_it():
    world = fleet(partitions=1, dedupe_window="10s")
    first, second = send(world, [job(1, sentences=12), job(2)])
    world.log_start = {"0": 1}
    world.clock.run_for(30)

    stored = b" ".join(world.hosts[0].disk.entries[0]).decode()
    assert (first in stored, second in stored) == (False, True)
