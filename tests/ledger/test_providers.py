"""Under which provider the ledger has a job that a fallback was called for, or that needed no call."""

import pytest

from streams.core.lifecycle.inputs import Copied
from streams.ledger.filters import JobFilter
from streams.ledger.projecting.fold import seed
from streams.ledger.queries import jobs, unfinished
from streams.ledger.queries.overview import overview
from streams.ledger.queries.timeline import timeline_of
from streams.ledger.records import Entry
from streams.operations.commands import plans
from tests.ledger.world import BUSY, feed


@pytest.mark.parametrize("first", ["audit", "success"])
def test_a_job_is_its_own_providers_until_another_has_translated_it(ledger, world, first):
    world.call(world.report("waits"), BUSY, fallback="cheap")
    done = world.call(world.report("done", BUSY), fallback="cheap")
    world.command(done, "hurry")  # which is refused, and names the job's own provider
    copy = world.report("copy", source_text="12345")
    world.now_ms = world.rows[copy].due_ms
    world.step(copy, Copied("12345", "nothing_to_translate"))
    feed(ledger, sorted(world.records, key=lambda record: record[0] != first))

    def rolled_back(provider):
        return plans.rollback(ledger, JobFilter(provider=provider, since_ms=0))

    def standing(id):
        return timeline_of(ledger, jobs.find(ledger, id)[0]).standing

    assert [(each.id, each.provider) for each in unfinished.each(ledger)] == [("waits", "default")]
    assert [each.id for each in rolled_back("cheap").targets] == ["done"]
    assert "costing 17.00" in rolled_back("cheap").summary  # a redrive goes to its own provider
    assert rolled_back("default").targets == []
    assert standing("done") == "Translated by cheap, a fallback of default."
    assert standing("copy") == "Copied with no call: it has nothing to translate."
    assert [(name, each.characters) for name, each in overview(ledger).spend.items()] == [("cheap", 17)]
    from_table = seed(Entry(job_key=done), world.rows[done], world.jobs[done], ["retry-5s"], world.now_ms)
    assert (from_table.provider, from_table.fallback_from) == ("cheap", "default")


def test_unfinished_jobs_of_both_statuses_are_paged_in_one_order(ledger, world):
    for number in range(7):
        world.report(str(number), *[BUSY] * (number % 2))
    world.call(world.report("done"))
    world.feed(ledger)

    first = unfinished.page(ledger, limit=4)
    second = unfinished.page(ledger, limit=4, after=first.next)
    assert "".join(each.id for each in first.entries + second.entries) == "6543210"
    assert (first.total, second.next, unfinished.count(ledger, JobFilter(provider="default"))) == (7, None, 7)
