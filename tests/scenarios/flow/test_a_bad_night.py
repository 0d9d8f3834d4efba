"""An outage, a bad key or a spent quota outlasts all the tiers, dead-letters nothing, and clears unaided."""

import time

import pytest

from streams.local.sandbox.server import Sandbox
from tests.scenarios.helpers import job_calls
from tests.support.pipeline import failure


@pytest.mark.parametrize(("status", "failure_class"), [(503, "transient"), (401, "auth"), (402, "quota")])
def test_a_thousand_jobs_wait_it_out_and_another_provider_is_not_delayed(pipeline, sandbox, status, failure_class):
    with Sandbox() as healthy:
        pipeline.configure(providers={"healthy": {"kind": "http", "url": healthy.url}})
        sandbox.fail(status=status)
        pipeline.start()
        pipeline.send(*(failure(n) for n in range(1000)))
        [held] = pipeline.expect("audit", 1, kind="held")
        pipeline.send(failure("elsewhere", provider="healthy"))
        pipeline.expect("success", 1, id="elsewhere")
        pipeline.wait_for(lambda: time.time() > sandbox.calls()[0].arrived_at + 2 and len(sandbox.calls("hello")) > 1)

        assert len(sandbox.calls()) < 200
        sandbox.clear()
        successes = pipeline.expect("success", 1001)

    assert (held["provider"], held["failure_class"]) == ("default", failure_class)
    assert {done["attempts"] for done in successes} == {1}
    assert not pipeline.read("dlq")
    assert pipeline.read("audit", kind="resumed")


def test_a_lone_job_is_told_from_an_outage_by_the_probe(pipeline, sandbox):
    sandbox.fail(status=503)
    pipeline.start()
    pipeline.send(failure("innocent"))
    pipeline.expect("audit", 1, kind="held")
    sandbox.clear()
    assert pipeline.expect("success", 1)[0]["attempts"] == 1

    sandbox.fail(match="job poison", status=500)
    pipeline.send(failure("poison"))
    [letter] = pipeline.expect("dlq", 1)
    assert (letter["id"], letter["reason"], letter["attempts"]) == ("poison", "attempts_exhausted", 3)
    assert len([call for call in job_calls(sandbox) if "poison" in call.text]) == 3
