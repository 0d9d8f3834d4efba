"""The same text is paid for once a worker, and no job gets an answer that is not meant for it."""

import pytest
from msgspec.structs import replace

from streams.core.engine import turn
from streams.core.engine.planner import Planner
from streams.core.engine.settings import Rates
from streams.core.text.protection.mask import Masker
from streams.core.text.terms.term import Term
from streams.local.sandbox.pseudo import is_translation
from tests.simulation import faults
from tests.simulation.load import job, repeat, shared_document, shared_text
from tests.simulation.provider import GARBLED, HANGS, REFUSED, SLOW
from tests.simulation.support import audits, calls, finish, fleet, send, succeeded, until

LENGTH = len(shared_text(0))


def billed(world, words="Shared"):
    return [call for call in calls(world, words) if call.billed]


def translated(world, *events):
    """The successes of these jobs, once all have one."""
    keys = send(world, events)
    until(world, lambda: succeeded(world).issuperset(keys))
    latest = {success.job_key: success for success in world.evidence.successes}
    return [latest[key] for key in keys]


def roll_back(world, *successes):
    for success in successes:
        world.command("withdraw", success.job_key)
    world.clock.run_for(0.3)


@pytest.mark.parametrize("provider", ["single", "batch"])
def test_a_text_is_paid_for_once_in_one_batch_in_flight_and_later(provider):
    world = fleet()
    successes = translated(world, *(repeat(n, n % 3, provider=provider) for n in range(300)))
    world.clock.run_for(600)
    successes += translated(world, repeat(300, provider=provider))

    finish(world)
    assert len(billed(world)) == 3
    bills = sorted((success.characters, success.reused, success.cost > 0) for success in successes)
    assert bills == [(0, LENGTH, False)] * 298 + [(LENGTH, 0, True)] * 3


def test_each_worker_pays_at_most_once():
    world = fleet(3, partitions=6)
    translated(world, *(repeat(n) for n in range(200)))
    assert len(billed(world)) == 3


@pytest.mark.parametrize("fault", [faults.kill, faults.lose_disk, faults.deploy])
@pytest.mark.parametrize("seed", range(3))
def test_it_outlasts_a_restart_and_a_lost_disk(fault, seed):
    world = fleet(seed=seed, partitions=6)
    translated(world, *(repeat(n, n) for n in range(40)))
    fault(world, world.hosts[0])
    translated(world, *(repeat(100 + n, n) for n in range(40)))

    assert len(billed(world)) == 40


@pytest.mark.parametrize("reads", range(1, 40, 3))
def test_no_job_waits_for_a_call_that_a_damaged_disk_kept_from_being_recorded(reads):
    world = fleet()
    world.command("pause", provider="batch")
    send(world, (job(n, sentences=9, provider="batch") for n in range(6)))
    world.clock.run_for(1)
    world.hosts[0].disk.uses_until_damage = reads
    world.command("resume", provider="batch")

    finish(world)


def test_texts_and_documents_share_their_paragraphs():
    world = fleet()
    translated(world, repeat(1, 1))
    first, second = translated(world, shared_document(world, 2, [1, 2, 3, 3]), shared_document(world, 3, [3, 2, 1]))
    [last] = translated(world, repeat(4, 3))

    assert (len(billed(world)), first.reused + second.reused, last.reused) == (3, 5 * LENGTH, LENGTH)


@pytest.mark.parametrize("long_text_chars", [100, 20_000])
@pytest.mark.parametrize("provider", ["single", "batch"])
def test_a_long_text_pays_for_the_paragraph_that_has_changed(provider, long_text_chars):
    world = fleet(max_chars=5000, long_text_chars=long_text_chars, protecting=(provider,))
    paragraphs = [f"Read about shelf {n} of the shop at https://example.com/{n} before you go." for n in range(40)]
    translated(world, job(1, provider=provider, source_text="\n\n".join(paragraphs)))
    before = len(world.providers.meter)
    paragraphs[7] = "This shelf is gone: see https://example.com/a or https://example.com/b for others."
    [success] = translated(world, job(1, provider=provider, source_text=(edited := "\n\n".join(paragraphs))))

    [call] = world.providers.meter[before:]
    assert (call.text, success.characters) == ("This shelf is gone: see {7} or {8} for others.", len(call.text))
    assert is_translation(success.translated_text, edited, "es")


def pause(world):
    world.command("pause", provider="single")


def break_down(world):
    world.providers.faults["single"] = "outage"


def hang(world):
    world.providers.faults["single"] = HANGS


@pytest.mark.parametrize(
    ("setup", "trouble"),
    [
        ({}, break_down),
        ({"concurrency": 1, "timeout_s": 30}, hang),
        ({"daily_characters": {"single": LENGTH + 1}}, None),
        ({"rates": Rates(requests=0.05)}, None),
        ({"tenant_rates": Rates(requests=0.05)}, None),
    ],
)
def test_a_hit_needs_no_slot_rate_budget_or_provider(setup, trouble):
    world = fleet(**setup)
    translated(world, repeat(0))
    if trouble:
        trouble(world)
    send(world, map(job, range(1, 50)))
    world.clock.run_for(2)
    hits = send(world, (repeat(n) for n in range(100, 400)))

    assert until(world, lambda: succeeded(world).issuperset(hits)) < 1.5
    assert (len(calls(world, "Shared")), len(succeeded(world))) == (1, 301)


def test_a_text_that_is_planned_off_the_loop_ends_during_a_hold_too():
    world = fleet(long_text_chars=10)
    translated(world, repeat(0))
    break_down(world)
    send(world, map(job, range(100, 120)))
    until(world, lambda: audits(world, "held"))

    assert [success.reused for success in translated(world, repeat(2), repeat(3))] == [LENGTH] * 2


def test_one_providers_hits_leave_time_for_anothers_jobs(monkeypatch):
    monkeypatch.setattr(turn, "_RECALL_CHARS", 1)
    world = fleet()
    translated(world, repeat(0))
    pause(world)
    world.command("pause", provider="batch")
    *_, other = send(world, [*(repeat(n) for n in range(1, 400)), job(400, provider="batch")])
    world.clock.run_for(2)
    world.command("resume", provider="single")
    world.command("resume", provider="batch")

    finish(world)
    [called] = calls(world, "job 400")
    assert called.arrived_at * 1000 < max(
        each.occurred_at for each in world.evidence.successes if each.job_key != other
    )


def test_a_pause_stops_hits_too():
    world = fleet()
    translated(world, repeat(0))
    pause(world)
    world.send(repeat(1))
    world.clock.run_for(30)
    assert len(succeeded(world)) == 1

    world.command("resume", provider="single")
    finish(world)
    assert (len(succeeded(world)), len(billed(world))) == (2, 1)


def test_jobs_that_were_waiting_before_their_text_was_paid_for_end_during_a_hold():
    world = fleet(concurrency=1, daily_characters={"single": LENGTH + 1})
    pause(world)
    send(world, [repeat(0, priority=1), *map(job, range(1, 20)), *(repeat(n) for n in range(20, 40))])
    world.clock.run_for(2)
    world.command("resume", provider="single")

    assert until(world, lambda: len(succeeded(world)) == 21) < 1.5


def test_a_fallback_is_not_paid_for_what_the_own_provider_has_answered():
    world = fleet(fallback={"single": ("batch",)})
    translated(world, repeat(0))
    break_down(world)
    translated(world, *map(job, range(1, 20)))
    known, new = translated(world, repeat(20), repeat(21, 1))
    del world.providers.faults["single"]
    until(world, lambda: audits(world, "resumed"))
    [again] = translated(world, repeat(22, 1))

    assert [(each.provider, each.reused) for each in (known, new, again)] == [
        ("single", LENGTH),
        ("batch", 0),
        ("single", 0),
    ]


def test_nothing_is_shared_between_tenants_providers_and_languages():
    world = fleet()
    others = {"tenant": "help"}, {"provider": "batch"}, {"language_to": "de"}
    translated(world, repeat(0))
    successes = translated(world, *(repeat(n, **other) for n, other in enumerate(others, 1)))

    finish(world)
    assert (len(billed(world)), [success.reused for success in successes]) == (4, [0, 0, 0])


def test_masked_values_and_terms_are_each_jobs_own():
    masker = Masker(kinds=["email"], terms=[Term("Ray-Ban", "Ray-Ban"), Term("Frames", "Monturas", "es")])
    world = fleet(masker=masker)
    texts = [
        f"Write to {who}@example.com about the new {what}." for who, what in (("ann", "Ray-Ban"), ("bo", "Frames"))
    ]
    first, second = translated(world, *(job(n, source_text=text) for n, text in enumerate(texts)))

    assert [call.text for call in billed(world, "Write")] == ["Write to {0} about the new {1}."]
    assert second.translated_text == first.translated_text.replace("ann@", "bo@").replace("Ray-Ban", "Monturas")
    assert "ann@example.com" in first.translated_text


def test_an_answer_that_fails_the_checks_is_not_kept():
    world = fleet()
    send(world, (repeat(n, trouble=GARBLED) for n in range(3)))
    finish(world)

    assert (len(billed(world)), [letter.reason for letter in world.evidence.dead_letters]) == (3, ["review"] * 3)


@pytest.mark.parametrize("trouble", [REFUSED, HANGS, "loses its answer"])
def test_those_who_wait_lose_no_attempt_when_the_call_fails(trouble):
    world = fleet(max_attempts=2)
    world.providers.faults["single"] = trouble
    send(world, (repeat(n) for n in range(30)))
    until(world, lambda: calls(world, "Shared"))
    del world.providers.faults["single"]

    finish(world)
    failed = [audit for audit in audits(world, "attempt") if audit.failure_class]
    assert (len(failed), len(calls(world, "Shared"))) == (1, 2)
    assert len(succeeded(world)) == 30 - (trouble == REFUSED)


def test_a_document_that_runs_out_of_time_while_it_waits_loses_no_attempt():
    world = fleet(max_attempts=1, timeout_s=10, document_timeout_s=6)
    hang(world)
    world.send(repeat(0))
    until(world, lambda: calls(world, "Shared"))
    del world.providers.faults["single"]
    event = shared_document(world, 1, [0])
    world.evidence.files[event.document.uri] = shared_text(0)

    assert translated(world, event)


@pytest.mark.parametrize("setup", [{"concurrency": 1}, {"concurrency": 8}, {"rates": Rates(requests=2)}])
def test_copies_of_a_long_text_are_not_planned_again_for_each_paragraph(setup, monkeypatch):
    plans, plan = [], Planner.plan
    monkeypatch.setattr(Planner, "plan", lambda *arguments: plans.append(1) or plan(*arguments))
    world = fleet(max_chars=5000, latency_s=0.3, **setup)
    translated(world, *(job(n, source_text="\n\n".join(map(shared_text, range(100)))) for n in range(10)))

    assert (len(billed(world)), len(plans) < 100) == (100, True)


def test_jobs_with_a_text_that_always_hangs_do_not_all_take_turns():
    world = fleet(concurrency=64, max_attempts=1)
    send(world, [*(repeat(n, trouble=HANGS) for n in range(60)), *map(job, range(100, 103))])

    assert until(world, lambda: len(world.evidence.dead_letters) == 60, 200) < 30 * world.setup.timeout_s


def test_those_who_wait_go_on_when_the_next_in_line_is_cancelled():
    world = fleet()
    world.providers.faults["single"] = HANGS
    keys = send(world, (repeat(n) for n in range(20)))
    until(world, lambda: calls(world, "Shared"))
    world.clock.run_for(0.5)
    del world.providers.faults["single"]
    for key in keys[:-1]:
        world.command("cancel", key)

    finish(world)
    assert succeeded(world) == {keys[-1]}


@pytest.mark.parametrize("whose", ["the payer's", "a reuser's"])
def test_after_a_rollback_no_worker_serves_the_answer(whose):
    world = fleet(3, partitions=6)
    successes = translated(world, *(repeat(n) for n in range(40)), repeat(40, 1))
    roll_back(world, next(each for each in successes if bool(each.reused) == (whose == "a reuser's")))
    translated(world, *(repeat(n) for n in range(100, 140)))
    translated(world, *(repeat(n, 1) for n in range(200, 240)))

    finish(world)
    assert (len(billed(world, shared_text(0))), len(billed(world, shared_text(1)))) == (6, 3)


def test_a_rollback_reaches_a_partition_whose_worker_is_down():
    world = fleet()
    [_], [reuser] = translated(world, repeat(0)), translated(world, repeat(1))
    faults.kill(world, world.hosts[0])
    roll_back(world, reuser)
    [later] = translated(world, repeat(2))

    assert later.reused == 0


def test_an_answer_that_is_withdrawn_while_the_rest_of_a_job_is_in_flight_is_not_published():
    world = fleet()
    [first] = translated(world, repeat(0))
    event = shared_document(world, 1, [0])
    world.evidence.files[event.document.uri] = f"{shared_text(0)}\n\nThe rest of job 1 {SLOW}."
    world.send(event)
    until(world, lambda: calls(world, "The rest"))
    roll_back(world, first)

    finish(world)
    assert (world.evidence.successes[-1].reused, len(billed(world)), len(billed(world, "The rest"))) == (0, 2, 1)


def test_jobs_that_are_rolled_back_together_pay_once_more_unless_each_has_a_fresh_key():
    world = fleet()
    successes = translated(world, *(repeat(n) for n in range(10)))
    roll_back(world, *successes)
    for success in successes[:7]:
        world.command("redrive", success.job_key)
    until(world, lambda: len(world.evidence.successes) == 17)
    assert len(billed(world)) == 2

    for success in successes[7:]:
        world.command("redrive", success.job_key, fresh_key=True)
    finish(world)
    assert len(billed(world)) == 5


def entries(world):
    return [key for partition in world.hosts[0].disk.entries.values() for key in partition if key.startswith(b"t/")]


def test_a_purge_erases_the_entry():
    world = fleet()
    [payer] = translated(world, repeat(0))
    until(world, lambda: entries(world))
    world.command("purge", payer.job_key)

    until(world, lambda: not entries(world))
    assert translated(world, repeat(1))[0].reused == 0


def test_entries_expire_with_their_jobs():
    world = fleet(dedupe_window="5s")
    translated(world, *(repeat(n) for n in range(10)))
    world.log_start = {"0": 10}
    until(world, lambda: not entries(world))

    assert translated(world, replace(repeat(0), version="2"))[0].reused == 0


def test_with_the_memory_off_each_job_pays():
    world = fleet(has_memory=False)
    translated(world, *(repeat(n) for n in range(10)))

    assert (len(billed(world)), entries(world)) == (10, [])
