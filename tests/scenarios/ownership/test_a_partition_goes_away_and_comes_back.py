"""A to B and back: what A knew before counts for nothing, and a waiting job is neither early nor stuck."""

from tests.scenarios.helpers import await_log, ids, job_calls, seconds
from tests.support.pipeline import failure


def test_jobs_that_waited_or_finished_meanwhile_are_called_once(pipeline, sandbox):
    pipeline.configure(retry={"tiers": ["200ms", "5s"]})
    pipeline.start("classifier")
    a = pipeline.start("worker")
    await_log(pipeline, a, "working", 2)
    waiting, passing = [f"waiting {n}" for n in range(8)], [f"passing {n}" for n in range(8)]
    pipeline.send(*(failure(job, retry_count=1) for job in waiting))

    b = pipeline.start("worker")
    await_log(pipeline, b, "working")
    pipeline.send(*map(failure, passing))
    pipeline.wait_for(lambda: set(passing) <= set(ids(pipeline.read("success"))))
    assert b.terminate() == 0
    await_log(pipeline, a, "working", 3)
    pipeline.send(*map(failure, passing))

    pipeline.expect("audit", 8, kind="duplicate")
    assert ids(pipeline.expect("success", 16)) == [*passing, *waiting]
    assert len(job_calls(sandbox)) == 16
    for job in waiting:
        [scheduled] = pipeline.read("audit", kind="scheduled", id=job)
        assert sandbox.calls(f"job {job}.")[0].arrived_at >= seconds(scheduled["due_at"])
