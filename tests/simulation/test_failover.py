"""A fallback takes the jobs of a provider that is held, and those whose language it lacks."""

from collections import Counter

import pytest

from streams.local.sandbox.pseudo import restore
from tests.simulation.load import document, job, text
from tests.simulation.provider import REFUSED, REFUSES_ALL
from tests.simulation.run import wait_until_idle
from tests.simulation.support import audits, calls, finish, fleet, send, status, succeeded, until
from tests.simulation.world import PRICES

TO_BATCH = {"single": ("batch",)}


def translators(world):
    return Counter(success.provider for success in world.evidence.successes)


def sent_to(world, provider):
    return [call for call in calls(world, "job") if world.providers.called[call.request] == provider]


@pytest.mark.parametrize("max_backlog", [10, 1_000_000])
@pytest.mark.parametrize("fault", ["quota", "outage", REFUSES_ALL])
def test_the_first_vendor_runs_dry_and_comes_back(fault, max_backlog):
    world = fleet(2, fallback=TO_BATCH, fallback_after_s=5, max_backlog=max_backlog)
    send(world, map(job, range(100)))
    until(world, lambda: len(succeeded(world)) == 100)
    world.providers.faults["single"] = fault
    send(world, [*map(job, range(100, 400)), document(world, 400), document(world, 401)])
    world.clock.run_for(4.9)
    assert sent_to(world, "batch") == []
    until(world, lambda: len(succeeded(world)) == 402)
    world.providers.faults.clear()
    until(world, lambda: len(audits(world, "resumed")) == 2)
    send(world, map(job, range(402, 500)))

    finish(world)
    assert translators(world) == {"single": 198, "batch": 302}
    assert Counter(each.fallback_from for each in world.evidence.successes) == {None: 198, "single": 302}
    assert Counter(call.text for call in calls(world, "job") if call.billed).most_common(1)[0][1] == 1
    for name, billed in world.providers.billed.items():
        assert billed == sum(audit.characters for audit in audits(world, "attempt") if audit.provider == name)


def test_a_spent_budget_fails_over_without_flapping_and_the_fallback_s_own_applies():
    world = fleet(fallback=TO_BATCH, daily_characters={"single": 1000, "batch": 2000})
    send(world, map(job, range(200)))
    world.clock.run_for(30)
    assert (900 < world.providers.billed["single"] <= 1000, 1900 < world.providers.billed["batch"] <= 2000) == (
        True,
    ) * 2
    assert audits(world, "resumed") == []

    world.reload(daily_characters={"single": 10**6, "batch": 2000})
    finish(world)
    assert (len(succeeded(world)), world.providers.billed["batch"] <= 2000) == (200, True)


def test_a_pause_does_not_fail_over_and_stops_what_has():
    world = fleet(fallback=TO_BATCH, max_texts=1, concurrency=2)
    world.providers.faults["single"] = "quota"
    send(world, map(job, range(300)))
    until(world, lambda: sent_to(world, "batch"))
    world.command("pause", provider="single")
    world.clock.run_for(0.3)
    before = len(sent_to(world, "batch"))
    world.clock.run_for(30)
    assert len(sent_to(world, "batch")) == before < 50

    world.command("resume", provider="single")
    finish(world)
    assert translators(world) == {"batch": 300}


def test_a_language_that_the_provider_lacks_goes_to_the_fallback_at_once_and_a_bad_text_does_not():
    world = fleet(fallback={"batch": ("single",)}, fallback_after_s=3600, lacks={"batch": "de"})
    send(world, (job(n, provider="batch", language_to="de" if n % 2 else "es") for n in range(100)))
    world.send(job(100, REFUSED, provider="batch"))

    finish(world)
    assert (translators(world), audits(world, "held")) == ({"batch": 50, "single": 50}, [])
    assert [letter.reason for letter in world.evidence.dead_letters] == ["permanent"]
    assert not any(REFUSED in call.text for call in sent_to(world, "single"))


def test_a_language_that_none_has_is_a_dead_letter():
    world = fleet(fallback=TO_BATCH, lacks={"single": "de", "batch": "de"})
    send(world, (job(n, language_to="de") for n in range(20)))

    finish(world)
    assert [letter.reason for letter in world.evidence.dead_letters] == ["permanent"] * 20


def test_a_language_that_the_fallback_lacks_waits_for_the_job_s_own_provider():
    world = fleet(fallback=TO_BATCH, lacks={"batch": "de"})
    world.providers.faults["single"] = "quota"
    send(world, (job(n, language_to="de" if n % 2 else "es") for n in range(40)))
    world.clock.run_for(30)
    assert (translators(world), len(sent_to(world, "batch")) < 60) == ({"batch": 20}, True)
    world.providers.faults.clear()

    finish(world)
    assert translators(world) == {"batch": 20, "single": 20}


@pytest.mark.parametrize("protecting", [(), ("single",), ("batch",)])
def test_paid_segments_are_kept_and_each_is_priced_where_it_was_billed(protecting):
    world = fleet(fallback=TO_BATCH, protecting=protecting)
    source = text(1, "holds {count} things for %(name)s", sentences=20)
    world.send(job(1, source_text=source))
    until(world, lambda: len(calls(world, "job")) == 4)
    world.providers.faults["single"] = "quota"

    wait_until_idle(world)
    billed, [success] = world.providers.billed, world.evidence.successes
    assert (restore(success.translated_text), "Sentence" in success.translated_text) == (source, False)
    assert sum(call.text.count("Sentence") for call in calls(world, "job") if call.billed) == 20
    assert success.cost == pytest.approx(sum(billed[name] * price / 1e6 for name, price in PRICES.items()))


def test_a_document_that_was_uploaded_stays_with_the_provider_that_has_it():
    world = fleet(fallback=TO_BATCH)
    key = world.send(document(world, 1, route="remote"))
    until(world, lambda: world.uploads[key])
    world.clock.run_for(0.25)
    world.providers.faults["single"] = "quota"
    world.send(job(2))
    world.hosts[0].process.kill()
    world.start(world.hosts[0])
    world.clock.run_for(30)
    world.providers.faults.clear()

    finish(world)
    assert (world.uploads[key], translators(world)) == (1, {"single": 1, "batch": 1})


@pytest.mark.parametrize("cause", ["text", "budget", "documents"])
def test_what_only_the_fallback_cannot_take_waits_for_the_job_s_own_provider(cause):
    world = fleet(fallback=TO_BATCH, daily_characters={"batch": 1000} if cause == "budget" else {})
    world.providers.refuses["batch"] = "is special" if cause == "text" else "uploads" if cause == "documents" else None
    world.providers.faults["single"] = "quota"
    world.send(job(0))
    until(world, lambda: succeeded(world))
    special = job(1, "is special") if cause == "text" else document(world, 1, route="remote", paragraphs=100)
    send(world, [special, job(2), document(world, 3)])
    world.clock.run_for(30)
    assert (translators(world), len(calls(world, "special")) <= 2) == ({"batch": 3}, True)
    world.providers.faults.clear()

    finish(world)
    assert (translators(world), world.evidence.dead_letters) == ({"batch": 3, "single": 1}, [])


def test_jobs_return_to_a_provider_that_lacks_english_to_spanish():
    world = fleet(fallback=TO_BATCH, lacks={"single": "es"})
    world.providers.faults["single"] = "quota"
    send(world, (job(n, language_to="de") for n in range(20)))
    world.clock.run_for(20)
    world.providers.faults.clear()

    assert until(world, lambda: audits(world, "resumed")) < 31


@pytest.mark.parametrize("after_s", [0.3, 0.35, 0.4, 0.45, 0.5])
def test_a_pause_does_not_end_the_jobs_that_are_on_their_way_to_the_fallback(after_s):
    world = fleet(fallback=TO_BATCH, lacks={"single": "de"})
    send(world, (job(n, language_to="de") for n in range(8)))
    world.clock.run_for(after_s)
    world.command("pause", provider="single")
    world.clock.run_for(3)
    world.command("resume", provider="single")

    finish(world)
    assert translators(world) == {"batch": 8}


@pytest.mark.parametrize("lasts_s", [0.3, 0.34, 0.38, 0.42, 0.46, 0.5])
def test_a_moment_of_refusals_is_not_taken_for_a_language_that_is_lacking(lasts_s):
    world = fleet(fallback=TO_BATCH, lacks={"single": "de"})
    world.send(job(0, language_to="de"))
    until(world, lambda: succeeded(world))
    world.send(job(1, language_to="de"))
    world.providers.faults["batch"] = REFUSES_ALL
    world.clock.run_for(lasts_s)
    world.providers.faults.clear()
    world.clock.run_for(5)
    later = send(world, (job(n, language_to="de") for n in range(2, 12)))

    finish(world)
    assert set(later) <= succeeded(world)


def test_jobs_on_disk_follow_when_the_fallback_is_taken_away_and_none_is_left_overdue():
    world = fleet(fallback=TO_BATCH, max_backlog=10, concurrency=2, max_texts=1)
    world.providers.faults["single"] = "quota"
    send(world, map(job, range(200)))
    until(world, lambda: len(succeeded(world)) == 200)
    world.clock.run_for(5)
    assert status(world).overdue_s == 0

    send(world, map(job, range(200, 600)))
    world.clock.run_for(2)
    world.providers.faults.clear()
    world.reload(fallback={})
    until(world, lambda: len(succeeded(world)) == 600)
