"""A document that gets further in an attempt does not spend it."""

import pytest
from msgspec.structs import replace

from tests.simulation import documents, provider
from tests.simulation.load import document
from tests.simulation.support import audits, calls, finish, fleet, succeeded, until


def ended(world):
    until(world, lambda: world.evidence.successes or world.evidence.dead_letters, most_s=200)
    finish(world)
    return [letter.reason for letter in world.evidence.dead_letters] or "success"


def test_a_long_document_outlasts_many_deadlines_and_pays_once():
    world = fleet(latency_s=1.0, max_attempts=1)
    key = world.send(document(world, 1, paragraphs=200))
    assert (ended(world), succeeded(world)) == ("success", {key})
    assert len(world.evidence.timeouts) > 5
    assert len(calls(world, "of job 1 ")) == 200
    assert not audits(world, "held")


def test_its_budget_still_ends_it():
    world = fleet(latency_s=1.0, document_budget="27s")
    world.send(document(world, 1, paragraphs=200))
    started_s = world.clock.now_s
    assert ended(world) == ["expired"]
    assert 27 <= world.evidence.dead_letters[0].occurred_at / 1000 - started_s < 36


@pytest.mark.parametrize(("is_working", "reason"), [(True, "expired"), (False, "quarantined")])
def test_a_remote_job_that_is_being_translated_gets_the_whole_budget(monkeypatch, is_working, reason):
    def timed_out(*facts):
        failure = provider.timed_out(*facts)
        return replace(failure, timeout=replace(failure.timeout, remote_is_working=is_working))

    monkeypatch.setattr(documents, "timed_out", timed_out)
    monkeypatch.setattr(documents.DocumentRun, "_pause", lambda run: 1e6 if run._stage == "remote" else 0.1)
    world = fleet(document_budget="27s")
    world.send(document(world, 1, route=documents.REMOTE))
    assert ended(world) == [reason]


@pytest.mark.parametrize("trouble", ["outage", provider.LOST])
def test_failures_far_apart_do_not_add_up(trouble):
    world = fleet(document_timeout_s=60.0)
    world.send(document(world, 1, paragraphs=200))
    for done in range(30, 180, 30):
        until(world, lambda done=done: world.evidence.dead_letters or len(calls(world, "of job 1 ")) >= done)
        world.providers.faults["single"] = trouble
        before = len(world.providers.meter)
        until(world, lambda before=before: world.evidence.dead_letters or len(world.providers.meter) > before)
        world.providers.faults.clear()
    assert ended(world) == "success"


def test_a_paragraph_that_always_hangs_is_sent_max_attempts_times_though_others_get_through():
    world = fleet()
    world.send(document(world, 1, provider.HANGS, paragraphs=1000))
    assert ended(world) == ["attempts_exhausted"]
    assert len(calls(world, provider.HANGS)) == 3
