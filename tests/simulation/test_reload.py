"""New settings apply to the next call, and cost no call twice."""

import re
from collections import Counter

from streams.core.text.protection.mask import Masker
from streams.core.text.terms.term import Term
from tests.simulation.load import document, job
from tests.simulation.provider import REFUSES_ALL
from tests.simulation.run import wait_until_idle
from tests.simulation.support import audits, calls, finish, fleet, send, succeeded, until


def test_reloads_under_load_repeat_no_call():
    world = fleet(2)
    send(world, (job(n, sentences=1 + n % 7, provider=("single", "batch")[n % 2]) for n in range(600)))
    send(world, (document(world, n, paragraphs=40) for n in range(600, 606)))
    for turn in range(12):
        world.clock.run_for(0.2)
        world.reload(concurrency=4 + turn % 3, max_texts=2 + turn, max_chars=120 - turn, masker=Masker())
    assert 0 < len(succeeded(world)) < 600

    finish(world)
    sentences = Counter(each.rstrip(".") for call in calls(world, "job") for each in call.text.split(". "))
    assert (len(succeeded(world)), set(sentences.values()), audits(world, "interrupted")) == (606, {1}, [])


def test_a_higher_budget_ends_the_hold():
    world = fleet(daily_characters={"single": 500})
    send(world, map(job, range(50)))
    until(world, lambda: audits(world, "held"))
    world.reload(daily_characters={"single": 5000})

    assert until(world, lambda: len(succeeded(world)) == 50) < 2


def test_nothing_leaves_under_the_old_masking_and_what_was_paid_for_is_kept():
    world = fleet(concurrency=2)
    send(world, [job(1, "names 123456", sentences=30), document(world, 2, "names 123456", paragraphs=60)])
    send(world, (job(n, "names 123456") for n in range(3, 60)))
    until(world, lambda: len(calls(world, "job 1 ")) >= 2)
    world.reload(masker=Masker(patterns=[r"\d{6}"]))
    reloaded_s = world.clock.now_s

    wait_until_idle(world)
    assert max(call.arrived_at for call in calls(world, "123456")) < reloaded_s + 0.02
    assert (len(succeeded(world)), sum(call.text.count("Sentence") for call in calls(world, "job 1 "))) == (59, 30)


def test_a_refusal_under_the_old_settings_is_not_judged_by_the_new():
    world = fleet(latency_s=0.5)
    world.providers.faults["single"] = REFUSES_ALL
    send(world, map(job, range(4)))
    until(world, lambda: len(calls(world, "job")) == 4)
    world.providers.faults.clear()
    world.reload(identity="another model")

    finish(world)
    assert len(succeeded(world)) == 4


def test_new_terms_reach_every_job_that_was_not_sent():
    def names(target):
        return Masker(terms=[Term("cart", target, "es"), Term("cart", "cesta", "es", "help")])

    world = fleet(concurrency=2, masker=names("carrito"))
    keys = send(world, (job(n, "fills a cart", tenant=("shop", "help")[n % 2]) for n in range(60)))
    until(world, lambda: len(succeeded(world)) >= 10)
    world.reload(masker=names("carro"))
    world.clock.run_for(0.02)
    called = {number for number in range(60) if calls(world, f"job {number} ")}

    wait_until_idle(world)
    texts = {each.job_key: each.translated_text for each in world.evidence.successes}
    found = [re.search("carrito|carro|cesta", texts[key])[0] for key in keys]
    assert (set(found[1::2]), set(found[::2]), calls(world, "cart")) == ({"cesta"}, {"carrito", "carro"}, [])
    assert {number for number, target in enumerate(found) if target == "carrito"} <= called
