"""The quick ways to read and store an event give what the general ways give."""

import json
from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from streams.ledger import accounts, packed_events, tables
from streams.ledger.projecting import arrivals, binding
from streams.ledger.projecting.arrivals import any_arrival_of, arrival_of
from streams.ledger.queries import jobs
from streams.ledger.queries.overview import overview
from streams.ledger.queries.timeline import timeline_of
from streams.ledger.records import event_of
from streams.wire.avro import HEADER_BYTES, schema
from tests.ledger.test_convergence import live
from tests.ledger.world import World, feed, settings_for

ODD = {
    "string": ["", "a", "attempt", "queued", "{}", "0A", "é" * 40, "a\0b", "a b", "x" * 64, "x" * 65, "x" * 9000],
    "int": [0, 1, -1, 63, 64, 8191, 8192, -8193, 2**31 - 1],
    "long": [0, -1, 64, 2**20, 2**40, 2**40 + 1, 2**41, 2**47, 2**48, 2**63 - 1, -(2**63)],
    "double": [0.0, 0.1, -1.0, 1e300, float("nan")],
    "boolean": [True, False],
}


def lives():
    world, chance = World(settings_for(None)), Random(1)
    for number in range(30):
        live(world, f"j{number}", chance.choice([504, 422]), [chance.randrange(100) for _ in range(8)])
    return world.records


def any_value(kind, chance):
    if isinstance(kind, list):
        return any_value(kind[1], chance) if chance.random() < 0.9 else None
    name = kind["type"] if isinstance(kind, dict) else kind
    if name == "array":
        return [any_value(kind["items"], chance) for _ in range(chance.randrange(3))]
    if name == "record":
        return {field["name"]: any_value(field["type"], chance) for field in kind["fields"]}
    return chance.choice(ODD[name])


def odd_records():
    """Real ones with a field changed, with a registry's header, with a byte changed, and cut short."""
    chance, real = Random(2), [record for record in lives() if record[0] in ("audit", "success")]
    for topic, value in real * 8:
        field = chance.choice(json.loads(schema(topic).text)["fields"])
        changed = schema(topic).decode(value) | {field["name"]: any_value(field["type"], chance)}
        at = chance.randrange(HEADER_BYTES, len(value))
        yield topic, schema(topic).encode(changed)
        yield topic, b"\0\0\0\0\7" + value[HEADER_BYTES:]
        yield topic, value[:at] + bytes([chance.randrange(256)]) + value[at + 1 : chance.choice([at, None, None])]


def test_the_short_cut_gives_the_same_event_as_the_general_way_or_leaves_the_record_to_it(monkeypatch):
    monkeypatch.setattr(arrivals, "any_arrival_of", lambda *_: None)
    assert all(arrival_of(*record) or any_arrival_of(*record).command for record in lives() if record[0] == "audit")
    read = 0
    for topic, value in odd_records():
        try:
            quick = arrival_of(topic, value)
        except ValueError:
            with pytest.raises(ValueError):  # noqa: PT011
                any_arrival_of(topic, value)
            continue
        if quick and quick.metadata is None:  # which it has not parsed, where nothing needs it
            value = schema(topic).encode(_fields(topic, value) | {"metadata": None})
        if quick:
            general, read = any_arrival_of(topic, value), read + 1
            assert quick == replace(general, body=None)
            assert event_of(packed_events.body_of(quick)) == event_of(general.body)
    assert read > 3000


def _fields(topic, value):
    return schema(topic).decode(value) if value[0] else schema(topic).decode_body(value[5:])


def test_no_odd_record_stops_the_ledger(ledger):
    def can_be_read(record):
        try:
            return arrival_of(*record)
        except ValueError:
            return False

    records = list(filter(can_be_read, list(odd_records())[:3000:3]))
    fresh = [(t, schema(t).encode(_fields(t, v) | {"event_id": f"e{n}"})) for n, (t, v) in enumerate(records)]
    for at in range(0, len(fresh), 200):
        feed(ledger, fresh[at : at + 200])
    assert sum(overview(ledger).events.values()) == len(fresh) > 500


def test_a_timeline_has_each_event_whole_and_once_however_many_there_are(ledger, world):
    key = world.call(world.report("a"))
    for _ in range(packed_events.MOST):
        world.report("a")
    for _ in range(2):
        feed(ledger, world.records[:20])
        feed(ledger, world.records)

    told = [line.event for line in timeline_of(ledger, *jobs.find(ledger, key)).events]
    given = [event_of(any_arrival_of(*record).body) for record in world.records]
    assert sorted(map(msgspec.json.encode, told)) == sorted(map(msgspec.json.encode, given))
    assert sum(overview(ledger).events.values()) == len(given)


def test_values_that_a_database_cannot_hold_are_stored_alike_in_a_new_row_and_a_changed_one(ledger, world):
    ids = ["a\0", "é" * 2000, "plain"]
    keys = [world.report(id_[:200], source_text=f"Text\0 {id_}") for id_ in ids]
    world.feed(ledger)
    for key in [*keys, *(world.report(id_[:200], source_text="Later\0") for id_ in ids)]:
        world.call(key)
        world.feed(ledger)
    with ledger.read() as connection:
        found = connection.exec_driver_sql("SELECT id, source_text FROM current_translations").all()
    assert sorted(found) == [("a␀", "Later␀"), ("plain", "Later␀"), ("é" * 200, "Later␀")]


def test_spend_is_counted_up_to_the_latest_packed_event_of_topics_that_are_replaced(ledger, world):
    world.call(world.report("a"))
    world.feed(ledger)
    with ledger.write() as connection:
        connection.execute(tables.pipeline.insert().values(generation="g", prefix="", account="", current_ms=500))
        offsets, ids = {("audit", 0): 7}, {("audit", 0): "replaced"}
        binding.save_offsets(connection, binding.Position("g", "", {"audit": "A"}, offsets, offsets), offsets)
        accounts.carry_over(connection, ids, has_moved=True, now_ms=world.now_ms + 1000)
        assert accounts.marks(connection, ids) == {("audit", 0): accounts.Mark(0, world.now_ms)}
