"""The reads that the console alone makes, on both databases."""

from streams.console.receipts import receipt_of
from streams.core.job import Command
from streams.ledger import sent_commands
from streams.ledger.entries import remove
from streams.ledger.filters import JobFilter
from streams.ledger.queries import browsing, dead_letters, discarded, jobs, timeouts, unfinished
from streams.ledger.queries.timeline import timeline_of
from tests.ledger.conftest import ledger, postgres, shared_url  # noqa: F401
from tests.ledger.world import BUSY, REFUSED, timed_out

# ruff: noqa: F811


def ids(entries):
    return [entry.id for entry in entries]


def test_each_page_knows_its_place_and_the_page_before_it(ledger, world):
    for n in range(7):
        world.report(f"j{n}", *[BUSY] * (n % 2))  # pending and retrying
    world.feed(ledger)
    afters = [None]
    while after := unfinished.page(ledger, limit=2, after=afters[-1]).next:
        afters.append(after)
    found = [browsing.position(ledger, unfinished.LISTING, JobFilter(), 2, after) for after in afters]
    assert [(each.skipped, each.previous) for each in found] == [(0, None), (2, None), (4, afters[1]), (6, afters[2])]


def test_values_searches_and_exceptions(ledger, world, monkeypatch):
    first = world.report("Ärger-1", REFUSED, tenant="shop", language_to="de")
    world.report("SKU-2", REFUSED, tenant="Acme")
    world.command(world.report("junk", REFUSED, tenant="other"), "discard", note="Test data.")
    world.feed(ledger)
    assert browsing.values(ledger, dead_letters.LISTING) == browsing.Values(
        ["Acme", "shop"], ["de", "es"], ["default"], complete=True
    )
    monkeypatch.setattr(browsing, "NEWEST_FOR_VALUES", 1)
    assert browsing.values(ledger, dead_letters.LISTING) == browsing.Values(["Acme"], ["es"], ["default"], False)
    for typed, found in {"äRGER-1": ["Ärger-1"], "sku-2": ["SKU-2"], first.upper(): ["Ärger-1"], "sku%\0": []}.items():
        assert ids(jobs.find_in_any_case(ledger, typed)) == found
    assert ids(dead_letters.page(ledger, JobFilter(search="400", except_keys=(first,))).entries) == ["SKU-2"]
    assert ids(discarded.page(ledger, JobFilter(search="test DATA")).entries) == ["junk"]


def test_a_job_is_found_by_the_key_or_the_document_that_its_row_shows(ledger, world):
    key = world.report(
        "a1", REFUSED, source_text=None, version="1", document={"uri": "https://shop.example/Manual.txt"}
    )
    world.report("other", REFUSED)
    world.feed(ledger)
    for typed in (key[:12], key[:12].upper(), key, "manual.TXT"):
        assert ids(dead_letters.page(ledger, JobFilter(search=typed)).entries) == ["a1"]
    assert ids(jobs.find_in_any_case(ledger, key[:12])) == ["a1"]
    assert jobs.find_in_any_case(ledger, key[:2]) == []


def test_a_command_waits_for_its_last_answer_and_a_refused_job_is_not_its_failure(ledger, world):
    dead, changed = world.report("dead", REFUSED), world.report("changed", REFUSED)
    facts = {"action": "redrive", "count": 2, "provider": None, "operator": "on-call", "sent_ms": world.now_ms}
    command = sent_commands.SentCommand(plan_id="p", command_id="c", **facts)
    sent_commands.record(ledger, command)
    for key, round_ in ((dead, 1), (changed, 7)):
        assert sent_commands.waiting(ledger) == [command]
        world.step(key, Command(id="c", action="redrive", operator="on-call", job_key=key, round=round_))
        world.feed(ledger)
    assert sent_commands.waiting(ledger) == []
    receipt = receipt_of(ledger, sent_commands.find(ledger, "p"))
    assert (receipt.statuses, receipt.dead, receipt.tone) == ({"pending": 1}, [], "warn")

    with ledger.write() as connection:  # as pruning does, which takes the job's answer with it
        remove(connection, [changed])
    assert (sent_commands.waiting(ledger), sent_commands.newest(ledger, 1)) == ([], [command])
    assert receipt_of(ledger, command).answers.unanswered == 0


def test_only_a_timeouts_advice_is_stored_with_its_event(ledger, world):
    key = world.report("slow", *[timed_out()] * 3)
    world.feed(ledger)
    assert "needs your attention" in timeouts.timeouts(ledger)[0].event.advice
    [entry] = jobs.find(ledger, key)
    assert {line.event.kind for line in timeline_of(ledger, entry).events if line.event.advice} == {"timeout-evidence"}
