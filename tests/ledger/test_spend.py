"""Spend is what the audit says, whatever is pruned, purged, rebuilt or read again."""

import csv
import io
import json
from concurrent.futures import wait
from datetime import datetime

import pytest
from msgspec.structs import replace

from streams.config.ledger import LedgerSettings
from streams.errors import ConfigError
from streams.ledger import accounts, spend, tables
from streams.ledger.ledger import Ledger
from streams.ledger.projecting import binding
from streams.ledger.projecting.pruning import prune
from streams.ledger.queries.overview import overview
from streams.ledger.records import ms_of
from streams.ledger.spend import Amounts
from streams.wire import outcomes
from tests.ledger.test_following_kafka import expire, publish, settings_of
from tests.ledger.world import PROVIDERS, SUSPECT, World, feed, settings_for, timed_out
from tests.operations import commands
from tests.support.pipeline import Pipeline


def at(text):
    return ms_of(datetime.fromisoformat(f"{text}Z"))


def billed(ledger, *by, **period):
    return {line.names: line.amounts.characters for line in spend.report(ledger, by, **period).lines}


def test_a_month_is_the_same_after_its_jobs_are_purged_and_pruned(ledger):
    world = World(ledger.settings, at("2026-03-31T23:00"))
    purged = world.call(world.report("a", timed_out(), source_text="123", tenant="acme"))
    corrected = world.report("b", SUSPECT, source_text="12345", tenant="acme")
    world.reuse(world.report("c", source_text="1234567", language_to="de", provider="cheap"))
    world.now_ms = at("2026-04-01T00:00")
    world.call(world.command(corrected, "redrive", language_to="FR"))
    world.command(purged, "purge")
    feed(ledger, world.records * 2)
    feed(ledger, world.records)

    for _ in ("kept", "pruned", "pruned again"):
        march = spend.report(ledger, spend.DIMENSIONS, at("2026-03-01T00:00"), at("2026-04-01T00:00"))
        assert march.lines == [
            spend.Line((None, "cheap", "de", "2026-03-31"), Amounts(0, 0, 0, 0, 7, 0.007, 0)),
            spend.Line(("acme", "default", "es", "2026-03-31"), Amounts(8, 8, 3, 3, 0, 0, 0)),
        ]
        assert (march.total, march.notes) == (Amounts(8, 8, 3, 3, 7, 0.007, 0), [])
        assert billed(ledger, "day", "language", since_ms=at("2026-04-01T00:00")) == {("2026-04-01", "fr"): 5}
        assert overview(ledger).spend["default"].characters == 13
        prune(ledger, at("2036-01-01T00:00"))
    assert overview(ledger).jobs["success"] == 0


def test_a_period_is_exact_to_the_minute_at_first_and_says_when_it_is_not(ledger):
    world = World(ledger.settings)
    for minute, text in (("10", "1"), ("40", "12")):
        world.now_ms = at(f"2026-03-01T12:{minute}")
        world.call(world.report(minute, source_text=text))
    world.feed(ledger)
    half_past = at("2026-03-01T12:30")

    assert (billed(ledger, since_ms=half_past), billed(ledger, until_ms=half_past)) == ({(): 2}, {(): 1})
    prune(ledger, at("2026-03-04T00:00"))
    later = spend.report(ledger, (), since_ms=half_past)
    assert (later.total.characters, later.notes[0].partition("so ")[2]) == (
        3,
        "this starts at 2026-03-01 12:00:00 UTC.",
    )
    with ledger.read() as connection:
        assert len(connection.execute(tables.spend.select()).all()) == 2  # the hour, and the provider's total
    with pytest.raises(ConfigError, match="period is empty"):
        spend.report(ledger, (), half_past, half_past)


def test_characters_that_had_no_price_are_never_shown_as_free(ledger, world):
    unpriced = {"default": PROVIDERS["default"] | {"price_per_million_chars": None}}
    before = World(settings_for(None, providers=unpriced))
    before.call(before.report("a", source_text="123"))
    before.feed(ledger)
    assert spend.report(ledger, ()).total.pairs()[0] == (3, None)

    world.call(world.report("b", source_text="12345"))
    world.feed(ledger)
    found = spend.report(ledger, ())
    assert (found.total.pairs()[0], found.total.unpriced_characters) == ((8, 5), 3)
    assert "leaves out 3 characters" in found.notes[0]


def test_a_call_of_audit_version_1_has_its_jobs_language_and_no_name_stops_the_ledger(ledger, world):
    world.call(world.report("a", source_text="123", language_to="de"))
    old = [(topic, outcomes.decode(topic, value)) for topic, value in world.records]
    old = [(topic, fields | {"language_to": None} if topic == "audit" else fields) for topic, fields in old]
    wide = "".join(chr(0x20000 + 19 * n) for n in range(2000))
    old.append(("audit", old[-1][1] | {"event_id": "odd", "tenant": wide, "provider": wide, "language_to": wide}))
    feed(ledger, [(topic, json.dumps(fields).encode()) for topic, fields in old])
    assert billed(ledger, "tenant", "language") == {(None, "de"): 3, (wide[:512], wide[:40]): 3}


def test_a_partition_that_was_added_is_not_taken_for_a_copy(tmp_path):
    with Ledger(settings_for(f"sqlite:///{tmp_path}/ledger.db")) as ledger, ledger.write() as connection:
        connection.execute(tables.pipeline.insert().values(generation="g", prefix="", account="", current_ms=500))
        offsets = {("audit", 0): 7}
        binding.save_offsets(connection, binding.Position("g", "", {"audit": "A"}, offsets, offsets), offsets)
        ids = {("audit", 0): "A", ("audit", 1): "A", ("success", 0): "replaced"}
        accounts.carry_over(connection, ids, has_moved=False, now_ms=1000)
        marks = accounts.marks(connection, ids)
    assert [place for place, mark in marks.items() if mark.covers(offset=0, at_ms=400)] == [
        ("audit", 0),
        ("success", 0),
    ]


def test_no_rebuild_gap_or_new_topic_loses_or_doubles_spend(pipeline, kafka, sandbox, ledger_urls, tmp_path):
    settings = settings_of(pipeline, providers=PROVIDERS)
    world, made = World(settings), []

    def pay(characters):
        world.call(world.report(str(characters), source_text="x" * characters, tenant="=acme"))
        made.extend(world.records)
        publish(pipeline, world)

    def totals(act):
        for url in (None, *ledger_urls):
            with Ledger(replace(settings, ledger=LedgerSettings(url=url))) as ledger:
                act(ledger)
                found = spend.report(ledger, ())
                assert overview(ledger).spend["default"] == found.total
                yield found.total.characters, len(found.notes)

    pay(1)
    assert set(totals(Ledger.catch_up)) == {(1, 0)}
    pay(2)  # which the ledger has yet to read as it is emptied
    assert set(totals(Ledger.rebuild)) == {(3, 0)}
    expire(pipeline, "audit", "success")
    assert set(totals(Ledger.rebuild)) == {(3, 0)}
    pay(4)
    expire(pipeline, "audit")
    pay(8)
    assert set(totals(Ledger.catch_up)) == {(11, 1)}

    result = commands.run(pipeline, "spend", "--by", "Tenant, language", "--since", "1d", "--csv")
    [row] = csv.DictReader(io.StringIO(result.stdout.removeprefix("\ufeff")))
    assert (row["tenant"], row["language"], row["characters"], row["cost"]) == ("'=acme", "es", "11", "11.0")
    assert "may be too low: retention deleted" in result.stderr
    [line] = commands.document(pipeline, "spend", "--by", "provider")
    assert (line["provider"], line["characters"], line["cost"]) == ("default", 11, 11)
    assert "Total   11          11.00" in commands.run(pipeline, "spend").stdout
    assert "choose from tenant" in commands.run(pipeline, "spend", "--by", "month", status=2).stderr

    (tmp_path / "other").mkdir()
    with Pipeline(kafka.bootstrap, sandbox.url, tmp_path / "other") as other:
        named = LedgerSettings(url=ledger_urls[0])
        with Ledger(replace(settings_of(other), ledger=named)) as foreign:
            foreign.rebuild()
            assert spend.report(foreign, ()).lines == []
    assert set(totals(Ledger.rebuild)) == {(11, 1)}

    wait(pipeline.admin.delete_topics([pipeline.topic("audit")]).values())
    pipeline.wait_for(lambda: pipeline.topic("audit") not in pipeline.admin.list_topics(timeout=10).topics)
    commands.run(pipeline, "setup")
    pipeline.send(*(value for topic, value in made if topic == "audit"), topic="audit", partition=0)  # as from a mirror
    world.now_ms += 7_200_000
    pay(16)
    assert set(totals(Ledger.rebuild)) == {(27, 1)}
