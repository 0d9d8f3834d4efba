"""Text is repaired, masked and split on its way out, and a suspect answer never becomes a success."""

import pytest

from streams.local.sandbox.pseudo import restore
from tests.support.pipeline import failure

LONG = "Wash this garment by hand in cold water, and dry it flat in the shade. Never iron the printed parts of it."


@pytest.fixture(scope="module")
def pipeline(shared):
    masking = {"kinds": ["email"], "deny": ["top secret", "(z|zz)+!$"]}
    shared.configure(masking=masking, providers={"default": {"timeout": "700ms"}})
    shared.start()
    return shared


@pytest.mark.parametrize(
    ("action", "code"),
    [
        ("empty", "empty_output"),
        ("wrong_count", "wrong_item_count"),
        ("unchanged", "unchanged_output"),
        ("rename_placeholder", "placeholders_changed"),
        ("drop_placeholder", "placeholders_changed"),
    ],
)
def test_a_suspect_answer_goes_to_review_and_is_not_paid_for_again(pipeline, action, code):
    marker = f"Case {action.replace('_', ' ')}."
    pipeline.sandbox.fail(match=marker, action=action)
    pipeline.send(failure(action, language_from="en", source_text=f"{marker} Ship {{count}} crates. {LONG}"))

    [letter] = pipeline.expect("dlq", 1, id=action)
    assert (letter["reason"], letter["error_code"]) == ("review", code)
    assert letter["answer"] is not None
    assert len(pipeline.sandbox.calls(marker)) == 1


@pytest.mark.parametrize(("times", "topic"), [(1, "success"), (None, "dlq")])
def test_a_truncated_answer_is_split_and_tried_once_more(pipeline, times, topic):
    marker = f"Cut {topic}."
    pipeline.sandbox.fail(match=marker, action="truncated", times=times)
    pipeline.send(failure(marker, source_text=f"{marker} {LONG} {LONG} {LONG} {LONG}"))

    pipeline.expect(topic, 1, id=marker)
    first, second = pipeline.sandbox.calls(marker)
    assert len(second.text) <= len(first.text) // 2 + 1


def test_a_text_that_is_too_long_for_the_provider_or_times_out_twice_is_split_smaller(pipeline):
    texts = {"refused": "箱。" * 1000, "slow": "Slowly. " * 200}
    pipeline.sandbox.fail(match="箱", max_chars=600)
    pipeline.sandbox.fail(match="Slowly", action="hang", times=2)
    pipeline.send(*(failure(job, source_text=text) for job, text in texts.items()))

    for job, text in texts.items():
        assert restore(pipeline.expect("success", 1, id=job)[0]["translated_text"]) == text
    assert len(pipeline.sandbox.calls("Slowly")[2].text) <= 800


def test_what_is_masked_or_denied_never_leaves_and_no_text_reaches_audit_or_logs(pipeline):
    pipeline.sandbox.fail(match="Echoed", status=400, body="Cannot translate: Echoed\0words")
    pipeline.send(
        failure("masked", source_text="Write to ana@example.com today."),
        failure("denied", source_text="This is Top Secret."),
        failure("echo \ud83d", source_text="Echoed \ud83d words", error_code="Echoed words", error_message="Echoed"),
    )

    assert "ana@example.com" in pipeline.expect("success", 1, id="masked")[0]["translated_text"]
    assert pipeline.expect("dlq", 1, id="denied")[0]["reason"] == "review"
    assert "Echoed" in pipeline.expect("dlq", 1, id="echo \\ud83d")[0]["error_message"]
    assert not pipeline.sandbox.calls("example.com") + pipeline.sandbox.calls("Secret")
    assert "Echoed" not in str(pipeline.read("audit")) + str(pipeline.logs())


def test_texts_on_which_a_pattern_runs_out_of_time_are_not_sent_and_hold_up_no_other_tenant(pipeline):
    slow = [failure(f"slow {n}", tenant="slow", source_text=f"{n} {'z' * 60}?!") for n in range(30)]
    pipeline.send(*slow, failure("beside", source_text="Dry it flat."))

    (success,) = pipeline.expect("success", 1, id="beside")
    letters = pipeline.expect("dlq", 30, tenant="slow")
    assert all("masking.deny[1]" in letter["error_message"] for letter in letters)
    assert not pipeline.sandbox.calls("zzz")
    assert success["occurred_at"] < max(letter["occurred_at"] for letter in letters)
