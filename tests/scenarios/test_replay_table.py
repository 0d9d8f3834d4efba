"""What resetting the classifier's offsets does to a job in each state. One pipeline is replayed once, for all rows."""

import pytest

from tests.scenarios.helpers import command, reset_offsets
from tests.support.pipeline import failure

JOBS = ["succeeded", "unfinished", "discarded", "review", "quarantined", "withdrawn", "exhausted", "verdict"]


@pytest.fixture(scope="module")
def replayed(shared):
    pipeline, sandbox = shared, shared.sandbox
    pipeline.configure(
        providers={"default": {"timeout": "300ms"}},
        rules=[
            {"match": {"error_code": "GONE"}, "discard": "The product is gone."},
            {"match": {"error_code": "E1042"}, "class": "permanent"},
            {"match": {"error_code": "SENSITIVE"}, "class": "review"},
        ],
    )
    sandbox.fail(match="job quarantined", action="hang")
    sandbox.fail(match="job exhausted", status=500, times=3)
    classifier = pipeline.start("classifier")
    pipeline.start("worker")
    extra = {
        "unfinished": {"retry_after": 600},
        "discarded": {"error_code": "GONE"},
        "review": {"error_code": "SENSITIVE"},
        "verdict": {"error_code": "E1042"},
    }
    pipeline.origins = dict(
        zip(JOBS, pipeline.send(*(failure(job, **extra.get(job, {})) for job in JOBS)), strict=True)
    )
    [pipeline.origins["unreadable"]] = pipeline.send(b"not JSON")
    command(pipeline, "withdraw", pipeline.expect("success", 1, id="withdrawn")[0]["job_key"])
    pipeline.expect("dlq", 6)

    assert classifier.terminate() == 0
    pipeline.calls_before = len(sandbox.calls())
    pipeline.send(failure("unknown"))
    reset_offsets(pipeline, "classifier", "failures")
    pipeline.start("classifier")
    pipeline.expect("audit", len(JOBS), kind="duplicate")
    pipeline.expect("success", 4)
    return pipeline


def calls_on_replay(pipeline, job):
    return [call for call in pipeline.sandbox.calls()[pipeline.calls_before :] if f"job {job}." in call.text]


def outcomes(pipeline, job):
    origin = pipeline.origins[job]
    return [
        each.get("reason", "success") for topic in ("success", "dlq") for each in pipeline.read(topic, origin=origin)
    ]


def test_an_unknown_job_is_a_new_job(replayed):
    assert [done["round"] for done in replayed.read("success", id="unknown")] == [1]


@pytest.mark.parametrize(("job", "expected"), [("succeeded", ["success"]), ("unfinished", []), ("discarded", [])])
def test_a_succeeded_unfinished_or_discarded_job_is_a_duplicate(replayed, job, expected):
    [duplicate] = replayed.read("audit", kind="duplicate", id=job)
    assert duplicate["origin"] == replayed.origins[job]
    assert (outcomes(replayed, job), calls_on_replay(replayed, job)) == (expected, [])


@pytest.mark.parametrize("job", ["review", "quarantined", "withdrawn"])
def test_a_job_that_only_an_operator_reopens_is_a_duplicate(replayed, job):
    assert len(replayed.read("audit", kind="duplicate", id=job)) == 1
    assert [letter["reason"] for letter in replayed.read("dlq", id=job)] == [job]
    assert not calls_on_replay(replayed, job)


def test_a_job_that_is_dead_for_another_reason_starts_a_new_round_under_the_same_key(replayed):
    assert [letter["round"] for letter in replayed.read("dlq", id="exhausted")] == [1]
    assert [done["round"] for done in replayed.read("success", id="exhausted")] == [2]
    assert len({call.key for call in replayed.sandbox.calls("job exhausted")}) == 1


@pytest.mark.parametrize(("job", "reason"), [("verdict", "permanent"), ("unreadable", "unreadable")])
def test_an_unchanged_verdict_does_not_repeat_its_dead_letter(replayed, job, reason):
    assert len(replayed.read("audit", kind="duplicate", origin=replayed.origins[job])) == 1
    assert outcomes(replayed, job) == [reason]
