"""A wait or a call that outlasts the poll interval and the transaction timeout disturbs neither."""

from tests.scenarios.helpers import QUICK_SESSION, job_calls, logged
from tests.support.pipeline import failure


def test_one_assignment_one_call_and_one_success_each(pipeline, sandbox):
    short = QUICK_SESSION | {"max.poll.interval.ms": 1500, "transaction.timeout.ms": 1500}
    pipeline.configure(kafka=short, retry={"tiers": ["200ms", "3s"]}, topics={"partitions": 1})
    sandbox.fail(match="job slow", delay=3)
    run = pipeline.start()
    # Enough of them that the tier's partition is paused, and later resumed.
    waiting = [failure(n, retry_count=1, metadata={"ballast": "x" * 30_000}) for n in range(50)]
    pipeline.send(failure("slow"), *waiting)

    assert len(pipeline.expect("success", 51)) == len(job_calls(sandbox)) == 51
    assert len(logged(run, "assigned")) == 1
    assert not pipeline.read("audit", kind="duplicate")
