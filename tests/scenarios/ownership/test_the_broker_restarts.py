"""The pipeline waits for a broker that is away for longer than a session, and keeps the answers that came meanwhile."""

from tests.scenarios.helpers import QUICK_SESSION, await_log, ids, job_calls
from tests.support.pipeline import failure


def test_nothing_is_lost_and_no_call_is_repeated(pipeline, sandbox, kafka):
    pipeline.configure(kafka=QUICK_SESSION, providers={"default": {"concurrency": 5, "timeout": "2m"}})
    sandbox.fail(action="hang")
    run = pipeline.start()
    pipeline.send(*(failure(f"{n:02}") for n in range(20)))
    pipeline.wait_for(lambda: len(sandbox.calls()) == 5)

    kafka.stop()
    sandbox.clear()
    await_log(pipeline, run, "partitions lost; rejoining")
    kafka.start()
    pipeline.send(failure("20"))

    assert ids(pipeline.expect("success", 21, timeout_s=90)) == [f"{n:02}" for n in range(21)]
    assert len(job_calls(sandbox)) == 21
    assert not pipeline.read("audit", kind="duplicate")
