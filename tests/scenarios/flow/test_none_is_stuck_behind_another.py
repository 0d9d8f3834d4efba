"""A tenant whose calls hang, a provider that is held and a job that no budget can pay for hold up nothing else."""

from math import inf

from streams.local.sandbox.server import Sandbox
from tests.scenarios.helpers import job_calls
from tests.support.pipeline import failure


def test_a_tenant_whose_calls_hang_leaves_another_at_least_half_of_the_slots(pipeline, sandbox):
    pipeline.configure(providers={"default": {"concurrency": 8, "timeout": "1s"}})
    sandbox.fail(match="job hangs", action="hang")
    pipeline.start()
    pipeline.send(*(failure(f"hangs {n}", tenant="a") for n in range(1000)))
    pipeline.expect("timeout-evidence", 8)
    pipeline.send(*(failure(f"sound {n}", tenant="b") for n in range(300)))

    pipeline.expect("success", 300, timeout_s=20)
    hung, sound = sandbox.calls("job hangs"), sandbox.calls("job sound")
    for call in sound[100:]:  # by when the calls that started while it was alone have ended
        assert sum(each.arrived_at <= call.arrived_at < (each.finished_at or inf) for each in hung) <= 4


def test_a_held_provider_that_fills_the_backlog_and_a_job_over_the_budget_stop_no_other(pipeline, sandbox):
    with Sandbox() as healthy:
        other = {"kind": "http", "url": healthy.url, "daily_characters": 1000}
        pipeline.configure(worker={"max_backlog": 50}, providers={"healthy": other})
        sandbox.fail(status=402)
        pipeline.start()
        pipeline.send(*map(failure, range(600)))
        pipeline.expect("audit", 600, kind="scheduled")
        pipeline.expect("audit", kind="held")
        large = failure("large", provider="healthy", priority=9, source_text="Far too many words. " * 100)
        pipeline.send(large, *(failure(f"other {n}", provider="healthy") for n in range(20)))

        pipeline.expect("success", 20, timeout_s=20)
        assert [(letter["id"], letter["error_code"]) for letter in pipeline.expect("dlq")] == [
            ("large", "over_daily_budget")
        ]
        sandbox.clear()
        pipeline.expect("success", 620)
    assert sum(call.status == 200 for call in job_calls(sandbox)) == 600
