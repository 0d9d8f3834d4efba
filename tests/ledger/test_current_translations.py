"""The view `current_translations`, on both databases."""

from itertools import permutations

from sqlalchemy import text

from streams.ledger import tables
from streams.ledger.current import CurrentChanges
from streams.ledger.projecting.pruning import prune
from tests.ledger.world import REFUSED, feed


def current(ledger, columns="id, source_text"):
    with ledger.read() as connection:
        return connection.execute(text(f"SELECT {columns} FROM current_translations ORDER BY id, tenant, locale")).all()


def test_newer_is_the_higher_version_then_the_later_failure_then_the_later_report(ledger, world):
    keys = [
        world.report("number", source_text="new", version="10", failed_at="2026-01-01T00:00:00Z"),
        world.report("number", source_text="old", version="9", failed_at="2026-01-02T00:00:00Z"),
        world.report("time", source_text="new", version="a", failed_at="2026-01-02T00:00:00Z"),
        world.report("time", source_text="old", version="b", failed_at="2026-01-01T00:00:00Z"),
        *reversed([world.report("report", source_text=text) for text in ("old", "new")]),
    ]
    for key in keys:
        world.call(key)
        world.feed(ledger)
    assert current(ledger) == [("number", "new"), ("report", "new"), ("time", "new")]


def test_each_tenant_and_language_has_its_own_and_a_purged_one_is_left_out(ledger, world):
    for tenant, language in (("a", "pt_BR"), ("a", "sv"), ("b", "pt-br")):
        world.call(world.report("x", tenant=tenant, language_to=language, version="3"))
    world.command(world.call(world.report("gone")), "purge")
    world.feed(ledger)
    assert current(ledger, "tenant, language_to, locale, version, translated_text") == [
        ("a", "pt-br", "pt_BR", "3", "La traducción."),
        ("a", "sv", "sv", "3", "La traducción."),
        ("b", "pt-br", "pt-br", "3", "La traducción."),
    ]


def test_a_withdrawal_of_the_newest_leaves_none_until_it_is_translated_again_in_any_order(ledger, world):
    world.call(world.report("a", source_text="old", version="1"))
    newest = world.command(world.call(world.report("a", source_text="new", version="2")), "withdraw")
    withdrawn = list(world.records)
    world.call(world.command(newest, "redrive"))

    for records, wanted in ((withdrawn, []), (world.records, [("a", "new")])):
        for topics in permutations(("success", "dlq", "audit")):
            with ledger.write() as connection:
                for table in tables.metadata.sorted_tables:
                    connection.execute(table.delete())
            for topic in topics:
                feed(ledger, [record for record in records if record[0] == topic])
            assert current(ledger) == wanted


def test_an_older_version_does_not_become_current_when_the_newer_is_pruned(ledger, world):
    old = world.report("a", REFUSED, source_text="old", version="1")
    world.call(world.report("a", source_text="new", version="2"))
    world.feed(ledger)
    assert prune(ledger, world.now_ms + 1 + ledger.options.keep.ms) == 1

    world.call(world.command(old, "redrive"))
    world.feed(ledger)
    assert current(ledger) == []
    assert prune(ledger, world.now_ms + 1 + ledger.options.keep.ms) == 1
    with ledger.read() as connection:
        assert connection.execute(tables.current.select()).all() == []


def test_a_newer_success_that_only_the_dedupe_table_still_has_outranks_an_older_one(ledger, world):
    newer = world.call(world.report("a", source_text="new", version="2"))
    world.records.clear()
    world.call(world.report("a", source_text="old", version="1"))
    with ledger.write() as connection:
        changes = CurrentChanges()
        changes.add_row(world.rows[newer], world.jobs[newer])
        changes.save(connection)
    world.feed(ledger)
    assert current(ledger) == []
