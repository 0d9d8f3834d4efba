"""An outage outlasts all the tiers, dead-letters nothing, and clears unaided."""

import time

from streams.local.sandbox.server import Sandbox
from tests.support.pipeline import failure


def test_a_thousand_jobs_wait_it_out_and_another_provider_is_not_delayed(pipeline, sandbox):
    with Sandbox() as healthy:
        pipeline.configure(providers={"healthy": {"kind": "http", "url": healthy.url}})
        sandbox.fail(status=503)
        pipeline.start()
        pipeline.send(*(failure(n) for n in range(1000)))
        [held] = pipeline.expect("audit", 1, kind="held")
        pipeline.send(failure("elsewhere", provider="healthy"))
        pipeline.expect("success", 1, id="elsewhere")
        pipeline.wait_for(lambda: time.time() > sandbox.calls()[0].arrived_at + 2 and len(sandbox.calls("hello")) > 1)

        assert len(sandbox.calls()) < 200
        sandbox.clear()
        successes = pipeline.expect("success", 1001)

    assert (held["provider"], held["failure_class"]) == ("default", "transient")
    assert {done["attempts"] for done in successes} == {1}
    assert not pipeline.read("dlq")
    assert pipeline.read("audit", kind="resumed")
