"""What was paid for is used, and what may have been paid for is audited with its characters."""

from collections import Counter

import pytest
from msgspec.structs import replace

from tests.simulation.load import document, job, text
from tests.simulation.provider import HANGS, SLOW
from tests.simulation.support import audits, calls, finish, fleet, send, status, succeeded, until
from tests.simulation.world import SENSITIVE


def sent_to_review_during_its_call(world):
    key = world.send(event := job(1, SLOW))
    until(world, lambda: calls(world, SLOW))
    world.send(replace(event, error_code=SENSITIVE))
    until(world, lambda: world.evidence.dead_letters)
    return key, len(event.source_text)


def test_an_answer_that_comes_after_a_verdict_and_a_redrive_is_the_new_round_s_success():
    world = fleet()
    key, _ = sent_to_review_during_its_call(world)
    world.command("redrive", key)

    finish(world)
    assert ([success.round for success in world.evidence.successes], len(calls(world, SLOW))) == ([2], 1)


@pytest.mark.parametrize(
    ("action", "fields"),
    [("purge", {}), ("resolve", {"text": "Dicho."}), ("redrive", {"text": text(1)}), ("redrive", {"fresh_key": True})],
)
def test_a_call_whose_answer_a_command_makes_useless_is_audited(action, fields):
    world = fleet()
    key, characters = sent_to_review_during_its_call(world)
    world.command(action, key, **fields)

    finish(world)
    assert [(audit.possibly_billed, audit.characters) for audit in audits(world, "interrupted")] == [(True, characters)]


def test_a_call_that_a_crash_cuts_off_after_a_verdict_is_audited():
    world = fleet()
    _, characters = sent_to_review_during_its_call(world)
    world.hosts[0].process.kill()
    world.start()

    finish(world)
    assert [(audit.state, audit.characters) for audit in audits(world, "interrupted")] == [("dead", characters)]


def test_an_interrupted_document_is_audited_with_the_characters_that_were_in_flight():
    world = fleet()
    world.send(document(world, 1, SLOW, paragraphs=3))
    until(world, lambda: len(audits(world, "attempt")) == 2)
    world.hosts[0].process.kill()
    world.start()

    finish(world)
    assert [audit.characters for audit in audits(world, "interrupted")] == [len(calls(world, SLOW)[0].text)]


def test_a_document_that_is_cancelled_as_it_starts_gives_its_slot_back():
    world = fleet()
    keys = [world.send(document(world, n)) for n in range(4)]
    until(world, lambda: status(world).document_attempts == 4)
    for key in keys:
        world.command("purge", key)
    later = world.send(document(world, 5))

    finish(world)
    assert succeeded(world) == {later}


@pytest.mark.parametrize("max_texts", [50, 1000])
def test_one_hanging_text_in_a_hundred_costs_under_half_as_much_again(max_texts):
    world, jobs = fleet(max_texts=max_texts, concurrency=64), 2000
    hanging = set(world.random.sample(range(jobs), jobs // 100))
    events = [job(n, HANGS if n in hanging else "is plain", provider="batch") for n in range(jobs)]
    world.command("pause", provider="batch")  # so that the batches are full
    send(world, events)
    world.clock.run_for(1)
    world.command("resume", provider="batch")

    finish(world)
    assert len(succeeded(world)) == jobs - len(hanging)
    assert world.providers.billed["batch"] < 1.5 * sum(len(event.source_text) for event in events)
    assert max(Counter(call.text for call in calls(world, "job")).values()) == world.setup.max_attempts


def test_batches_grow_to_the_provider_s_limit_while_none_is_lost():
    world = fleet(max_texts=60, concurrency=1, latency_s=0.2)
    send(world, (job(n, provider="batch") for n in range(2800)))

    finish(world)
    assert max(Counter(call.request for call in calls(world, "job")).values()) == 60


def test_a_translation_that_does_not_fit_its_topic_is_not_bought_again_by_a_redrive():
    world = fleet(success_bytes=500)
    key = world.send(job(1, sentences=6))
    until(world, lambda: world.evidence.dead_letters)
    world.command("redrive", key)

    finish(world)
    assert [letter.error_code for letter in world.evidence.dead_letters] == ["record_too_large"] * 2
    assert set(Counter(call.text for call in calls(world, "job 1")).values()) == {1}


def test_with_one_attempt_a_hanging_text_neither_ends_another_job_nor_has_it_billed_again():
    world = fleet(max_attempts=1)
    send(world, (job(n, HANGS if n == 20 else "is plain", provider="batch") for n in range(40)))

    finish(world)
    assert (len(succeeded(world)), len(calls(world, "job"))) == (39, 40)
