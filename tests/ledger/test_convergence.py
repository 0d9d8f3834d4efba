"""However the four topics interleave, repeat and are cut into batches, the ledger ends as the dedupe table is."""

from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from streams.core.events import OUTCOMES
from streams.core.lifecycle.inputs import CallRecorded, Interrupted
from streams.core.row import OPEN
from streams.ledger import tables
from streams.ledger.entries import entry_of
from streams.ledger.queries import jobs
from streams.ledger.queries.overview import overview
from streams.ledger.queries.timeline import timeline_of
from tests.ledger.world import BUSY, REFUSED, SUSPECT, World, feed, timed_out

CALLS = {"answer": None, "busy": BUSY, "refused": REFUSED, "suspect": SUSPECT, "timeout": timed_out()}
COMMANDS = {
    "redrive": {"provider": "cheap", "text": "Corrected.", "language_to": "pt-BR"},
    "resolve": {"text": "A mano."},
    "discard": {"note": "Not wanted."},
    "label": {"labels": ["seen"]},
    "withdraw": {},
    "purge": {},
}
ON_UNFINISHED = {"move": {"provider": "cheap"}, "hurry": {}, "cancel": {"note": "Not wanted."}}
STATUSES = {"succeeded": {"success"}, "dead": {"dlq"}, "discarded": {"discarded"}}


def live(world, id, error_code, choices):
    key = world.report(id, error_code=error_code, metadata={"n": 1})
    for choice in choices:
        state = world.rows[key].state
        moves = (
            [*CALLS, "crash", "again", "purge", *ON_UNFINISHED] if state in OPEN else ["again", "resolved", *COMMANDS]
        )
        moves += {"dead": ["redrive"] * 3, "succeeded": ["withdraw"] * 3}.get(state, [])
        move = moves[choice % len(moves)]
        if move in CALLS:
            world.call(key, CALLS[move])
        elif move == "crash":
            world.now_ms = max(world.now_ms, world.rows[key].due_ms)
            world.step(key, CallRecorded(f"lost-{world.now_ms}", 5))
            world.step(key, Interrupted(world.rows[key].call))
        elif move == "again":
            world.report(id, metadata={"n": 2})
        elif move == "resolved":
            world.report(id, resolved=True)
        else:
            world.command(key, move, **(COMMANDS | ON_UNFINISHED)[move])


def interleaved(records, random):
    """Each topic in its own order, with some records repeated later."""
    queues = [[record for record in records if record[0] == topic] for topic in OUTCOMES]
    weights, mixed = [random.choice([1, 1000]) for _ in queues], []
    while any(queues):
        [queue] = random.choices(queues, [weight * bool(queue) for weight, queue in zip(weights, queues, strict=True)])
        mixed.append(queue.pop(0))
        if random.random() < 0.2:
            mixed.append(random.choice(mixed))
    return mixed


def contents(ledger, batches):
    with ledger.write() as connection:
        for table in tables.metadata.sorted_tables:
            connection.execute(table.delete())
    for batch in batches:
        feed(ledger, batch)
    with ledger.read() as connection:
        sums = {tuple(row[:-1]): round(row.value, 6) for row in connection.execute(tables.tallies.select())}
        entries = [entry_of(row) for row in connection.execute(tables.jobs.select().order_by("job_key"))]
        news = connection.execute(
            tables.events.select().where(tables.events.c.unsent_ms > 0).order_by("event_id")
        ).all()
    stories = [(replace(entry, timeline=None), timeline_of(ledger, entry).events) for entry in entries]
    return stories, news, {key: n for key, n in sums.items() if n}


lives = st.lists(
    st.tuples(st.sampled_from([504, 422]), st.lists(st.integers(0, 99), min_size=2, max_size=12)),
    min_size=2,
    max_size=4,
)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(lives=lives, random=st.randoms(use_true_random=True), size=st.integers(3, 30))
def test_any_arrival_order_gives_the_same_ledger_and_it_agrees_with_the_table(ledger, lives, random, size):
    world = World(ledger.settings)
    for number, life in enumerate(lives):
        live(world, f"j{number}", *life)
    mixed = interleaved(world.records, random)

    in_order = contents(ledger, [world.records])
    assert contents(ledger, [mixed[at : at + size] for at in range(0, len(mixed), size)]) == in_order

    entries = [entry for key in world.rows for entry in jobs.find(ledger, key)]
    for entry, row in zip(entries, world.rows.values(), strict=True):
        assert entry.status in STATUSES.get(row.state, {"pending", "retrying"})
        assert (entry.round or 1, entry.labels, entry.purged) == (row.round, row.labels, row.purged)
        assert (entry.provider, entry.language_to) == (row.lane.provider, row.lane.languages[1])
        assert row.state != "dead" or entry.reason == row.reason
        assert not row.purged or (entry.source_text, entry.metadata, entry.letter) == (None, None, None)
    assert +Counter(overview(ledger).jobs) == Counter(entry.status for entry in entries)


def test_a_job_that_was_forgotten_and_sent_again_starts_a_new_life_in_either_order(ledger, world):
    key = world.command(world.report("a", REFUSED), "redrive")
    world.call(key)
    world.forget(key)
    world.now_ms += ledger.settings.retry.dedupe_window.ms
    world.report("a", SUSPECT)

    for topics in (OUTCOMES, OUTCOMES[::-1], ("dlq", "success", "audit")):
        contents(ledger, [[record for record in world.records if record[0] == topic] for topic in topics])
        assert jobs.known(ledger, [key]) == {key: jobs.Known("dlq", "review", 1)}
