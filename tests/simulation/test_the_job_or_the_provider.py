"""A refusal or a suspect answer is the job's own only if the provider is known to work."""

import pytest

from tests.simulation.load import document, job
from tests.simulation.provider import ANOTHER_SHAPE, ECHOES, FORBIDDEN, GARBLED, REFUSED, REFUSES_ALL, SAYS_THE_SAME
from tests.simulation.support import audits, calls, finish, fleet, send, succeeded, until


def reasons(world):
    return [letter.reason for letter in world.evidence.dead_letters]


@pytest.mark.parametrize(("trouble", "reason"), [(REFUSED, "permanent"), (GARBLED, "review")])
def test_a_lone_bad_job_is_a_dead_letter_after_one_call(trouble, reason):
    world = fleet()
    world.send(job(1, trouble))

    finish(world)
    assert (reasons(world), len(calls(world, trouble)), audits(world, "held")) == ([reason], 1, [])


@pytest.mark.parametrize(("fault", "count"), [(REFUSES_ALL, 1), (ECHOES, 5)])
def test_jobs_and_documents_outlive_a_provider_that_fails_everyone(fault, count):
    world = fleet()
    world.providers.faults["single"] = fault
    keys = send(world, [*map(job, range(count)), document(world, count)])
    world.clock.run_for(20)
    world.providers.faults.clear()

    finish(world)
    assert (succeeded(world), reasons(world)) == (set(keys), [])


def test_a_run_of_bad_jobs_does_not_hold_a_provider_that_works():
    world = fleet()
    send(world, (job(n, (GARBLED, REFUSED)[n % 2]) for n in range(40)))

    finish(world)
    assert (len(reasons(world)), audits(world, "held"), len(calls(world, "job"))) == (40, [], 40)


def test_slow_answers_that_arrive_after_the_first_refusals_prove_nothing():
    world = fleet(latency_s=1.0, concurrency=64)
    send(world, map(job, range(20)))
    until(world, lambda: len(calls(world, "job")) == 20)
    world.providers.faults["single"], world.providers.latency_s = REFUSES_ALL, 0.6
    send(world, map(job, range(20, 40)))
    world.clock.run_for(10)
    world.providers.faults.clear()

    finish(world)
    assert (len(succeeded(world)), reasons(world)) == (40, [])


def test_a_provider_need_not_offer_english_to_spanish():
    world = fleet(lacks={"single": "es"})
    world.send(job(1, REFUSED, language_to="de"))
    until(world, lambda: reasons(world))
    assert audits(world, "held") == []

    world = fleet(lacks={"single": "es"})
    world.providers.faults["single"] = "quota"
    keys = send(world, [job(n, language_to=target) for n, target in enumerate(["de", "fr", "it", "nl", "pt"])])
    world.clock.run_for(10)
    world.providers.faults.clear()
    finish(world)
    assert succeeded(world) == set(keys)


def test_a_language_that_the_provider_lacks_is_the_job_s_own():
    world = fleet(lacks={"batch": "de"})
    send(world, (job(n, provider="batch", language_to="de") for n in range(30)))

    finish(world)
    assert (reasons(world), audits(world, "held")) == (["permanent"] * 30, [])


def test_a_spent_document_quota_is_one_hold_and_texts_go_on():
    world = fleet()
    world.providers.faults["single's uploads"] = "quota"
    upload = world.send(document(world, 1, route="remote"))
    until(world, lambda: audits(world, "held"))
    for number in range(2, 20):
        key = world.send(job(number) if number % 2 else document(world, number))
        assert until(world, lambda: key in succeeded(world)) < 1.5  # noqa: B023
        world.clock.run_for(2)
    assert audits(world, "resumed") == []
    world.providers.faults.clear()

    finish(world)
    world.clock.run_for(1)
    assert (upload in succeeded(world), len(audits(world, "resumed"))) == (True, 1)


@pytest.mark.parametrize(("kind", "times"), [("openai", 2), ("http", 1)])
def test_only_a_language_model_is_asked_once_more(kind, times):
    world = fleet(kind=kind)
    send(world, [job(1, GARBLED), document(world, 2, GARBLED)])

    finish(world)
    assert (reasons(world), len(calls(world, GARBLED))) == (["review"] * 2, 2 * times)


def test_every_probe_has_a_new_key():
    world = fleet()
    world.providers.faults["single"] = "quota"
    world.send(job(1))
    until(world, lambda: len(calls(world, "hello")) == 3)
    assert len({call.key for call in calls(world, "hello")}) == 3


@pytest.mark.parametrize("provider", ["single", "batch"])
def test_a_text_that_a_firewall_forbids_is_a_dead_letter_and_holds_its_provider_once(provider):
    world = fleet()
    world.send(job(0, FORBIDDEN, provider=provider))
    for number in range(1, 100):
        world.send(job(number, provider=provider))
        world.clock.run_for(0.03)

    finish(world)
    assert (reasons(world), len(succeeded(world)), len(audits(world, "held"))) == (["permanent"], 99, 1)


def test_a_document_that_a_firewall_forbids_is_a_dead_letter_and_holds_its_provider_once():
    world = fleet()
    world.send(document(world, 0, FORBIDDEN))

    finish(world)
    assert (reasons(world), len(audits(world, "held"))) == (["permanent"], 1)


def test_waits_for_a_rate_limit_do_not_count_as_refusals_of_a_key():
    world = fleet()
    key, faults, arrive = world.send(job(1)), ["429-storm"] * 2 + ["bad key"] * 2, world.providers._arrive

    def fail_only_the_job(process, provider, request, *rest):
        world.providers.faults["single"] = faults.pop(0) if faults and "job" in request.items[0].text else None
        arrive(process, provider, request, *rest)

    world.providers._arrive = fail_only_the_job
    finish(world)
    assert (succeeded(world), faults) == ({key}, [])


def test_a_pair_that_is_forbidden_to_a_probe_too_ends_no_job():
    world = fleet()
    world.providers.forbids = "de"
    key = world.send(job(1, language_to="de"))
    world.clock.run_for(60)
    world.providers.forbids = None

    finish(world)
    assert succeeded(world) == {key}


def test_one_answer_for_every_text_is_no_translation():
    world = fleet(concurrency=1)
    world.providers.faults["batch"] = SAYS_THE_SAME
    labels = ["Add to basket", "Free delivery", "Size chart", "Gift wrap", "Track order", "Sign in"]
    send(world, (job(n, source_text=label, provider="batch") for n, label in enumerate(labels)))
    world.command("pause", provider="batch")
    world.clock.run_for(1)
    world.command("resume", provider="batch")
    world.clock.run_for(5)

    assert (succeeded(world), reasons(world), len(audits(world, "held"))) == (set(), [], 1)


def test_a_reply_of_another_shape_holds_the_provider_at_the_first_job():
    world = fleet(tiers=("300ms", "1m"))
    world.providers.faults["single"] = ANOTHER_SHAPE
    world.send(job(1))

    assert until(world, lambda: audits(world, "held")) < 2
