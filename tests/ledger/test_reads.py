"""What people see of the jobs, on both databases."""

import json

import pytest
from msgspec.structs import replace
from sqlalchemy import text

from streams.clock import now_ms
from streams.core import events
from streams.core.calls import Failure
from streams.core.job import Command
from streams.core.lifecycle.commands import outcome
from streams.errors import ConfigError
from streams.ledger.filters import JobFilter
from streams.ledger.projecting.pruning import prune
from streams.ledger.queries import dead_letters, jobs, json_views, timeouts
from streams.ledger.queries.overview import overview, provider_states, series
from streams.ledger.queries.timeline import timeline_of
from streams.ledger.spend import Amounts
from tests.ledger.world import BUSY, REFUSED, SUSPECT, feed, timed_out


def ids(ledger, **where):
    return sorted(entry.id for entry in dead_letters.each(ledger, JobFilter(**where)))


def test_a_dead_job_leaves_the_list_as_soon_as_a_replay_reopens_it(ledger, world):
    for name in ("again", "stays"):
        world.report(name, REFUSED)
    world.report("again")
    world.feed(ledger)

    [entry] = jobs.find(ledger, "again")
    assert (ids(ledger), entry.status, entry.round) == (["stays"], "pending", 2)
    assert timeline_of(ledger, entry).events[-1].words == "Reported again, so it is tried again."


def test_the_overview_counts_jobs_tiers_errors_and_spend(ledger, world):
    world.call(world.report("done", BUSY, source_text="12345"))
    world.report("done", source_text="12345")
    world.report("dead", SUSPECT, source_text="123")
    world.report("slow", timed_out(), source_text="1234567")
    world.classify("late")
    world.classify("early", error_code=429, retry_after=86_400)
    world.feed(ledger)

    now = overview(ledger)
    assert now.jobs == {"pending": 2, "retrying": 1, "dlq": 1, "success": 1, "discarded": 0}
    assert now.dead_letters == {"review": 1}
    tiers = [(tier.name, tier.jobs, tier.overdue) for tier in now.tiers]
    assert tiers == [("retry-5s", 1, 1), ("retry-1m", 1, 1), ("retry-10m", 1, 0)]
    assert now.oldest_overdue.id == "late"
    assert 3000 < now.tiers[0].overdue_s < 3700
    assert now.spend == {"default": Amounts(8, 8.0, 7, 7.0, 0, 0, 0)}
    assert now.top_errors == {"503": 1, "unchanged": 1, "timeout": 1}
    assert now.reported_errors == {"504": 5, "429": 1}
    assert now.events["duplicate"] == 1
    assert {bound: count for bound, count in now.recovery.items() if count} == {"600": 1}
    for window_ms in (2 * 3_600_000, 7 * 86_400_000):
        assert sum(series(ledger, "cost", window_ms).values["default"]) == 8
    assert series(ledger, "cost", 600_000).values == {}


def test_a_success_from_the_memory_counts_as_saved_and_its_timeline_says_so(ledger, world):
    world.reuse(world.report("whole", source_text="1234567890", provider="cheap"))
    world.reuse(world.report("part", source_text="1234567890"), 4)
    world.feed(ledger)
    feed(ledger, world.records)

    now = overview(ledger)
    assert now.spend == {"default": Amounts(6, 6.0, 0, 0, 4, 4.0, 0), "cheap": Amounts(0, 0, 0, 0, 10, 0.01, 0)}
    assert (now.jobs["success"], now.oldest_overdue) == (2, None)
    whole, part = (timeline_of(ledger, *jobs.find(ledger, name)) for name in ("whole", "part"))
    assert [line.words for line in whole.events[1:]] == [
        "Taken from the memory, at no cost: 10 characters that cheap had translated."
    ]
    assert part.events[-1].words == "Translated by default. 4 characters came from the memory, at no cost."
    document = json_views.with_timeline(whole)
    assert (document["calls"], document["cost"], document["timeline"][-1]["reused"]) == (0, 0, 10)


def test_a_provider_is_held_while_that_is_repeated_and_paused_while_any_partition_is(ledger, world):
    def state_after(kind, ago_ms=0, **fields):
        world.emit(
            replace(events.notice(kind, str(len(world.records)), now_ms() - ago_ms), provider="default", **fields)
        )
        world.feed(ledger)
        return provider_states(ledger)[0]

    def answer(action, partition):
        result = outcome(Command(id="c", action=action, operator=""), True) | {"partition": partition}
        return state_after("command", command=result, operator="on-call", detail="Bad model.")

    assert state_after("held", ago_ms=600_000, failure_class="auth").state == "ok"
    held = state_after("held", failure_class="quota", error_code="402", detail="Spent.")
    assert (held.state, held.error_code, held.why) == ("held", "402", "Spent.")
    assert state_after("resumed").state == "ok"
    answer("pause", 0)
    assert (answer("pause", 1).operator, answer("resume", 0).state, answer("resume", 1).state) == (
        "on-call",
        "paused",
        "ok",
    )


def test_dead_letters_are_filtered_searched_and_grouped(ledger, world):
    world.command(world.report("a", REFUSED, tenant="acme", source_text="100% Äpfel"), "label", labels=["VIP", "x y"])
    world.report("b", REFUSED, tenant="zeta", language_to="pt_BR", source_text="100 Birnen 梨")
    middle_ms = world.now_ms + 1
    world.command(world.report("c", SUSPECT, provider="cheap"), "label", labels=["vip"])
    world.command(world.report("closed", REFUSED), "discard", note="No.")
    world.feed(ledger)

    assert ids(ledger) == ids(ledger, ids=("a", "b", "c", "closed")) == ["a", "b", "c"]
    for where, wanted in [
        ({"reasons": ("review",)}, "c"),
        ({"error_codes": ("400",), "tenant": "zeta"}, "b"),
        ({"tenant": ""}, "c"),
        ({"provider": "cheap"}, "c"),
        ({"language_to": "PT_br"}, "b"),
        ({"label": "VIP"}, "a"),
        ({"label": "x"}, ""),
        ({"search": "100%"}, "a"),
        ({"search": "äPFEL"}, "a"),
        ({"search": "梨"}, "b"),
        ({"search": "QUOTES"}, "ab"),
        ({"search": "' OR 1=1 --"}, ""),
        ({"since_ms": middle_ms}, "c"),
        ({"until_ms": middle_ms}, "ab"),
    ]:
        assert ids(ledger, **where) == list(wanted), where
        assert dead_letters.count(ledger, JobFilter(**where)) == len(wanted)
    for where in (JobFilter(), JobFilter(since_ms=0)):  # from the sums, and counted
        groups = [(group.reason, group.error_code, group.jobs) for group in dead_letters.groups(ledger, where)]
        assert groups == [("permanent", "400", 2), ("review", "unchanged", 1)]
    assert dead_letters.labels(ledger) == {"VIP": 1, "vip": 1, "x y": 1}


def test_paging_skips_nothing_while_earlier_pages_are_cleared(ledger, world):
    for number in range(7):
        world.report(str(number), REFUSED)
    world.feed(ledger)

    seen, totals, after = [], [], None
    while after or not seen:
        page = dead_letters.page(ledger, limit=3, after=after)
        seen, totals, after = [*seen, *(entry.id for entry in page.entries)], [*totals, page.total], page.next
        world.command(page.entries[0].job_key, "discard", note="Done.")
        world.feed(ledger)
    assert ("".join(seen), totals) == ("6543210", [7, 6, 5])
    with pytest.raises(ConfigError, match="cursor"):
        dead_letters.page(ledger, after="page two")


def test_odd_text_is_stored_found_and_shown(ledger, world):
    odd = "a\0b \ud800 \x1b[2J \u202eשלום 😀"
    wide = "".join(chr(0x20000 + 37 * n) for n in range(512))  # incompressible, and as long as a name can be
    world.report("n\0ul", REFUSED, source_text=odd, tenant="t\0", metadata={"k\0": "\0"})
    world.report(wide, Failure("permanent", wide, odd), tenant=wide)
    world.feed(ledger)

    [entry] = jobs.find(ledger, "n\0ul", "t\0")
    assert entry.source_text == "a␀b \\ud800 \x1b[2J \u202eשלום 😀"
    assert ids(ledger, search="a\0b", tenant="t\0") == ["n␀ul"]
    timeline = timeline_of(ledger, entry)
    assert json_views.with_timeline(timeline)["metadata"] == {"k\0": "\0"}
    assert json.loads(timeline.original)["source_text"] == odd
    assert [(entry.id, entry.status) for entry in jobs.find(ledger, wide)] == [(wide, "dlq")]


def test_a_story_says_what_happened_and_what_comes_next(ledger, world):
    key = world.report("a", BUSY, SUSPECT)
    world.command(key, "withdraw")
    world.feed(ledger)
    timeline = timeline_of(ledger, *jobs.find(ledger, "a"))

    assert timeline.standing.startswith("Needs your attention: Read the job")
    assert timeline.letter.answer == "A suspect answer."
    assert [line.words.partition(" Next try")[0] for line in timeline.events] == [
        "Reported as failed with 504 (a passing fault).",
        "Attempt 1 on default failed after 0.50 s with 503 (a passing fault).",
        "Attempt 2 on default failed after 0.50 s with unchanged (for a person to judge).",
        "Became a dead letter: needs review (unchanged).",
        "The rollback by on-call was refused. The job is a dead letter, so it was left as it is.",
    ]
    world.command(key, "redrive", due_ms=4_102_495_500_000)
    world.feed(ledger)
    assert timeline_of(ledger, *jobs.find(ledger, key)).standing == "Busy, next try at 2100-01-01 14:05:00 UTC."


def test_a_story_has_no_code_of_a_reason(ledger, world):
    key = world.report("a", error_code="unsupported_language")
    world.feed(ledger)
    assert "permanent" not in " ".join(line.words for line in timeline_of(ledger, *jobs.find(ledger, key)).events)


def test_a_job_that_was_redriven_into_another_language_says_which_it_had(ledger, world):
    key = world.call(world.command(world.report("a", REFUSED, language_to="de"), "redrive", language_to="es"))
    world.feed(ledger)
    assert timeline_of(ledger, *jobs.find(ledger, key)).standing == "Translated. Its producer had asked for de."


def test_timeouts_put_quarantined_jobs_and_unconfirmed_stops_first(ledger, world):
    world.report("quarantined", *[timed_out("parse", confirmed=True)] * 3)
    world.report("running on", timed_out("remote"))
    world.report("stopped", timed_out("parse", confirmed=True))
    world.feed(ledger)

    assert [each.entry.id for each in timeouts.timeouts(ledger, limit=3)] == ["quarantined", "running on", "stopped"]
    assert [each.entry.id for each in timeouts.timeouts(ledger, "remote")] == ["running on"]
    assert timeouts.stages(ledger) == [timeouts.Stage("parse", 4, 0, 1), timeouts.Stage("remote", 1, 1, 0)]


def test_the_analysts_view_has_a_row_for_each_job(ledger, world):
    world.call(world.report("done", BUSY, source_text="Hello", retry_count=2, priority=7, metadata={"page": 1}))
    world.classify("waits")
    world.feed(ledger)

    with ledger.read() as connection:
        done, waits = connection.execute(text("SELECT * FROM failed_translations ORDER BY id")).all()
    assert (done.status, done.source_text, done.language_to, done.error_code) == ("success", "Hello", "es", "503")
    assert (done.retry_count, done.priority, done.metadata, done.cost) == (4, 7, '{"page": 1}', 5)
    assert done.first_success_at == done.last_retry_at is not None
    assert (waits.status, waits.source_text, waits.error_code, waits.last_retry_at) == ("pending", None, "504", None)


def test_only_jobs_that_finished_long_enough_ago_are_pruned(ledger, world):
    old = [world.call(world.report("done")), world.command(world.report("dropped", REFUSED), "discard", note="No.")]
    kept = [world.report("dead", REFUSED), world.report("waits", BUSY)]
    prune_at_ms = world.now_ms + ledger.options.keep.ms
    kept.append(world.call(world.report("recent")))
    world.feed(ledger)

    assert prune(ledger, prune_at_ms) == 2
    assert jobs.known(ledger, old + kept).keys() == set(kept)
    with ledger.read() as connection:
        assert set(connection.scalars(text("SELECT job_key FROM ledger_events"))) == {kept[0]}
    now = overview(ledger)
    assert (now.jobs["success"], now.jobs["discarded"], now.events["success"]) == (1, 0, 2)
