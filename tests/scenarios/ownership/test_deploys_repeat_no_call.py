"""Scaling out and SIGTERM let the calls in flight finish, so a deploy costs nothing. A budget does not slow it."""

from tests.scenarios.helpers import await_log, ids, job_calls
from tests.support.pipeline import failure


def test_scale_out_and_sigterm_under_load(pipeline, sandbox):
    pipeline.configure(topics={"partitions": 4}, providers={"default": {"concurrency": 8, "daily_characters": 10**6}})
    sandbox.api.latency_s = 0.4
    pipeline.start("classifier")
    first = pipeline.start("worker")
    pipeline.send(*(failure(f"{n:03}") for n in range(400)))
    pipeline.expect("success", 1)

    second = pipeline.start("worker")
    await_log(pipeline, second, "working", 2)
    assert first.terminate() == 0
    assert len(pipeline.read("success")) < 400  # so both changes met calls in flight
    sandbox.api.latency_s = 0

    assert ids(pipeline.expect("success", 400)) == [f"{n:03}" for n in range(400)]
    assert len(job_calls(sandbox)) == 400
    assert not pipeline.read("audit", kind="interrupted")
