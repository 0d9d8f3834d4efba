"""The checkers, on evidence that broken_builds.py recorded from real runs: as it is, and tampered with."""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from streams.cli.drill import conclude
from streams.drill.checks.case import Case
from streams.drill.checks.judge import GUARANTEES, judge
from streams.drill.evidence import Injected, Origin, load
from streams.drill.load import HANGS, LATE
from streams.drill.report import report
from streams.errors import RetranslateError

RECORDED = Path(__file__).parent / "recorded"
LOSES, BREAKS, PLAIN = "loses its answer", "breaks the provider", "Sentence 1 of job 3 is"


@pytest.fixture
def evidence():
    return load(RECORDED / "sound.json.gz")


def job_with(evidence, words):
    return next(each for each in Case(evidence).jobs.values() if words in each.event.source_text)


def breaches(evidence, guarantee):
    return " | ".join(judge(Case(evidence))[guarantee].breaches)


def change(records, record, **fields):
    records[records.index(record)] = replace(record, **fields)


def send_again(evidence, call, at):
    evidence.calls.append(replace(call, request=10**6, arrived_at=at, finished_at=at + 0.05))
    evidence.calls.sort(key=lambda each: each.arrived_at)


def test_a_sound_run_passes_unless_a_process_crashed(evidence):
    assert report(evidence, [])["passed"]
    assert not report(evidence, ["worker-1 exited with status 1"])["passed"]


@pytest.mark.parametrize(
    ("guarantee", "sentence"),
    [
        ("accounted", "has 1 ending too few"),
        ("once", "has 2 successes"),
        ("never early", "before it was due"),
        ("paid once", "with 0 calls audited as possibly billed"),
        ("isolated", "waited until job"),
        ("no late success", "the provider gave 0 in time"),
    ],
)
def test_the_run_of_a_broken_build_is_caught(guarantee, sentence):
    broken = load(RECORDED / f"{guarantee.replace(' ', '_')}.json.gz")
    assert sentence in breaches(broken, guarantee)
    assert not report(broken, [])["passed"]


def test_a_breach_is_shown_and_fails_the_command_which_keeps_the_evidence(tmp_path, capsys):
    broken = load(RECORDED / "once.json.gz")
    with pytest.raises(RetranslateError, match=f"seed 7: its logs and evidence are in {tmp_path}") as raised:
        conclude(broken, [], {"seed": 7, "seconds": 1}, tmp_path, keep=False, as_json=False)
    assert raised.value.exit_status == 1
    assert re.search(r"^once +breached .*^once: job \d+ has 2 successes", capsys.readouterr().out, re.M | re.S)
    assert load(tmp_path / "evidence.json.gz") == broken


def test_no_evidence_is_not_a_pass(evidence):
    found = report(type(evidence)(terms=evidence.terms), [])
    assert [each["result"] for each in found["guarantees"].values()] == ["untested"] * len(GUARANTEES)
    assert not found["passed"]


def test_a_record_that_was_never_classified_is_lost(evidence):
    evidence.inputs.append(replace(evidence.inputs[0], origin=Origin(0, 10**6)))
    assert "record 1000000 of failures partition 0 has 1 ending too few" in breaches(evidence, "accounted")


def test_a_record_that_ends_more_often_than_it_was_read_is_caught(evidence):
    evidence.audits.append(next(audit for audit in evidence.audits if audit.kind == "duplicate"))
    assert "1 ending too many" in breaches(evidence, "accounted")


def test_calling_a_record_a_duplicate_does_not_account_for_a_job_with_no_outcome(evidence):
    evidence.audits.append(replace(evidence.successes.pop(0), kind="duplicate"))
    assert "duplicate of a job that has no outcome" in breaches(evidence, "accounted")


@pytest.mark.parametrize(
    ("field", "sentence"), [("job_key", "another job's key"), ("translated_text", "not the translation of its text")]
)
def test_a_success_must_be_its_own_jobs(evidence, field, sentence):
    first, second, *_ = evidence.successes
    change(evidence.successes, first, **{field: getattr(second, field)})
    assert sentence in breaches(evidence, "accounted")


@pytest.mark.parametrize(
    ("reason", "rounds_later", "sentence"),
    [
        ("attempts_exhausted", 0, "two outcomes in one round"),
        ("unreadable", 1, "reopened after it had ended as unreadable"),
        ("quarantined", 1, "reopened after it had ended as quarantined"),
    ],
)
def test_a_repeated_dead_letter_is_caught(evidence, reason, rounds_later, sentence):
    letter = next(each for each in evidence.dead_letters if each.reason == reason)
    evidence.dead_letters.append(replace(letter, round=letter.round + rounds_later))
    assert sentence in breaches(evidence, "once")


def test_a_retry_two_milliseconds_early_is_caught(evidence):
    job = job_with(evidence, BREAKS)
    wait = next(attempt for attempt in job.audited("attempt") if attempt.due_at)
    retry = next(call for call in job.calls if call.arrived_at * 1000 >= wait.due_at)
    retry.arrived_at = (wait.due_at - 2) / 1000
    assert "0.002 s before it was due" in breaches(evidence, "never early")


def test_a_due_time_that_ignores_the_hint_is_caught(evidence):
    job = next(each for each in Case(evidence).jobs.values() if each.event.retry_after)
    scheduled = job.audited("scheduled")[0]
    change(evidence.audits, scheduled, due_at=scheduled.occurred_at + 1500)
    assert "told to wait 1500 ms, not 2000 ms" in breaches(evidence, "never early")


def test_a_repeat_under_a_new_key_is_caught(evidence):
    job_with(evidence, LOSES).calls[-1].key = "fresh"
    assert "under a new key" in breaches(evidence, "paid once")


@pytest.mark.parametrize(("lost_requests", "sound"), [([1, 1], True), ([1, 2], False)])
def test_one_lost_answer_covers_the_segments_of_one_request_however_they_are_sent_again(evidence, lost_requests, sound):
    job = next(
        each
        for each in Case(evidence).jobs.values()
        if len(each.requests) == len(each.calls) > 1 == len(each.successes)
    )
    [attempt, *_] = job.audited("attempt")
    evidence.audits.append(replace(attempt, kind="interrupted", possibly_billed=True))
    evidence.calls[:0] = [replace(call, request=-n) for call, n in zip(job.calls, lost_requests, strict=False)]
    assert ("paid calls repeated" not in breaches(evidence, "paid once")) == sound


def test_two_texts_under_one_key_are_caught(evidence):
    job_with(evidence, PLAIN).calls[0].key = job_with(evidence, LOSES).calls[0].key
    assert "the key of another text" in breaches(evidence, "paid once")


def test_a_request_that_the_audit_lacks_is_caught_even_if_it_was_free(evidence):
    job = job_with(evidence, BREAKS)
    evidence.audits.remove(job.audited("attempt")[0])
    assert "and the audit has" in breaches(evidence, "paid once")


def test_a_charge_that_is_audited_as_free_is_caught(evidence):
    job_with(evidence, BREAKS).calls[0].billed = 40
    assert "billed 1 times, and the audit allows for 0" in breaches(evidence, "paid once")


def test_a_call_for_an_unknown_job_is_caught(evidence):
    send_again(evidence, replace(evidence.calls[0], text="Sentence 1 of job 999999."), evidence.calls[0].arrived_at)
    assert "for no job that was sent" in breaches(evidence, "paid once")


@pytest.mark.parametrize(
    ("interrupted", "fault", "excused"),
    [(True, "freeze-worker", True), (True, "kill-worker", False), (False, "freeze-worker", False)],
)
def test_a_call_after_success_passes_only_as_a_frozen_workers_interrupted_one(evidence, interrupted, fault, excused):
    job = job_with(evidence, PLAIN)
    call, [attempt] = job.calls[0], job.audited("attempt")
    if interrupted:
        evidence.audits.append(replace(attempt, kind="interrupted", possibly_billed=True))
    evidence.faults.append(Injected(fault, "worker-1", call.arrived_at - 5, call.arrived_at + 5))
    send_again(evidence, call, call.arrived_at + 5.01)
    found = breaches(evidence, "paid once")
    assert found == "" if excused else "after it had finished" in found


def test_a_slot_that_outlasts_its_deadline_is_caught_unless_its_worker_may_have_been_frozen(evidence):
    call = job_with(evidence, HANGS).calls[0]
    call.finished_at = call.arrived_at + 8
    assert "kept its slot for 8.0 s" in breaches(evidence, "isolated")
    evidence.faults.append(Injected("freeze-worker", "worker-1", call.arrived_at + 1, call.finished_at - 0.1))
    assert breaches(evidence, "isolated") == ""
    call.finished_at = None
    assert "kept its slot for inf s" in breaches(evidence, "isolated")


def test_an_answer_used_exactly_at_the_deadline_is_late(evidence):
    [attempt] = job_with(evidence, PLAIN).audited("attempt")
    change(evidence.audits, attempt, elapsed_s=evidence.terms.timeout_s)
    assert "used an answer after 3.000 s" in breaches(evidence, "no late success")


def test_a_timeout_without_its_evidence_is_caught(evidence):
    evidence.timeouts.remove(job_with(evidence, LATE).timeouts[0])
    assert "timeout evidence does not show" in breaches(evidence, "no late success")
