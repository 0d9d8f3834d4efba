"""The daily budget is never passed, and it neither holds a provider for one job nor holds up a deploy."""

import pytest

from tests.simulation.documents import REMOTE
from tests.simulation.load import document, job
from tests.simulation.provider import REFUSED
from tests.simulation.support import audits, calls, finish, fleet, send, status, succeeded, until
from tests.simulation.world import AMPLE_BUDGET, MIDNIGHT_S


def reasons(world):
    return [(letter.reason, letter.error_code) for letter in world.evidence.dead_letters]


def test_a_call_that_is_larger_than_the_budget_is_its_job_s_dead_letter_and_the_others_go_on():
    world = fleet(max_chars=5000, daily_characters={"single": 1000})
    send(world, [job(1, sentences=60, priority=9), job(2), job(3)])

    finish(world)
    assert (reasons(world), len(succeeded(world))) == ([("too_large", "over_daily_budget")], 2)
    assert not audits(world, "held")


def test_an_upload_that_is_larger_than_the_budget_is_a_dead_letter_too():
    world = fleet(daily_characters={"single": 1000})
    send(world, [document(world, 1, paragraphs=60, route=REMOTE), job(2)])

    finish(world)
    assert (reasons(world), world.uploads) == ([("too_large", "over_daily_budget")], {})


def test_a_call_that_is_larger_than_a_worker_s_share_is_made_smaller_and_goes_on_the_next_day():
    world = fleet(2, max_chars=5000, daily_characters={"single": 1000}, start_s=MIDNIGHT_S - 20)
    world.send(job(1, sentences=25))  # 765 characters
    until(world, lambda: audits(world, "held"))
    assert 400 < world.providers.billed["single"] <= 500

    finish(world)
    assert succeeded(world)
    assert calls(world, "job 1")[1].arrived_at > MIDNIGHT_S


@pytest.mark.parametrize("kind", ["text", "upload"])
def test_the_hold_ends_when_the_job_that_did_not_fit_is_purged(kind):
    world = fleet(max_chars=5000, daily_characters={"single": 1000})
    world.send(job(1, sentences=20))
    until(world, lambda: succeeded(world))
    large = world.send(job(2, sentences=20) if kind == "text" else document(world, 2, paragraphs=20, route=REMOTE))
    until(world, lambda: audits(world, "held"))
    world.command("purge", large)
    world.send(job(3))

    until(world, lambda: len(succeeded(world)) == 2 and audits(world, "resumed"), 2)


def test_an_upload_that_does_not_fit_today_holds_no_text():
    world = fleet(daily_characters={"single": 1000})
    world.send(document(world, 1, paragraphs=20, route=REMOTE))
    until(world, lambda: succeeded(world))
    world.send(document(world, 2, paragraphs=20, route=REMOTE))
    until(world, lambda: audits(world, "held"))
    text = world.send(job(3))

    until(world, lambda: text in succeeded(world), 1)


def test_a_refund_goes_to_the_partition_that_was_charged():
    world = fleet(daily_characters={"single": 4000}, latency_s=1)
    world.send(job(1, sentences=3))
    until(world, lambda: succeeded(world))
    before = {number: characters for number, (_, characters) in world.spent["single"].items()}
    send(world, (job(n, REFUSED) for n in range(2, 12)))

    finish(world)
    assert {number: spent for number, (_, spent) in world.spent["single"].items() if spent} == before


def test_a_refund_for_yesterday_does_not_go_to_today():
    world = fleet(partitions=1, daily_characters={"single": 1000}, latency_s=1.5, start_s=MIDNIGHT_S - 5)
    world.clock.run_for(MIDNIGHT_S - 1 - world.clock.now_s)
    world.send(job(1, REFUSED))
    world.clock.run_for(0.8)
    world.send(event := job(2))

    finish(world)
    assert calls(world, "job 1 ")[0].arrived_at < MIDNIGHT_S < calls(world, "job 2 ")[0].arrived_at
    assert world.spent["single"][0] == (MIDNIGHT_S // 86_400, len(event.source_text))


def test_the_budget_records_exactly_what_documents_were_billed():
    world = fleet(daily_characters={"single": 10_000})
    send(world, [document(world, 1, paragraphs=20), document(world, 2, REFUSED, 20), document(world, 3, route=REMOTE)])

    finish(world)
    assert world.charged["single"] == world.providers.billed["single"] > 900


@pytest.mark.parametrize("daily", [AMPLE_BUDGET, 200_000])
def test_a_revoke_under_load_waits_only_for_the_calls_in_flight(daily):
    world = fleet(daily_characters={"single": daily}, drain_s=30)
    send(world, map(job, range(3000)))
    until(world, lambda: succeeded(world))
    world.start()

    assert until(world, lambda: status(world, 1).partitions == 2) < 2
    assert status(world).unfinished > 500
    assert not audits(world, "interrupted")
