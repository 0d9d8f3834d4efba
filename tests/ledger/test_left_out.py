"""What `trace` and the job's page say of text that was left out."""

from streams.core.lifecycle.inputs import Answered, CallRecorded
from streams.ledger.queries import jobs
from streams.ledger.queries.timeline import timeline_of


def test_a_timeline_names_what_was_left_out(ledger, world):
    key = world.report("deck")
    world.now_ms = world.rows[key].due_ms
    world.step(key, CallRecorded("call", 9))
    left_out = ({"place": "chart 1", "characters": 1200}, {"place": "line 4", "characters": 1})
    world.step(key, Answered(call="call", elapsed_s=1, characters=9, text="Hola", left_out=left_out))
    world.feed(ledger)

    timeline = timeline_of(ledger, jobs.find(ledger, "deck")[0])
    assert timeline.standing == "Translated. Some of its text was left out."
    assert timeline.events[-1].words.endswith("Left out: chart 1 (1,200 characters); line 4 (1 character).")
