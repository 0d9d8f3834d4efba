"""What one attempt makes of its many calls, and which artifacts it may remove."""

import pytest
from msgspec.structs import replace

from streams.core.calls import Document, Failure, Limits, Timeout, Translated
from streams.core.engine.attempt import STOPPING, AttemptLosses, explain_time_limit, id_prefixes
from streams.core.engine.planner import Allowance, Planner
from streams.core.engine.settings import ProviderRules
from streams.core.job import Job
from streams.core.row import Row, lane_of
from streams.core.text.protection.mask import Masker
from streams.documents.artifacts import path_of
from tests.documents.support import files
from tests.support.plans import next_batch
from tests.unit.lifecycle.world import POLICY

JOB = Job(key="ab" * 32, origin={"topic": "failures"}, original=None, language_from="en", language_to="es")
TIMES = {"due_ms": 0, "started_ms": 1000, "ended_ms": 0}
ROW = Row(state="calling", round=1, lane=lane_of(JOB), priority=0, tier=0, call="a", origins={}, **TIMES)
BUSY = Failure("rate_limited", "429")
LOST = Failure("transient", "connection_lost", possibly_billed=True)
BAD = Failure("review", "tags_changed", billed=True)
PROSE = [f"Paragraph {n} is long enough to be taken for real prose." for n in range(5)]


def test_calls_that_were_lost_behind_another_failure_are_audited_as_possibly_billed():
    losses = AttemptLosses()
    for failure, characters in ((BUSY, 1), (LOST, 20), (LOST, 300)):
        losses.note(failure, characters, 1, characters)
    failed = losses.report("a", losses.failure, 1)
    assert (failed.failure.code, failed.failure.possibly_billed, failed.characters) == ("429", True, 320)


def test_a_call_that_is_lost_after_the_deadline_is_audited_with_the_timeout():
    losses = AttemptLosses(STOPPING)
    losses.note(LOST, 20, 1, 20)
    failed = losses.report("a", Failure("transient", "timeout"), 1)
    assert (failed.failure.code, failed.failure.possibly_billed, failed.characters) == ("timeout", True, 20)


def test_a_bad_answer_is_not_hidden_behind_a_failure_that_would_buy_it_again():
    losses = AttemptLosses()
    for failure, characters in ((BUSY, 1), (BAD, 20), (BAD, 300)):
        losses.note(failure, characters, 1, characters)
    failed = losses.report("a", losses.failure, 1)
    assert (failed.failure, failed.characters, failed.size) == (BAD, 320, 20)


@pytest.mark.parametrize(
    ("deadline_s", "before", "names_budget", "blames_file"),
    [(120, "", False, True), (1, "remote", True, False), (1, "parse", True, True)],
)
def test_a_stage_that_the_budget_cut_short_is_not_blamed(deadline_s, before, names_budget, blames_file):
    facts = Timeout(stage="parse", deadline_s=deadline_s, elapsed_s=120, stop_requested=True, stop_confirmed=True)
    failure = Failure("transient", "timeout", timeout=facts, advice="Mend the file.")
    advice = explain_time_limit(failure, replace(ROW, timeouts=1, timeout_stage=before), 120).advice
    assert ("`budget`" in advice, "Mend the file." in advice) == (names_budget, blames_file)


def test_what_was_lost_beside_a_bad_answer_is_audited_but_not_counted_as_billed():
    losses = AttemptLosses()
    losses.note(LOST, 20, 1, 20)
    losses.note(BAD, 300, 1, 300)
    failed = losses.report("a", losses.failure, 1)
    assert (failed.characters, failed.lost, failed.failure.possibly_billed) == (300, 20, True)


def test_a_quotation_may_come_back_unchanged_but_no_more_than_a_quarter_over_all_attempts():
    limits = Limits(max_texts=1, max_text=5000, max_request=5000)
    planner = Planner("", ProviderRules(limits=limits, concurrency=1, timeout_s=1), POLICY, Masker(), Allowance())

    def echo_one(parts):
        plan = planner.plan(replace(JOB, document=Document("file:///a.txt")), ROW, parts, PROSE, "text")
        before, batch = plan.repairs, next_batch(plan, limits)
        return before, *plan.accept(batch, Translated([batch.segments[0].text]), 0), plan.repairs

    before, part, failure, after = echo_one([])
    assert (before, part.texts, failure, after) == ((), PROSE[:1], None, ("unchanged_paragraphs_kept",))
    before, part, failure, _ = echo_one([part])
    assert (before, part, failure.code) == (after, None, "unchanged_output")


@pytest.mark.anyio
async def test_an_attempt_removes_what_was_interrupted_in_its_round_and_nothing_that_a_success_may_name(bench):
    async def attempt(**fields):
        *interrupted, prefix = id_prefixes(JOB, replace(ROW, **fields))
        result = await bench.run(bench.put("a.txt", "Words"), attempt_id=prefix + "a", interrupted=interrupted)
        return path_of(result.artifact)

    forgotten_success, killed, successor = [
        await attempt(**each) for each in ({"started_ms": 5}, {}, {"interruptions": 2})
    ]
    zombie = await attempt(interruptions=1)

    assert killed not in files(bench.output)
    assert {*files(bench.output)} == {forgotten_success, successor, zombie}
