"""What was answered is never sent again, and what is sent again keeps its key."""

import pytest

from streams.local.sandbox.pseudo import restore
from tests.scenarios.helpers import command
from tests.support.pipeline import failure

PARAGRAPHS = [f"Paragraph {name} says what the care label of this garment says." for name in ("one", "two", "three")]


@pytest.fixture(scope="module")
def pipeline(shared):
    other = {"kind": "http", "url": shared.sandbox.url, "reuse_producer_key": True, "max_texts": 9, "max_chars": 80}
    shared.configure(providers={"default": {"max_chars": 80}, "reusing": other}, retry={"max_attempts": 2})
    shared.sandbox.api.idempotent = True
    shared.start()
    return shared


def test_a_call_whose_answer_was_lost_keeps_its_key_and_is_audited_as_possibly_billed(pipeline):
    pipeline.sandbox.fail(match="job lost", action="bill_then_drop", times=1)
    pipeline.send(failure("lost"))

    pipeline.expect("success", 1, id="lost")
    first, second = pipeline.sandbox.calls("job lost")
    assert (first.idempotency_key, first.billed, second.billed) == (second.idempotency_key, 17, 0)
    attempts = pipeline.expect("audit", 2, kind="attempt", id="lost")
    assert [bool(attempt["possibly_billed"]) for attempt in attempts] == [True, False]


def test_a_long_text_pays_only_for_the_segments_that_are_left_also_in_a_later_round(pipeline):
    text = "  " + "\n\n".join(PARAGRAPHS) + "\n"
    pipeline.sandbox.fail(match="Paragraph two", status=503, times=2)
    pipeline.send(failure("long", source_text=text))
    pipeline.expect("dlq", 1, id="long", reason="attempts_exhausted")
    pipeline.send(failure("long", source_text=text))

    [done] = pipeline.expect("success", 1, id="long")
    one, two, three = PARAGRAPHS
    assert [call.text for call in pipeline.sandbox.calls("Paragraph")] == [one, two, two, two, three]
    assert (restore(done["translated_text"]), done["round"]) == (text, 2)
    assert done["characters"] == sum(map(len, PARAGRAPHS))


def test_the_producer_s_key_is_reused_only_while_the_text_is_unchanged(pipeline):
    pipeline.send(
        failure("same", provider="reusing", idempotency_key="theirs-1"),
        failure("changed", provider="reusing", idempotency_key="theirs-2", source_text="Bolt\0M6"),
    )

    [repaired] = pipeline.expect("success", 1, id="changed")
    pipeline.expect("success", 1, id="same")
    assert pipeline.sandbox.calls("job same")[0].key == "theirs-1"
    assert pipeline.sandbox.calls("Bolt")[0].key != "theirs-2"
    assert repaired["repairs"] == ["control_characters"]


def test_a_key_that_the_producer_gave_two_texts_mixes_nothing_up_and_a_rollback_ends_its_reuse(pipeline):
    pipeline.sandbox.api.idempotent = False
    pipeline.send(
        *(failure(job, provider="reusing", idempotency_key="shared", retry_after=1) for job in ("cat", "dog"))
    )

    for job in ("cat", "dog"):
        [done] = pipeline.expect("success", 1, id=job)
        assert restore(done["translated_text"]) == f"Text of job {job}."
    command(pipeline, "withdraw", done["job_key"])
    command(pipeline, "redrive", done["job_key"])
    pipeline.expect("success", 2, id="dog")
    assert [call.key == "shared" for call in pipeline.sandbox.calls("job dog")] == [True, False]


def test_the_sound_segments_of_a_suspect_answer_are_not_paid_for_again(pipeline):
    sound = [paragraph.replace("Paragraph", "Section") for paragraph in PARAGRAPHS]
    text = "\n\n".join([sound[0], "Ship {count} crates to the warehouse in the north, today.", *sound[1:]])
    pipeline.sandbox.fail(match="{count}", action="drop_placeholder", times=1)
    pipeline.send(failure("suspect", provider="reusing", source_text=text))
    command(pipeline, "redrive", pipeline.expect("dlq", 1, id="suspect", reason="review")[0]["job_key"])

    assert restore(pipeline.expect("success", 1, id="suspect")[0]["translated_text"]) == text
    assert (len(pipeline.sandbox.calls("Section")), len(pipeline.sandbox.calls("{count}"))) == (3, 2)
