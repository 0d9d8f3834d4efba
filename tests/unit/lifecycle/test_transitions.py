"""The lifecycle's single rules."""

import pytest
from msgspec.structs import replace

from streams.core.calls import Document, Failure
from streams.core.job import Retry
from streams.core.lifecycle.inputs import (
    Answered,
    AttemptGivenBack,
    CallRecorded,
    Interrupted,
    Oversize,
    RemoteJobChanged,
    Sweep,
)
from tests.unit.lifecycle.world import POLICY, TEXT, World, timeout

UNAVAILABLE = Failure("transient", "503")


@pytest.fixture
def world():
    world = World()
    world.arrive()
    return world


def test_transient_failures_climb_the_tiers_and_then_exhaust_the_round(world):
    waits = []
    for _ in range(2):
        world.fail(UNAVAILABLE)
        waits.append(world.row.due_ms - world.now_ms)
    world.fail(UNAVAILABLE)

    [letter] = world.on("dlq")
    assert (waits, letter["reason"], len(letter["history"])) == ([60_000, 600_000], "attempts_exhausted", 3)


@pytest.mark.parametrize(
    ("stages", "reason"),
    [(["translate"] * 3, "quarantined"), (["translate", "connect", "translate"], "attempts_exhausted")],
)
def test_only_three_timeouts_in_a_row_at_one_stage_quarantine(world, stages, reason):
    for stage in stages:
        world.fail(timeout(stage))

    assert world.row.reason == reason
    assert [evidence["next"] for evidence in world.on("timeout-evidence")] == ["retry", "retry", "dlq"]


def test_one_budget_spans_a_document_s_attempts():
    world = World(text="", document=Document("file:///a.pdf"))
    world.arrive()
    world.fail(timeout("parse"), elapsed_s=60)
    world.fail(timeout("parse"), elapsed_s=40)

    assert [evidence["budget_left_s"] for evidence in world.on("timeout-evidence")] == [40, 0]
    assert world.row.reason == "expired"


def test_a_refusal_for_size_is_followed_down_to_a_floor(world):
    sizes = [5000]
    while world.fail(Failure("fixable", "413"), size=sizes[-1]).row.state == "queued":
        sizes.append(world.row.max_text)

    assert (sizes, world.row.reason) == ([5000, 2500, 1250, 625, 313, 157, 79, 40, 20], "too_large")


def test_a_billed_answer_for_a_batch_is_not_bisected(world):
    assert world.fail(Failure("review", "wrong_item_count", billed=True), jobs=50).row.reason == "review"


def test_a_refund_gives_back_an_attempt_of_the_same_round_only(world):
    world.fail(UNAVAILABLE)

    assert world.step(AttemptGivenBack("call1", round=2)).row.attempts == 1
    assert world.step(AttemptGivenBack("call1", round=1)).row.attempts == 0


def test_interruptions_are_free_up_to_a_cap(world):
    while world.row.state != "dead":
        world.step(Interrupted(world.call()))

    assert [event["spent"] for event in world.on("audit", kind="interrupted")] == [False, False, True, True, True]


def test_an_event_that_was_classified_before_the_round_ended_does_not_start_another(world):
    world.fail(Failure("permanent", "400"))

    assert world.arrive(classified_ago_ms=1).row.state == "dead"
    assert world.arrive().row.round == 2


def test_a_review_verdict_stops_a_call_s_success_but_keeps_what_it_paid_for(world):
    call = world.call()
    world.verdict("review")
    result = world.answer(call)

    assert (result.row.reason, result.row.parts, result.part.texts) == ("review", 1, ["Palabras."])
    assert not world.on("success")


def test_a_replay_does_not_undo_the_redrive_of_a_reviewed_job():
    world = World()
    world.verdict("review", offset=4)
    assert world.command("redrive")

    assert world.verdict("review", offset=4).row.state == "queued"
    assert world.verdict("review", offset=5).row.state == "dead"


def test_an_imports_event_opens_only_the_round_that_its_plan_showed(world):
    def imported(last_round, offset=None):
        world.now_ms += 1
        job = replace(world.event(offset), import_id=f"of {world.now_ms}")
        job.original["headers"].append({"key": "retranslate-round", "value": last_round})
        return world.step(Retry(job, 0, world.now_ms, world.now_ms)).row

    world.fail(Failure("permanent", "400"))
    assert (imported(b"1").state, imported(b"2").state) == ("dead", "queued")
    world.fail(Failure("permanent", "400"))
    assert imported(b"2").state == "dead"
    assert imported(b"2", offset=world.offset).round == 3  # a replay


def test_a_finished_job_is_forgotten_only_after_the_window_and_past_its_last_duplicate(world):
    world.answer(world.call())
    world.arrive(offset=9)
    assert world.step(Sweep({"0": 10})).row

    world.now_ms += POLICY.dedupe_window_ms
    assert world.step(Sweep({"0": 9})).row
    assert world.step(Sweep({})).row
    assert world.step(Sweep({"0": 10})).row is None


def test_a_command_for_a_round_that_has_passed_is_refused(world):
    world.fail(Failure("permanent", "400"))
    assert world.command("redrive", round=1, state="dead")
    world.fail(Failure("permanent", "400"))

    assert not world.command("redrive", round=1, state="dead")


def test_only_a_rollback_or_a_fresh_key_changes_the_keys(world):
    world.fail(Failure("permanent", "400"))
    world.command("redrive")
    assert world.row.key_epoch == 0
    world.answer(world.call())
    world.command("withdraw")
    assert world.row.key_epoch == 1
    world.command("redrive", fresh_key=True)
    assert world.row.key_epoch == 2


def test_a_translation_that_does_not_fit_is_a_dead_letter_and_counts_as_billed(world):
    world.step(Oversize(Answered(call=world.call(), elapsed_s=1, characters=21)))

    assert (world.row.reason, world.on("audit", kind="attempt")[0]["characters"]) == ("too_large", 21)


def test_segments_in_a_redrive_s_language_are_kept_by_a_replay_as_that_language_is(world):
    world.fail(Failure("permanent", "400"))
    world.command("redrive", language_to="fr")
    world.answer(world.call(), is_last=False)
    world.fail(Failure("permanent", "400"))

    assert (world.row.parts, world.arrive().row.parts, world.job.language_to) == (1, 1, "fr")


def test_an_event_that_does_not_fit_the_changelog_is_a_dead_letter():
    world = World()
    world.step(Oversize(Retry(world.event(), 0, 0, 0)))

    [letter] = world.on("dlq")
    assert (letter["reason"], letter["original"], world.job.text) == ("too_large", None, "")


@pytest.mark.parametrize(("phase", "kept"), [("uploading", False), ("uploaded", True), ("fetching", True)])
def test_a_redrive_uploads_again_only_if_no_remote_job_is_known(phase, kept):
    world = World(text="", document=Document("file:///a.pdf"))
    world.arrive()
    world.step(RemoteJobChanged(call := world.call(), {"phase": phase, "job_id": "D1", "job_key": "K"}))
    world.fail(Failure("review", "lost"), call)
    world.command("redrive")

    assert (world.row.remote is not None) == kept


def test_calls_at_a_fallback_that_has_no_price_cost_nothing_at_the_job_s_own_provider():
    world = World()
    world.arrive()
    for call, is_last in (("first", False), ("second", True)):
        world.step(CallRecorded(call, len(TEXT), "other"))
        world.answer(call, is_last)

    [success] = world.on("success")
    assert (success["provider"], success["fallback_from"], success["cost"]) == ("other", "default", None)


def test_a_remote_job_stays_with_the_provider_that_has_it_when_a_new_event_reopens_the_job():
    world = World(document=Document("file:///a.pdf"), text="")
    world.arrive()
    world.command("move", provider="other")
    world.step(RemoteJobChanged(call := world.call(), {"phase": "uploaded", "job_id": "1", "job_key": "k"}))
    world.fail(Failure("permanent", "400"), call)
    world.now_ms += 1
    world.step(Retry(replace(world.event(), provider="third"), 0, world.now_ms, world.now_ms))

    assert (world.row.lane.provider, world.row.restriction.stays_with) == ("third", "other")
